/* The mutation operators.
 *
 * The model is only a heuristic: it is wrong exactly where new behaviour is. A counter makes distinct states
 * appear equivalent, so cycles are repeated far more often than the model has observed, and walks sometimes
 * take inputs that are no-ops in the model. */
#include "plugin/mutator/loop_operator.h"
#include "plugin/mutator/mutant_builder.h"

#include <string.h>

enum {
    MAX_REPEAT_COUNT_LOG2 = 9, /* up to 2^this repeats, or rarely up to max_length */
    DEFAULT_REPEAT_RANGE = 48,
    MIN_PUMP_SUFFIX_LENGTH = 8, /* symbols that probe for a state change after pumping */
    MAX_CYCLE_LENGTH = 64,
    DEFAULT_MAX_LENGTH = 1024, /* symbols in a mutant */
    MAX_RETRY_COUNT = 64,      /* to draw an input that is not rejected */
    EXECUTION_COST_STEPS = 64, /* the fuzzer's own work for one mutant */
    /* Loops are long, so their share is one of cost: this many percent of that of the other operators. */
    LOOP_PERCENT = 800,
    PAYLOAD_LOOP_PERCENT = 25, /* if there are messages to mutate */
};

/* Primitives */

static void append_suffix(gs_mutator *mutator, const gs_mutant *source, uint32_t start) {
    for (uint32_t i = start; i < source->length; i++)
        append_symbol(mutator, source->symbols[i]);
}

static uint32_t copy_random_prefix(gs_mutator *mutator) {
    gs_mutator_copy_parent_prefix(mutator, draw_below(mutator, mutator->parent.length + 1));
    return mutator->child.length;
}

static void append_walk(gs_mutator *mutator, uint32_t step_count) {
    const gs_shared_model *model = mutator->context.model_reader.model;
    uint32_t input_count = model->header.input_count;
    uint32_t max_retry_count = min_u32(4 * input_count, MAX_RETRY_COUNT);
    for (uint32_t end = min_u32(mutator->child.length + step_count, mutator->max_length);
         mutator->child.length < end;) {
        uint32_t state = get_current_state(mutator);
        uint32_t input = 0;
        gs_shared_model_edge edge;
        for (uint32_t retry_count = 0;; retry_count++) {
            uint64_t random_value = gs_random_draw_u64(&mutator->random);
            input = (uint32_t)((random_value >> 32) * input_count >> 32);
            edge = gs_shared_model_get_edge(model, state, input);
            if (edge.to & GS_SHARED_MODEL_TERMINAL_FLAG
                    ? is_terminal_edge_allowed(mutator, edge)
                    : !gs_shared_model_is_rejection(model, state, edge) ||
                          (random_value & 0xff) < mutator->rejected_input_rate)
                break;
            if (retry_count == max_retry_count) {
                /* No draw found an accepted input, so take rejected inputs from here on. */
                if (edge.to & GS_SHARED_MODEL_TERMINAL_FLAG)
                    return;
                mutator->rejected_input_rate = 256;
                break;
            }
        }
        gs_mutant_push_symbol(&mutator->child, &mutator->context, input, edge);
    }
}

static void append_random_length_walk(gs_mutator *mutator) {
    append_walk(mutator, gs_random_draw_log_uniform(&mutator->random, GS_MAX_WALK_LENGTH_LOG2));
}

static bool is_rejected(const gs_mutator *mutator, const gs_mutant *source, uint32_t index) {
    uint32_t state = source->states[index];
    return state == source->states[index + 1] && !(source->symbols[index] & GS_MUTANT_TRANSIENT_FLAG) &&
           gs_shared_model_is_rejection(
               mutator->context.model_reader.model, state,
               gs_mutation_context_get_edge(&mutator->context, state, source->symbols[index]));
}

/* Removes the rejected inputs among the last suffix_length symbols of the child, unless all are rejected. */
static void remove_rejected_inputs(gs_mutator *mutator, uint32_t suffix_length) {
    gs_mutant *child = &mutator->child;
    uint32_t start = child->length - min_u32(suffix_length, child->length);
    uint32_t kept_length = start;
    for (uint32_t index = start; index < child->length; index++) {
        if (!is_rejected(mutator, child, index)) {
            child->symbols[kept_length] = child->symbols[index];
            child->states[++kept_length] = child->states[index + 1];
        }
    }
    if (kept_length > start)
        child->length = kept_length;
}

/* Returns true if the child appears to be in the same state at first_index and second_index. A model that has
 * unrolled a counter has distinct states for them, so the same preceding input and output also match. */
static bool are_positions_similar(const gs_mutator *mutator, uint32_t first_index, uint32_t second_index) {
    const gs_mutant *child = &mutator->child;
    if (child->states[first_index] == child->states[second_index])
        return true;
    uint32_t symbol = child->symbols[second_index - 1];
    return first_index && child->symbols[first_index - 1] == symbol &&
           child->states[second_index - 1] != child->states[second_index] &&
           gs_mutation_context_get_edge(&mutator->context, child->states[first_index - 1], symbol)
                   .output_hash ==
               gs_mutation_context_get_edge(&mutator->context, child->states[second_index - 1], symbol)
                   .output_hash;
}

/* Returns the length of a cycle at the end of the child, or a random suffix length if there is none. */
static uint32_t choose_cycle_length(gs_mutator *mutator) {
    uint32_t end = mutator->child.length;
    uint32_t cycle_length = 0;
    for (uint32_t length = 1; length <= min_u32(end, MAX_CYCLE_LENGTH); length++) {
        if (!are_positions_similar(mutator, end - length, end))
            continue;
        cycle_length = length;
        if (draw_below(mutator, 2))
            break;
    }
    return cycle_length ? cycle_length : min_u32(gs_random_draw_log_uniform(&mutator->random, 4), end);
}

static bool is_suffix_rejected(const gs_mutator *mutator, uint32_t length) {
    for (uint32_t index = mutator->child.length - length; index < mutator->child.length; index++)
        if (!is_rejected(mutator, &mutator->child, index))
            return false;
    return true;
}

static void pump_cycle(gs_mutator *mutator) {
    /* A rejected input in a cycle probes for the iteration at which it becomes accepted. */
    if (draw_below(mutator, 2))
        remove_rejected_inputs(mutator, MAX_CYCLE_LENGTH);
    uint32_t length = choose_cycle_length(mutator);
    /* The target may count rejections, such as failed logins, so they are still pumped with probability
     * 1/4. */
    if (mutator->context.model_reader.model->header.state_count > 1 && draw_below(mutator, 4) &&
        is_suffix_rejected(mutator, length))
        return;
    uint32_t repeat_count = mutator->max_length > DEFAULT_MAX_LENGTH && draw_below(mutator, 4) == 0
                                ? draw_below(mutator, mutator->max_length)
                            : draw_below(mutator, 4)
                                ? 2 + draw_below(mutator, DEFAULT_REPEAT_RANGE)
                                : gs_random_draw_log_uniform(&mutator->random, MAX_REPEAT_COUNT_LOG2);
    /* Reserve space for a suffix that observes the effect of the repeats. */
    uint32_t end = min_u32(mutator->child.length + length * repeat_count,
                           mutator->max_length - (1U << GS_MAX_WALK_LENGTH_LOG2) / 2);
    gs_mutator_repeat_suffix(mutator, length, end);
}

static void append_walks_and_pumps(gs_mutator *mutator) {
    append_random_length_walk(mutator);
    while (mutator->child.length < mutator->max_length && draw_below(mutator, 2)) {
        pump_cycle(mutator);
        append_walk(mutator, MIN_PUMP_SUFFIX_LENGTH);
        append_random_length_walk(mutator);
    }
}

/* Appends symbol with a mutated payload. If symbol has no payload, an input that has one is used instead. */
static void append_mutated_message(gs_mutator *mutator, uint32_t symbol) {
    const gs_model_reader *reader = &mutator->context.model_reader;
    gs_record record = gs_mutation_context_get_record(&mutator->context, symbol);
    for (uint32_t input = draw_below(mutator, reader->codec.input_count); !record.data; input++)
        record = gs_shared_model_get_message(&reader->target_model, input % reader->codec.input_count);
    memcpy(mutator->message_buffer, record.data, record.size);
    record.data = mutator->message_buffer;
    record.size =
        (uint32_t)gs_mutate_message_bytes(reader, &mutator->random, mutator->havoc, mutator->message_buffer,
                                          record.size, sizeof mutator->message_buffer);
    bool saved_allow_terminal_inputs = mutator->allow_terminal_inputs;
    mutator->allow_terminal_inputs = true;
    append_symbol(mutator, gs_mutation_context_intern_record(&mutator->context, &record));
    mutator->allow_terminal_inputs = saved_allow_terminal_inputs;
}

/* Operators */

static void extend_access_sequence(gs_mutator *mutator) {
    gs_mutator_copy_access_sequence(mutator);
    append_walks_and_pumps(mutator);
}

static void extend_parent(gs_mutator *mutator) {
    gs_mutator_copy_parent_prefix(mutator, mutator->parent.length);
    append_walks_and_pumps(mutator);
}

static void replace_suffix(gs_mutator *mutator) {
    copy_random_prefix(mutator);
    append_walks_and_pumps(mutator);
}

static void insert_symbols(gs_mutator *mutator) {
    uint32_t index = copy_random_prefix(mutator);
    gs_mutator_raise_max_length(mutator, mutator->parent.length);
    append_walk(mutator, gs_random_draw_log_uniform(&mutator->random, 3));
    append_suffix(mutator, &mutator->parent, index + draw_below(mutator, 2));
}

/* Returns the first index in source, from start on, whose state is the child's current state; else start. */
static uint32_t find_matching_state_index(const gs_mutator *mutator, const gs_mutant *source,
                                          uint32_t start) {
    for (uint32_t index = start; index < source->length; index++)
        if (source->states[index] == get_current_state(mutator))
            return index;
    return start;
}

static void delete_symbols(gs_mutator *mutator) {
    uint32_t index =
        copy_random_prefix(mutator) + gs_random_draw_log_uniform(&mutator->random, GS_MAX_WALK_LENGTH_LOG2);
    gs_mutator_raise_max_length(mutator, mutator->parent.length);
    append_suffix(mutator, &mutator->parent,
                  draw_below(mutator, 2) ? find_matching_state_index(mutator, &mutator->parent, index)
                                         : index);
    if (draw_below(mutator, 2))
        remove_rejected_inputs(mutator, mutator->child.length);
    append_random_length_walk(mutator);
}

static void repeat_cycle(gs_mutator *mutator) {
    uint32_t index = copy_random_prefix(mutator);
    gs_mutator_raise_max_length(mutator, mutator->parent.length);
    pump_cycle(mutator);
    if (draw_below(mutator, 2))
        append_suffix(mutator, &mutator->parent, find_matching_state_index(mutator, &mutator->parent, index));
    append_walk(mutator, MIN_PUMP_SUFFIX_LENGTH);
    append_random_length_walk(mutator);
}

static void splice_parents(gs_mutator *mutator) {
    const gs_mutant *other = &mutator->parent;
    if (mutator->other_bytes.size) {
        gs_mutant_decode(&mutator->other, &mutator->context, mutator->other_bytes.data,
                         mutator->other_bytes.size);
        other = &mutator->other;
    }
    if (draw_below(mutator, 4) == 0)
        gs_mutator_copy_access_sequence(mutator);
    else
        copy_random_prefix(mutator);
    append_suffix(mutator, other,
                  find_matching_state_index(mutator, other, draw_below(mutator, other->length / 2 + 1)));
    append_random_length_walk(mutator);
}

static void generate_message(gs_mutator *mutator) {
    gs_mutator_copy_access_sequence(mutator);
    append_mutated_message(mutator,
                           draw_below(mutator, mutator->context.model_reader.model->header.input_count));
    mutator->rejected_input_rate = 256;
    append_walk(mutator, gs_random_draw_log_uniform(&mutator->random, 4) - 1);
}

/* Prefers a transient message, because the fuzzer kept that earlier mutation as interesting. */
static void mutate_parent_message(gs_mutator *mutator) {
    const gs_mutant *parent = &mutator->parent;
    if (parent->length == 0) {
        generate_message(mutator);
        return;
    }
    uint32_t index = draw_below(mutator, parent->length);
    if (mutator->parent_transient_count && draw_below(mutator, 4))
        while (!(parent->symbols[index] & GS_MUTANT_TRANSIENT_FLAG))
            index = (index + 1) % parent->length;
    bool use_access_sequence = draw_below(mutator, 4) == 0;
    if (use_access_sequence)
        gs_mutator_copy_access_sequence(mutator);
    else
        gs_mutator_copy_parent_prefix(mutator, index);
    gs_mutator_raise_max_length(mutator, parent->length);
    if (use_access_sequence && draw_below(mutator, 2))
        append_symbol(mutator, parent->symbols[index]);
    else
        append_mutated_message(mutator, parent->symbols[index]);
    append_suffix(mutator, parent, index + 1);
}

typedef struct mutation_operator {
    const char *name;
    void (*apply)(gs_mutator *mutator);
    uint32_t weight;
} mutation_operator;

enum { SYMBOL_OPERATOR_WEIGHT_SUM = 16, BYTE_OPERATOR_WEIGHT_SUM = 16 };

/* The byte-level operators must be last. */
static const mutation_operator operators[] = {
    {"access", extend_access_sequence, 5}, {"extend", extend_parent, 2},
    {"branch", replace_suffix, 3},         {"insert", insert_symbols, 1},
    {"delete", delete_symbols, 1},         {"repeat", repeat_cycle, 2},
    {"splice", splice_parents, 2},         {"message", generate_message, 8},
    {"bytes", mutate_parent_message, 8},
};

static int64_t get_child_cost(const gs_mutator *mutator) {
    return (int64_t)mutator->child.length + EXECUTION_COST_STEPS;
}

const char *gs_mutator_apply_operator(gs_mutator *mutator) {
    static const uint32_t rejected_input_rates[] = {0, 8, 32, 256};
    mutator->rejected_input_rate =
        rejected_input_rates[draw_below(mutator, sizeof rejected_input_rates / sizeof *rejected_input_rates)];
    mutator->allow_terminal_inputs = draw_below(mutator, 16) == 0;
    mutator->max_length = draw_below(mutator, 32)   ? DEFAULT_MAX_LENGTH
                          : draw_below(mutator, 32) ? 8 * DEFAULT_MAX_LENGTH
                                                    : GS_MAX_MUTANT_LENGTH;
    if (mutator->loop_budget_steps > 0 && mutator->context.model_reader.model->header.state_count > 1) {
        gs_mutator_apply_loop_operator(mutator);
        mutator->loop_budget_steps -= get_child_cost(mutator);
        return "loop";
    }
    const mutation_operator *selected = operators;
    for (uint32_t random_value = draw_below(
             mutator, SYMBOL_OPERATOR_WEIGHT_SUM + (mutator->has_payloads ? BYTE_OPERATOR_WEIGHT_SUM : 0));
         random_value >= selected->weight;)
        random_value -= selected++->weight;
    selected->apply(mutator);
    if (mutator->loop_budget_steps <= 0)
        mutator->loop_budget_steps +=
            get_child_cost(mutator) * (mutator->has_payloads ? PAYLOAD_LOOP_PERCENT : LOOP_PERCENT) / 100;
    return selected->name;
}
