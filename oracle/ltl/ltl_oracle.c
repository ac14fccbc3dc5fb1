#include "oracle/ltl/ltl_oracle.h"

/* Limits for unrolling a loop. With a model of n states, the target could exit the loop after n iterations,
 * so the goal is n + 1 iterations within these limits, and never fewer than two. */
enum { MIN_UNROLLED_STEPS = 1 << 12, MAX_UNROLLED_STEPS = 1 << 16, MAX_UNROLLED_STEPS_BLACK_BOX = 64 };

/* A slice ends after the check that reaches this many arcs, so that the engine can run other tasks. */
enum { SLICE_ARC_LIMIT = 1 << 20 };

/* Steps between two polls while a lasso is unrolled. */
enum { UNROLLING_CHUNK_STEPS = 256 };

/* Product arcs for one check during learning, or for all final checks together: several seconds. */
#define CHECK_ARC_BUDGET (UINT64_C(1) << 26)

gs_ltl *gs_ltl_create(gs_properties *properties) {
    if (!properties)
        return nullptr;
    gs_ltl *ltl = g_new(gs_ltl, 1);
    *ltl = (gs_ltl){properties, g_new0(gs_ltl_witness, properties->list.count)};
    return ltl;
}

void gs_ltl_destroy(gs_ltl *ltl) {
    if (!ltl)
        return;
    for (size_t i = 0; i < ltl->properties->list.count; i++)
        gs_lasso_free(&ltl->witnesses[i].lasso);
    g_free(ltl->witnesses);
    gs_properties_destroy(ltl->properties);
    g_free(ltl);
}

/* Witnesses */

static size_t get_loop_length(const gs_lasso *lasso) {
    return lasso->inputs.count - lasso->loop_start;
}

static size_t get_unrolled_length(const gs_lasso *lasso, size_t iteration_count) {
    return lasso->loop_start + iteration_count * get_loop_length(lasso);
}

static size_t choose_iteration_count(const gs_lasso *lasso, const gs_mealy *model, const gs_target *target) {
    size_t step_count = ((size_t)model->state_count + 1) * get_loop_length(lasso);
    step_count = gs_target_is_expensive(target) ? MIN(step_count, MAX_UNROLLED_STEPS_BLACK_BOX)
                                                : CLAMP(step_count, MIN_UNROLLED_STEPS, MAX_UNROLLED_STEPS);
    return MAX(2, step_count / get_loop_length(lasso));
}

/* Returns the first step of lasso at which model gives a different output, or SIZE_MAX. Brent's cycle
 * detection ends the search: when an iteration starts in the same state as the last iteration whose number
 * was a power of two. */
static size_t find_first_mismatch(const gs_lasso *lasso, const gs_mealy *model) {
    gs_state state = 0;
    gs_state saved_state = GS_ABSENT;
    for (size_t step = 0, iteration = 0;; step++) {
        size_t index = gs_lasso_get_index(lasso, step);
        if (index == lasso->loop_start) {
            if (state == saved_state)
                return SIZE_MAX;
            if ((iteration & (iteration + 1)) == 0)
                saved_state = state;
            iteration++;
        }
        gs_edge edge = gs_mealy_get_edge(model, state, lasso->inputs.at[index]);
        if (edge.output != lasso->outputs.at[index])
            return step;
        state = edge.to;
    }
}

typedef enum unrolling_result { UNROLLING_MATCH, UNROLLING_MISMATCH, UNROLLING_CANCELLED } unrolling_result;

/* Runs the first step_count steps of lasso on limits->target. After a mismatch with model, the target's
 * current word is a counterexample. */
static unrolling_result unroll_lasso(const gs_ltl_limits *limits, const gs_mealy *model,
                                     const gs_lasso *lasso, size_t step_count) {
    gs_target_reset(limits->target);
    gs_state state = 0;
    for (size_t step = 0; step < step_count;) {
        if (!gs_ltl_poll_limits(limits))
            return UNROLLING_CANCELLED;
        gs_symbol inputs[UNROLLING_CHUNK_STEPS], expected[UNROLLING_CHUNK_STEPS];
        size_t count = 0;
        while (count < UNROLLING_CHUNK_STEPS && step < step_count)
            inputs[count++] = lasso->inputs.at[gs_lasso_get_index(lasso, step++)];
        state = gs_mealy_run_word(model, state, inputs, count, expected);
        if (gs_target_check_outputs(limits->target, inputs, count, expected) < count)
            return UNROLLING_MISMATCH;
    }
    return gs_target_is_stopped(limits->target) ? UNROLLING_CANCELLED : UNROLLING_MATCH;
}

typedef struct check_result {
    gs_ltl_outcome outcome;
    bool is_tested, has_mismatch; /* on the target */
} check_result;

static check_result confirm_violation(gs_ltl_witness *witness, const gs_mealy *model,
                                      const gs_ltl_limits *limits) {
    const gs_target *target = limits->target;
    size_t iteration_count = choose_iteration_count(&witness->lasso, model, target);
    unrolling_result result =
        unroll_lasso(limits, model, &witness->lasso, get_unrolled_length(&witness->lasso, iteration_count));
    witness->iteration_count = result == UNROLLING_MATCH ? iteration_count : 0;
    witness->is_timeout_assumed =
        !target->use_full_timeout && target->last_step.status == GS_STEP_ASSUMED_TIMEOUT;
    return (check_result){GS_LTL_VIOLATED, true, result == UNROLLING_MISMATCH};
}

/* Checks the property at index, and stores any violation in its witness. */
static check_result check_property(gs_ltl *ltl, size_t index, const gs_mealy *model, gs_ltl_limits *limits) {
    gs_ltl_witness *witness = &ltl->witnesses[index];
    gs_lasso *lasso = &witness->lasso;
    if (witness->iteration_count > 0 && gs_word_is_in_range(&lasso->inputs, model->input_count)) {
        size_t step = find_first_mismatch(lasso, model);
        if (step == SIZE_MAX)
            return (check_result){.outcome = GS_LTL_VIOLATED};
        /* A mismatch within the confirmed iterations means that model is wrong. A later one means that it has
         * learned an exit from the loop. */
        if (step < get_unrolled_length(lasso, witness->iteration_count)) {
            unrolling_result result =
                limits->target ? unroll_lasso(limits, model, lasso, step + 1) : UNROLLING_CANCELLED;
            if (result == UNROLLING_CANCELLED)
                return (check_result){.outcome = GS_LTL_UNDECIDED};
            if (result == UNROLLING_MISMATCH)
                return (check_result){GS_LTL_VIOLATED, true, true};
        }
    }
    witness->iteration_count = 0;
    gs_ltl_outcome outcome =
        gs_ltl_check_property(model, ltl->properties, &ltl->properties->list.at[index], limits, lasso);
    return outcome == GS_LTL_VIOLATED && limits->target ? confirm_violation(witness, model, limits)
                                                        : (check_result){.outcome = outcome};
}

/* The oracle */

typedef struct ltl_oracle {
    gs_search *search;
    gs_ltl *ltl;
    uint64_t round;                 /* of the hypothesis that is being checked */
    size_t next_property;           /* round-robin index, kept when the hypothesis changes */
    size_t unchecked_count;         /* properties not yet checked on this hypothesis */
    uint64_t next_check_work_units; /* target->work_units before which checks are deferred */
    uint64_t last_slice_work_units; /* target->work_units after the last slice */
} ltl_oracle;

static void *create_oracle(gs_search *search, const gs_oracle_kind *) {
    ltl_oracle *self = g_new0(ltl_oracle, 1);
    self->search = search;
    return self;
}

void gs_ltl_attach_oracle(gs_ltl *ltl, void *oracle_stage) {
    ltl_oracle *self = oracle_stage;
    *self = (ltl_oracle){.search = self->search, .ltl = ltl, .round = UINT64_MAX};
    for (size_t i = 0; i < ltl->properties->list.count; i++)
        ltl->witnesses[i].iteration_count = 0;
}

static bool is_satisfied(void *context) {
    const ltl_oracle *self = context;
    return !self->ltl || (self->round == self->search->round && self->unchecked_count == 0);
}

/* A hypothesis is stable once it has lasted for as many steps as it has transitions. Each check is then
 * deferred by as many steps as the previous check explored arcs. Neither delay applies if is_blocking_run. */
static gs_answer find_counterexample(void *context, uint64_t work_limit, gs_word *counterexample) {
    ltl_oracle *self = context;
    gs_search *search = self->search;
    gs_target *target = search->target;
    if (is_satisfied(self))
        return GS_FINISHED;
    size_t property_count = self->ltl->properties->list.count;
    bool is_blocking_run =
        search->evidence.extra_state_count >= (int)search->horizon ||
        (self->round == search->round && self->last_slice_work_units == target->work_units);
    if (self->round != search->round) {
        self->round = search->round;
        self->unchecked_count = property_count;
        self->next_check_work_units =
            MAX(self->next_check_work_units, target->work_units + search->hypothesis->edges.count);
    }
    gs_answer search_result = GS_NOTHING_YET;
    for (uint64_t arc_count = 0; search_result == GS_NOTHING_YET &&
                                 gs_search_can_continue(search, work_limit) && arc_count < SLICE_ARC_LIMIT;) {
        if (self->unchecked_count == 0 ||
            (!is_blocking_run && target->work_units < self->next_check_work_units)) {
            search_result = GS_FINISHED;
            break;
        }
        gs_ltl_limits limits = {.work_budget = CHECK_ARC_BUDGET, .target = target};
        check_result result = check_property(self->ltl, self->next_property, search->hypothesis, &limits);
        search->test_count += result.is_tested;
        arc_count += CHECK_ARC_BUDGET - limits.work_budget;
        self->next_check_work_units += CHECK_ARC_BUDGET - limits.work_budget;
        if (result.has_mismatch) {
            counterexample->count = 0;
            gs_target_append_word(target, counterexample);
            search_result = GS_COUNTEREXAMPLE;
        } else if (!gs_target_is_stopped(target)) {
            self->next_property = (self->next_property + 1) % property_count;
            self->unchecked_count--;
        }
    }
    self->last_slice_work_units = target->work_units;
    return search_result;
}

const gs_oracle_kind gs_ltl_oracle = {
    .name = "ltl",
    .summary = "violations of the --ltl properties, unrolled on the target",
    .weight = 1,
    .create = create_oracle,
    .find_counterexample = find_counterexample,
    .is_satisfied = is_satisfied,
    .destroy = g_free,
};

/* Results */

static json_t *serialize_steps(const gs_mealy *model, const gs_lasso *lasso, size_t begin, size_t end) {
    json_t *steps = json_array();
    for (size_t i = begin; i < end; i++)
        json_array_append_new(
            steps, json_pack("{ss ss}", "input", gs_names_get(model->input_names, lasso->inputs.at[i]),
                             "output", gs_names_get(model->output_names, lasso->outputs.at[i])));
    return steps;
}

static json_t *list_unobserved_outputs(const gs_formula *formula, const gs_names *outputs,
                                       const bool *is_observed) {
    json_t *names = json_array();
    for (size_t i = 0; i < formula->atoms.count; i++) {
        gs_ltl_atom atom = formula->atoms.at[i];
        gs_symbol output = gs_names_find(outputs, atom.name);
        if (atom.is_output && (output == GS_ABSENT || !is_observed[output]))
            json_array_append_new(names, json_string(atom.name));
    }
    return names;
}

static json_t *serialize_result(const gs_property *property, gs_ltl_outcome outcome,
                                const gs_ltl_witness *witness, const gs_mealy *model) {
    json_t *entry =
        json_pack("{ss so ss ss*}", "id", property->id, "holds",
                  outcome == GS_LTL_UNDECIDED ? json_null() : json_boolean(outcome == GS_LTL_HOLDS),
                  "formula", property->text, "description", property->description);
    if (outcome == GS_LTL_VIOLATED) {
        const gs_lasso *lasso = &witness->lasso;
        json_object_set_new(entry, "prefix", serialize_steps(model, lasso, 0, lasso->loop_start));
        json_object_set_new(entry, "loop",
                            serialize_steps(model, lasso, lasso->loop_start, lasso->inputs.count));
    }
    return entry;
}

static json_t *list_inputs(const gs_mealy *model) {
    json_t *names = json_array();
    for (gs_symbol input = 0; input < model->input_count; input++)
        json_array_append_new(names, json_string(gs_names_get(model->input_names, input)));
    return names;
}

static bool is_confirmed(const gs_ltl_witness *witness, gs_ltl_outcome outcome) {
    return outcome == GS_LTL_VIOLATED && witness->iteration_count > 0 && !witness->is_timeout_assumed;
}

/* Adds the keys that state whether entry also applies to the target. proved_inputs is NULL unless the model
 * is exact. */
static void add_target_evidence(json_t *entry, const gs_ltl_witness *witness, gs_ltl_outcome outcome,
                                json_t *proved_inputs) {
    if (outcome == GS_LTL_HOLDS)
        json_object_update_new(entry, json_pack("{sb sO*}", "proved", proved_inputs != nullptr,
                                                "proved_for_inputs", proved_inputs));
    if (outcome == GS_LTL_VIOLATED)
        json_object_set_new(entry, "confirmed", json_boolean(is_confirmed(witness, outcome)));
    if (is_confirmed(witness, outcome))
        json_object_set_new(entry, "rounds", json_integer((json_int_t)witness->iteration_count));
}

json_t *gs_ltl_check_final_model(gs_ltl *ltl, const gs_mealy *model, gs_target *target,
                                 const gs_cancellation *cancellation, bool is_exhaustive,
                                 gs_ltl_summary *summary) {
    const gs_properties *properties = ltl->properties;
    g_autofree gs_ltl_outcome *outcomes = g_new(gs_ltl_outcome, properties->list.count);
    gs_ltl_limits limits = {target ? CHECK_ARC_BUDGET : UINT64_MAX, target, cancellation};
    *summary = (gs_ltl_summary){};
    for (size_t i = 0; i < properties->list.count; i++) {
        gs_ltl_witness *witness = &ltl->witnesses[i];
        if (witness->is_timeout_assumed)
            witness->iteration_count = 0;
        check_result result = check_property(ltl, i, model, &limits);
        outcomes[i] = result.outcome;
        summary->violated_count += is_confirmed(witness, result.outcome);
        summary->undecided_count += result.outcome == GS_LTL_UNDECIDED;
        summary->is_model_refuted |= result.has_mismatch;
    }
    bool is_exact =
        is_exhaustive && !summary->is_model_refuted && !(target && target->stop_reason > GS_STOP_REQUESTED);
    json_auto_t *proved_inputs = is_exact ? list_inputs(model) : nullptr;
    /* Allocated after the checks, since the target may have added outputs to output_names. */
    g_autofree bool *is_observed = g_new0(bool, gs_names_get_count(model->output_names));
    for (size_t i = 0; i < model->edges.count; i++)
        is_observed[model->edges.at[i].output] = true;
    json_t *entries = json_array();
    for (size_t i = 0; i < properties->list.count; i++) {
        const gs_property *property = &properties->list.at[i];
        json_t *entry = serialize_result(property, outcomes[i], &ltl->witnesses[i], model);
        json_object_set_new(entry, "never_given",
                            list_unobserved_outputs(&property->formula, model->output_names, is_observed));
        add_target_evidence(entry, &ltl->witnesses[i], outcomes[i], proved_inputs);
        json_array_append_new(entries, entry);
    }
    return entries;
}
