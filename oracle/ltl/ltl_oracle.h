/* Checks LTL properties: as an oracle during learning, and on the final model for the report. */
#ifndef GS_ORACLE_LTL_LTL_ORACLE_H
#define GS_ORACLE_LTL_LTL_ORACLE_H

#include "oracle/ltl/checker.h"
#include "oracle/oracle.h"

#include <jansson.h>

/* A violation that was reproduced on the target. */
typedef struct gs_ltl_witness {
    gs_lasso lasso;
    size_t iteration_count;  /* loop iterations run on the target; 0 if there is no witness */
    bool is_timeout_assumed; /* that run ended in a shortened timeout, so it confirms nothing yet */
} gs_ltl_witness;

typedef struct gs_ltl {
    gs_properties *properties;
    gs_ltl_witness *witnesses; /* by property */
} gs_ltl;

/* Takes ownership of properties. Returns NULL if properties is NULL. */
gs_ltl *gs_ltl_create(gs_properties *properties);
void gs_ltl_destroy(gs_ltl *ltl);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_ltl, gs_ltl_destroy)

/* Checks each stable hypothesis, and unrolls each violation on the target. The target either confirms it or
 * gives a counterexample. */
extern const gs_oracle_kind gs_ltl_oracle;
/* Attaches ltl to oracle_stage, the result of gs_oracle_append_stage(oracle, &gs_ltl_oracle). ltl must
 * outlive the stage. Discards earlier witnesses. */
void gs_ltl_attach_oracle(gs_ltl *ltl, void *oracle_stage);

typedef struct gs_ltl_summary {
    size_t violated_count;  /* confirmed violations only */
    size_t undecided_count; /* the model was too large, or the check was cancelled */
    bool is_model_refuted;  /* the target differed from the model, so the verdict must be `incomplete` */
} gs_ltl_summary;

/* Returns the "properties" array of a report, as docs/ltl.md describes it. With a target, which must share
 * its symbol tables with model, violations are confirmed first and the total work is bounded. If target is
 * NULL, only earlier witnesses confirm a violation. What is unfinished when `cancellation`, which may be
 * NULL, or the target's token is cancelled is undecided. */
json_t *gs_ltl_check_final_model(gs_ltl *ltl, const gs_mealy *model, gs_target *target,
                                 const gs_cancellation *cancellation, bool is_exhaustive,
                                 gs_ltl_summary *summary);

#endif
