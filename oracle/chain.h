/* The chain of oracles behind the public gs_oracle. */
#ifndef GS_ORACLE_CHAIN_H
#define GS_ORACLE_CHAIN_H

#include "base/stride.h"
#include "oracle/oracle.h"

typedef struct gs_chain_stage {
    const gs_oracle_kind *kind;
    void *instance;
    uint64_t test_count, counterexample_count;
    uint64_t execution_cost; /* resets and steps that the system executed */

    /* Private. */

    double recent_reward;                    /* its fraction of the latest counterexamples */
    double long_term_reward, long_term_work; /* counterexamples and steps, with slow decay */
    bool is_idle, is_satisfied;
} gs_chain_stage;

struct gs_oracle {
    gs_search search;
    GS_VECTOR(gs_chain_stage) stages;
    /* Optional. Called before every slice. */
    void (*on_slice)(void *context, const gs_chain_stage *stage);
    void *slice_context;

    /* Private. */
    GS_VECTOR(gs_stride_client) stride_clients; /* by stage */
    uint64_t hypothesis_id, hypothesis_revision, work_at_view_refresh, work_at_statistics_update;
    uint32_t hypothesis_state_count;
    size_t finding_count, history_symbol_count;
    gs_word deferred_counterexample; /* empty if there is none */
    size_t deferred_stage_index;
    bool is_refuted;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_oracle, gs_oracle_destroy)

/* Returns the instance of the stage with this kind, or NULL. */
void *gs_oracle_get_instance(const gs_oracle *oracle, const gs_oracle_kind *kind);
/* Returns the instance of the stage with this kind, appending the stage if it is absent. */
void *gs_oracle_append_stage(gs_oracle *oracle, const gs_oracle_kind *kind);
/* Inserts a stage with this kind at the head of the chain, unless the chain has one. */
void gs_oracle_prepend_stage(gs_oracle *oracle, const gs_oracle_kind *kind);
/* Runs the stages with weight 0 to completion on the last hypothesis. Returns false if one of them refutes
 * it, the alphabet has inputs that it lacks, or the target stops. */
bool gs_oracle_drain_stages(gs_oracle *oracle, gs_word *counterexample);
/* Does search.evidence describe `hypothesis` as it is now, over all of the target's inputs? */
bool gs_oracle_has_evidence_for(const gs_oracle *oracle, const gs_mealy *hypothesis);
/* Records a counterexample to the last hypothesis that was found outside the chain. */
void gs_oracle_record_counterexample(gs_oracle *oracle, const gs_word *counterexample);

#endif
