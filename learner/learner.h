/* The interface that every learning algorithm implements.
 *
 * The hypothesis holds no output that was not observed. Whenever the learner calls the target, which may
 * publish the hypothesis even in the middle of a query, and after a stop at any query:
 *
 * - The hypothesis has no states, or it is total. Its state numbers never change.
 * - The output of each transition is one that the target gave for that input after the learner's access
 *   sequence of that state, or GS_HALTED in the sink. Only successors are conjectures.
 * - A new input of the target is not in the hypothesis until that holds for its transitions too.
 *
 * Once the target is stopped, a learner returns without another query, and uses no output received after the
 * stop. It can then only be destroyed: even if the stop is cleared, it changes nothing.
 *
 * Others may use the target between two queries, and an output may change, as when an assumed timeout turns
 * out to be a slow step. On outputs that contradict its data a learner calls gs_target_report_inconsistency,
 * and never loops. Assertions cover only what no output of the target can violate. */
#ifndef GS_LEARNER_LEARNER_H
#define GS_LEARNER_LEARNER_H

#include "learner/analysis.h"
#include "model/access.h"
#include "targets/target.h"

typedef struct gs_algorithm {
    const char *name, *summary;
    bool needs_tree;      /* requires target->tree */
    size_t instance_size; /* of its zero-initialised struct, whose first member is a gs_learner */
    /* Builds the first hypothesis. Called again when the target has more inputs than the hypothesis. */
    void (*start)(gs_learner *learner);
    /* Given a word whose last output the hypothesis predicts incorrectly, adds at least one state or stops
     * the target. */
    void (*refine)(gs_learner *learner, const gs_word *counterexample);
    void (*clear)(gs_learner *learner);
} gs_algorithm;

struct gs_learner {
    const gs_algorithm *algorithm;
    gs_target *target;
    gs_mealy *hypothesis; /* has no states before `start` */
    /* The access sequence of each state, in `nodes` only. Unlike a shortest path of the hypothesis, it is
     * known to reach that state in the target. The sink may have none. */
    gs_access_tree access;
    gs_analysis_strategy analysis;

    /* Private. */
    size_t unpolled_operation_count;
    bool is_aborted; /* the target stopped during `start` or `refine` */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_learner, gs_learner_destroy)

/* NULL-terminated. */
extern const gs_algorithm *const gs_algorithms[];
/* Returns the algorithm called `name`, or the default for the kind of target if `name` is NULL. */
const gs_algorithm *gs_algorithm_find(const char *name, const gs_target *target, gs_fault *fault);

/* Creates a learner without running a query. Pushes a cache onto `target` if algorithm->needs_tree. */
gs_learner *gs_learner_create_unstarted(gs_target *target, const gs_algorithm *algorithm,
                                        gs_analysis_strategy analysis);
/* Builds the first hypothesis if there is none, and adds the target's new inputs to it. */
void gs_learner_update_hypothesis(gs_learner *learner);

/* For algorithms, in any long computation between queries: counts `operation_count` operations of about one
 * table lookup each, and polls the target when enough have accumulated. Returns false if it is stopped. */
static inline bool gs_learner_poll_target(gs_learner *learner, size_t operation_count) {
    constexpr size_t OPERATIONS_PER_POLL = 1 << 14;
    learner->unpolled_operation_count += operation_count;
    if (learner->unpolled_operation_count < OPERATIONS_PER_POLL)
        return !gs_target_is_stopped(learner->target);
    learner->unpolled_operation_count = 0;
    return gs_target_poll(learner->target);
}

#endif
