/* The explorer's tasks beside the chain: the bug search and state enumeration. */
#include "engine/state.h"

static constexpr double RECENCY_WORK_UNITS =
    1e6; /* a finding within about this much work still counts as new */

static bool has_explorer_work(const gs_engine *engine) {
    const gs_search_state *search = &engine->search;
    return search->explorer && !search->is_replaying && !gs_explorer_get_exact_machine(search->explorer);
}

static bool is_bug_search_due(gs_engine *engine) {
    return has_explorer_work(engine) && engine->search.learner && !gs_target_is_expensive(engine->target);
}

static void run_bug_search(gs_engine *engine) {
    gs_explorer_run_bug_search(engine->search.explorer, gs_engine_get_model(engine), GS_QUANTUM);
}

/* A program with a counter has counterexamples without end, and the learner would take every step. So the
 * explorer gets most of them while it still finds things, and fewer where workers search as well. */
static double get_bug_search_weight(const gs_engine *engine) {
    double recency = ((double)engine->findings.work_at_last_finding + RECENCY_WORK_UNITS) /
                     ((double)engine->target->work_units + RECENCY_WORK_UNITS);
    double fraction = engine->workers.pool ? 0.15 + 0.5 * recency * recency : 0.4 + 0.45 * recency;
    return fraction / (1 - fraction);
}

/* The explorer's slices in the chain look for findings too. */
static uint64_t get_explorer_work(const gs_engine *engine) {
    return engine->search.explorer ? gs_explorer_get_work_units(engine->search.explorer) : 0;
}

const gs_task gs_bug_search_task = {.is_due = is_bug_search_due,
                                    .run = run_bug_search,
                                    .get_weight = get_bug_search_weight,
                                    .get_shared_work = get_explorer_work};

static bool is_enumeration_due(gs_engine *engine) {
    return has_explorer_work(engine) && gs_explorer_is_enumeration_due(engine->search.explorer);
}

static void run_enumeration(gs_engine *engine) {
    gs_explorer_advance_enumeration(engine->search.explorer);
}

/* The explorer keeps it to a fraction of its own work. */
const gs_task gs_enumeration_task = {
    .is_due = is_enumeration_due, .run = run_enumeration, .parent = &gs_bug_search_task};
