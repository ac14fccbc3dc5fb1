/* What a target can do, and at what cost. Algorithms adapt to these, and never to the kind of back end. */
#ifndef GS_TARGETS_CAPABILITIES_H
#define GS_TARGETS_CAPABILITIES_H

/* Orders of magnitude, in ascending order. */
typedef enum gs_cost {
    GS_COST_CALL,       /* a function call or a memory copy: microseconds at most */
    GS_COST_ROUND_TRIP, /* a message to another process, or a fork */
    GS_COST_EXTERNAL,   /* an operation of a real system, which the user pays for: use as few as possible */
} gs_cost;

typedef enum gs_feedback_kind {
    GS_FEEDBACK_STORES = 1 << 0,      /* gs_backend_ops.get_feedback */
    GS_FEEDBACK_COMPARISONS = 1 << 1, /* gs_backend_ops.trace_comparisons */
} gs_feedback_kind;

typedef struct gs_capabilities {
    /* Declared by the innermost back end. */
    gs_cost step_cost, reset_cost;
    bool is_simulated;         /* a model stands in for a system: its costs are counted, but take no time */
    bool can_shorten_timeouts; /* a step may end in GS_STEP_ASSUMED_TIMEOUT */

    /* Derived from the operations of the outermost back end. */
    bool can_restore;    /* a checkpoint is restored without replaying its word */
    bool can_hash_state; /* checkpoints with equal gs_checkpoint_hash_state have equal states */
    unsigned feedback;   /* a set of gs_feedback_kind */
} gs_capabilities;

#endif
