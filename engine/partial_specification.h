/* A specification that may lack transitions, or whole inputs of the target.
 *
 * The engine tests its *completion*, in which a missing transition has the output GS_HALTED and leads to the
 * sink. Every instance of the target gets an input filter, which behaves in the same way. So the oracles see
 * two complete machines, which differ only where the target violates a specified transition. */
#ifndef GS_ENGINE_PARTIAL_SPECIFICATION_H
#define GS_ENGINE_PARTIAL_SPECIFICATION_H

#include "oracle/chain.h"

typedef struct gs_partial_specification {
    gs_mealy *machine;    /* as from gs_mealy_minimize */
    gs_mealy *completion; /* for gs_engine_config.specification; is updated in place */
    bool is_partial;      /* final once a target is attached */
} gs_partial_specification;

void gs_partial_specification_init(gs_partial_specification *self, const gs_mealy *machine);
void gs_partial_specification_clear(gs_partial_specification *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gs_partial_specification, gs_partial_specification_clear)

/* Adds the inputs that only `target` has, without transitions, and pushes the filter if any is missing. The
 * target must have no wrapper yet. Fails if it lacks an input of the specification. */
[[nodiscard]] bool gs_partial_specification_attach_target(gs_partial_specification *self, gs_target *target,
                                                          gs_fault *fault);
/* For a new chain on an attached target. */
void gs_partial_specification_adapt_chain(const gs_partial_specification *self, gs_oracle *oracle);

#endif
