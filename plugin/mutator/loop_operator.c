/* The operator for guards on counters. The model has neither: to it, the transitions that change a counter
 * form an ordinary cycle, and the guarded input is rejected.
 *
 * A *loop* leads from the start state to a random waypoint, may repeat a cycle there, walks on, and returns
 * to the start state's class. There it *probes*: it sends inputs that the model rejects. The loop is then
 * repeated, so one word tests the guards of that state at dozens of values of every counter that the loop
 * changes. */
#include "plugin/mutator/loop_operator.h"

#include "plugin/mutator/mutant_builder.h"

enum {
    MAX_LOOPS_LENGTH = 4096, /* symbols after the access sequence */
    MIN_LOOP_REPEAT_COUNT = 4,
    LOOP_REPEAT_RANGE = 48,
    MAX_CYCLE_LENGTH = 32,
    SHORT_CYCLE_REPEAT_RANGE = 16, /* for a guard that needs an exact count */
    LONG_CYCLE_REPEAT_RANGE = 80,
    MAX_CYCLE_REPEAT_LENGTH = 512,
    MAX_WALK_LENGTH = 16,
    MAX_ATTEMPT_COUNT = 4, /* to find a walk from which there is a way back */
    MAX_PROBE_COUNT = 32,  /* expected, in one state */
    SUBSET_SIZE_COUNT = 4, /* all inputs, half of them, and so on */
};

/* Probabilities, in units of 1 / RATE_UNIT. */
enum { RATE_UNIT = 24, CYCLE_ACCEPT_RATE = 18, PUMP_RATE = 9, FULL_PROBING_RATE = 9, NEXT_LOOP_RATE = 9 };

typedef struct loop_plan {
    gs_mutator *mutator;
    const gs_shared_model *model;
    /* A guard that opens early would lead the word away before a later one is tested, so each word probes
     * with a subset of the inputs: those whose hash with subset_seed is at most subset_threshold. */
    uint64_t subset_seed, subset_threshold;
    uint32_t probe_rate; /* in each state along the loop */
} loop_plan;

static bool draw_at_rate(const loop_plan *plan, uint32_t rate) {
    return draw_below(plan->mutator, RATE_UNIT) < rate;
}

static void append_probes(const loop_plan *plan) {
    uint32_t state = get_current_state(plan->mutator);
    for (uint32_t input = 0; input < plan->model->header.input_count; input++)
        if (gs_shared_model_is_rejection(plan->model, state,
                                         gs_shared_model_get_edge(plan->model, state, input)) &&
            gs_mix_bits(plan->subset_seed + input) <= plan->subset_threshold)
            append_symbol(plan->mutator, input);
}

static void append_move(const loop_plan *plan, uint32_t input) {
    if (draw_at_rate(plan, plan->probe_rate))
        append_probes(plan);
    append_symbol(plan->mutator, input);
}

static void append_path(const loop_plan *plan, const gs_model_search *search, uint32_t node_index) {
    uint32_t path[GS_MAX_SEARCH_NODE_COUNT];
    for (uint32_t length = gs_model_search_get_reversed_path(search, node_index, path); length > 0; length--)
        append_move(plan, path[length - 1]);
}

/* Returns false if the current state accepts no input. */
static bool append_random_move(const loop_plan *plan) {
    uint32_t state = get_current_state(plan->mutator), selected_input = 0, accepted_count = 0;
    for (uint32_t input = 0; input < plan->model->header.input_count; input++) {
        gs_shared_model_edge edge = gs_shared_model_get_edge(plan->model, state, input);
        if (!(edge.to & GS_SHARED_MODEL_TERMINAL_FLAG) &&
            !gs_shared_model_is_rejection(plan->model, state, edge) &&
            draw_below(plan->mutator, ++accepted_count) == 0)
            selected_input = input;
    }
    if (accepted_count > 0)
        append_move(plan, selected_input);
    return accepted_count > 0;
}

/* Returns the length of a cycle of classes at the end of the child that starts at or after start_index, or 0.
 * Some are passed over, so that a longer cycle can contain them. */
static uint32_t find_cycle_length(const loop_plan *plan, uint32_t start_index) {
    const gs_mutant *child = &plan->mutator->child;
    const gs_state_class *classes = plan->model->state_classes;
    for (uint32_t index = child->length; index-- > start_index;)
        if (classes[child->states[index]] == classes[child->states[child->length]] &&
            draw_at_rate(plan, CYCLE_ACCEPT_RATE))
            return child->length - index;
    return 0;
}

static void append_repeats(gs_mutator *mutator, uint32_t period, uint32_t added_length) {
    gs_mutator_repeat_suffix(mutator, period,
                             min_u32(mutator->child.length + added_length, mutator->max_length));
}

/* Walks until a class recurs, and repeats that cycle, whether or not the model has unrolled it. */
static void append_pumped_cycle(const loop_plan *plan) {
    gs_mutator *mutator = plan->mutator;
    loop_plan moves_only = *plan;
    moves_only.probe_rate = 0;
    uint32_t start_index = mutator->child.length, cycle_length = 0;
    for (int i = 0; i < MAX_CYCLE_LENGTH && cycle_length == 0 && append_random_move(&moves_only); i++)
        cycle_length = find_cycle_length(plan, start_index);
    uint32_t added_length =
        cycle_length *
        draw_below(mutator, draw_below(mutator, 2) ? SHORT_CYCLE_REPEAT_RANGE : LONG_CYCLE_REPEAT_RANGE);
    append_repeats(mutator, cycle_length, min_u32(added_length, MAX_CYCLE_REPEAT_LENGTH));
}

/* Returns false if the child has left the current state's class for good. */
static bool append_loop(const loop_plan *plan) {
    gs_mutator *mutator = plan->mutator;
    uint32_t start_length = mutator->child.length, start_state = get_current_state(mutator);
    gs_model_search *outward_search = &mutator->outward_search, *return_search = &mutator->return_search;
    gs_model_search_find_class(outward_search, plan->model, start_state, GS_SHARED_MODEL_NONE,
                               &mutator->random);
    for (int attempt = 0; attempt < MAX_ATTEMPT_COUNT; attempt++) {
        mutator->child.length = start_length;
        append_path(plan, outward_search, draw_below(mutator, outward_search->node_count));
        loop_plan tail = *plan;
        if (draw_at_rate(plan, PUMP_RATE)) {
            append_pumped_cycle(plan);
            /* The guard of that cycle's counter may be in any state. */
            if (draw_at_rate(plan, FULL_PROBING_RATE))
                tail.probe_rate = RATE_UNIT;
        }
        for (uint32_t move_count = draw_below(mutator, MAX_WALK_LENGTH);
             move_count > 0 && append_random_move(&tail);)
            move_count--;
        uint32_t node_index =
            gs_model_search_find_class(return_search, plan->model, get_current_state(mutator),
                                       plan->model->state_classes[start_state], &mutator->random);
        if (node_index != GS_SHARED_MODEL_NONE) {
            append_path(&tail, return_search, node_index);
            return mutator->child.length > start_length;
        }
    }
    return false;
}

void gs_mutator_apply_loop_operator(gs_mutator *mutator) {
    static const uint32_t probe_rates[] = {0, 0, RATE_UNIT / 8, RATE_UNIT / 3};
    gs_mutator_copy_access_sequence(mutator);
    mutator->allow_terminal_inputs = false;
    mutator->max_length = min_u32(mutator->child.length + MAX_LOOPS_LENGTH, GS_MAX_MUTANT_LENGTH);
    const gs_shared_model *model = mutator->context.model_reader.model;
    uint32_t subset_divisor = (1 + (model->header.input_count - 1) / MAX_PROBE_COUNT)
                              << draw_below(mutator, SUBSET_SIZE_COUNT);
    loop_plan plan = {.mutator = mutator,
                      .model = model,
                      .subset_seed = gs_random_draw_u64(&mutator->random),
                      .subset_threshold = UINT64_MAX / subset_divisor,
                      .probe_rate =
                          probe_rates[draw_below(mutator, sizeof probe_rates / sizeof *probe_rates)]};
    /* A second loop tests the guards again from other values. After a walk with no way back, it starts where
     * that ended. */
    do {
        uint32_t start_length = mutator->child.length;
        bool is_closed = append_loop(&plan);
        append_probes(&plan);
        uint32_t loop_length = mutator->child.length - start_length;
        uint32_t added_length =
            loop_length * (MIN_LOOP_REPEAT_COUNT + draw_below(mutator, LOOP_REPEAT_RANGE));
        if (is_closed)
            append_repeats(mutator, loop_length, added_length);
    } while (mutator->child.length < mutator->max_length && draw_at_rate(&plan, NEXT_LOOP_RATE));
}
