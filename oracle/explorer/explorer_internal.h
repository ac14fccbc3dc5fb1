/* The state that the explorer's three tasks share. */
#ifndef GS_ORACLE_EXPLORER_EXPLORER_INTERNAL_H
#define GS_ORACLE_EXPLORER_EXPLORER_INTERNAL_H

#include "base/stride.h"
#include "oracle/explorer/directed_search.h"
#include "oracle/explorer/explorer.h"
#include "oracle/explorer/rollout.h"
#include "oracle/explorer/state_enumeration.h"

typedef enum arm_kind { ARM_WALK, ARM_PUMP, ARM_SPLICE, ARM_DIRECTED_SEARCH, ARM_COUNT } arm_kind;

typedef struct bandit_arm {
    double reward, cost; /* exponentially decayed */
} bandit_arm;

struct gs_explorer {
    gs_rollouts rollouts;
    gs_state_enumeration *enumeration;
    gs_directed_search *directed_search;
    uint32_t traced_signature_count;
    bandit_arm arms[2][ARM_COUNT]; /* [0] for bug search, [1] for hypothesis tests */
    gs_stride_client arm_clients[2][ARM_COUNT];
    uint64_t work_units, enumeration_work, seed_work, trace_work;
    uint64_t round, work_at_round_start;
    gs_population_statistics population;
    gs_word splice_source;
    bool is_enumeration_detached;
};

/* As gs_oracle_kind.create and destroy. */
void *gs_explorer_create(gs_search *search, const gs_oracle_kind *kind);
void gs_explorer_destroy(void *context);
/* Does one unit of the search over the archive, such as a rollout. */
void gs_explorer_advance_search(gs_explorer *self);

#endif
