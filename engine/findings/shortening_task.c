/* Shortens findings while the search goes on. */
#include "engine/state.h"

static constexpr double SHORTENING_WEIGHT = 0.25;
static constexpr uint64_t EXPENSIVE_SHORTENING_BUDGET = 16; /* steps a turn */

/* Where steps are expensive, the final model gives most short words for nothing, unless time runs out first.
 */
static bool is_shortening_due(gs_engine *engine) {
    return engine->findings.has_shortening_work && engine->search.learner && !engine->search.is_replaying &&
           (!gs_target_is_expensive(engine->target) ||
            (!engine->reference && gs_engine_is_near_time_limit(engine, 0)));
}

static void run_shortening(gs_engine *engine) {
    engine->findings.has_shortening_work =
        gs_shortener_run(&engine->search.shortener, engine->target,
                         gs_target_is_expensive(engine->target) ? EXPENSIVE_SHORTENING_BUDGET : GS_QUANTUM);
}

static double get_shortening_weight(const gs_engine *) {
    return SHORTENING_WEIGHT;
}

const gs_task gs_shortening_task = {
    .is_due = is_shortening_due, .run = run_shortening, .get_weight = get_shortening_weight};
