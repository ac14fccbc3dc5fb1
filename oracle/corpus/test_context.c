#include "oracle/corpus/test_context.h"

#include "base/hash.h"

enum {
    MAX_DEFAULT_CONTEXT_COUNT = 32,
    MAX_IDENTIFIER_COUNT = 8,          /* separating sequences for one state */
    DEFAULT_SUFFIX_LENGTH = 6,         /* symbols */
    MAX_CACHED_OUTPUT_COUNT = 1 << 20, /* exceeding it clears the cache */
};

static uint64_t hash_message(uint64_t hash, const gs_message *message) {
    hash = gs_hash_combine(hash, message->declared_input);
    return message->data ? gs_hash_bytes(hash, message->data, message->size) : hash;
}

/* A transient symbol is reused for other bytes, so it is hashed by its content. */
static uint64_t hash_word(uint64_t hash, const gs_alphabet *alphabet, const gs_word *word) {
    for (size_t i = 0; i < word->count; i++)
        hash = word->at[i] & GS_TRANSIENT_FLAG
                   ? hash_message(hash, gs_alphabet_get_message(alphabet, word->at[i]))
                   : gs_hash_combine(hash, word->at[i]);
    return gs_hash_combine(hash, word->count);
}

/* Pads the suffix with inputs that depend only on the prefix and variant, so that a context is unchanged when
 * the default contexts are rebuilt. Successive variants start with successive inputs. */
static void complete_context(const gs_test_contexts *contexts, gs_test_context *context, uint32_t variant) {
    const gs_alphabet *alphabet = contexts->search->target->alphabet;
    uint64_t hash = hash_word(0, alphabet, &context->prefix);
    gs_random random = {gs_hash_combine(hash, variant)};
    if (context->suffix.count == 0)
        gs_push(context->suffix,
                (gs_symbol)((hash % contexts->input_count + variant) % contexts->input_count));
    while (context->suffix.count < DEFAULT_SUFFIX_LENGTH)
        gs_push(context->suffix, gs_random_draw_below(&random, contexts->input_count));
    context->hash = hash_word(hash, alphabet, &context->suffix);
}

void gs_test_contexts_remove_from(gs_test_contexts *contexts, size_t first_index, size_t kept_index) {
    size_t remaining_count = first_index;
    for (size_t i = first_index; i < contexts->items.count; i++) {
        if (i == kept_index) {
            contexts->items.at[remaining_count++] = contexts->items.at[i];
        } else {
            gs_word_free(&contexts->items.at[i].prefix);
            gs_word_free(&contexts->items.at[i].suffix);
        }
    }
    contexts->items.count = remaining_count;
}

static void rebuild_default_contexts(gs_test_contexts *contexts) {
    const gs_hypothesis_view *view = &contexts->search->view;
    gs_test_contexts_remove_from(contexts, 0, SIZE_MAX);
    gs_splitting_tree_build(&contexts->splitting_tree, view->machine, &view->access);
    size_t reachable_count = view->access.bfs_order.count,
           state_count = MIN(reachable_count, MAX_DEFAULT_CONTEXT_COUNT);
    for (size_t i = 0; i < state_count; i++) {
        gs_state state = view->access.bfs_order.at[i * reachable_count / state_count];
        if (gs_mealy_is_halted(view->machine, state))
            continue;
        for (uint32_t variant = 0;
             variant < MIN(MAX_DEFAULT_CONTEXT_COUNT / state_count, contexts->input_count); variant++) {
            gs_test_context context = {};
            gs_access_tree_append_sequence(&view->access, state, &context.prefix);
            complete_context(contexts, &context, variant);
            gs_push(contexts->items, context);
        }
    }
    contexts->default_count = contexts->items.count;
}

void gs_test_contexts_set_origin(gs_test_contexts *contexts, const gs_word *word, size_t position) {
    const gs_search *search = contexts->search;
    if (contexts->view_generation != search->view.generation ||
        contexts->input_count != gs_target_inputs(search->target)) {
        contexts->view_generation = search->view.generation;
        contexts->input_count = gs_target_inputs(search->target);
        rebuild_default_contexts(contexts);
    }
    gs_test_contexts_remove_from(contexts, contexts->default_count, SIZE_MAX);
    gs_push(contexts->items, (gs_test_context){});
    gs_test_context *origin_context = &gs_last(contexts->items);
    gs_word_assign(&origin_context->prefix, word->at, position);
    gs_word_assign(&origin_context->suffix, word->at + position + 1,
                   MIN(word->count - position - 1, GS_MAX_CONTEXT_SUFFIX_LENGTH));
    complete_context(contexts, origin_context, 0);
    contexts->has_timed_out = false;
}

/* Returns the state of machine after prefix and input, or GS_ABSENT if machine lacks one of these inputs. */
static gs_state get_successor_state(const gs_mealy *machine, const gs_word *prefix, gs_symbol input) {
    gs_symbol max_input = input;
    for (size_t i = 0; i < prefix->count; i++)
        max_input = MAX(max_input, prefix->at[i]);
    if (max_input >= machine->input_count)
        return GS_ABSENT;
    return gs_mealy_get_edge(machine, gs_mealy_run_word(machine, 0, prefix->at, prefix->count, nullptr),
                             input)
        .to;
}

void gs_test_contexts_add_identifiers(gs_test_contexts *contexts, gs_symbol input) {
    const gs_splitting_tree *tree = &contexts->splitting_tree;
    const gs_alphabet *alphabet = contexts->search->target->alphabet;
    uint64_t previous_hash = 0;
    for (size_t i = 0; i <= contexts->default_count; i++) {
        const gs_word prefix = contexts->items.at[i].prefix;
        uint64_t hash = hash_word(0, alphabet, &prefix);
        gs_state state = i && hash == previous_hash
                             ? GS_ABSENT
                             : get_successor_state(contexts->search->view.machine, &prefix, input);
        previous_hash = hash;
        uint32_t node = state == GS_ABSENT ? GS_ABSENT : tree->nodes.at[tree->leaves.at[state]].parent;
        for (int identifier_count = 0; node != GS_ABSENT && identifier_count < MAX_IDENTIFIER_COUNT;
             node = tree->nodes.at[node].parent, identifier_count++) {
            gs_test_context context = {};
            gs_word_assign(&context.prefix, prefix.at, prefix.count);
            gs_splitting_tree_append_sequence(tree, node, &context.suffix);
            context.suffix.count = MIN(context.suffix.count, GS_MAX_CONTEXT_SUFFIX_LENGTH);
            context.hash = hash_word(hash, alphabet, &context.suffix);
            gs_push(contexts->items, context);
        }
    }
}

static void clear_cache(gs_test_contexts *contexts) {
    gs_map_free(&contexts->cache_offsets);
    contexts->cached_outputs.count = 0;
}

static void execute_context(gs_test_contexts *contexts, const gs_test_context *context,
                            const gs_message *messages, size_t message_count, gs_test_outcome *outcome) {
    gs_symbol *outputs = outcome->at;
    gs_target *target = contexts->search->target;
    gs_target_reset(target);
    gs_reserve(contexts->prefix_outputs, context->prefix.count);
    gs_target_run_inputs(target, context->prefix.at, context->prefix.count, contexts->prefix_outputs.at);
    size_t transient_count = target->alphabet->transients.count;
    for (size_t i = 0; i < message_count; i++) {
        gs_symbol input = gs_alphabet_intern_message(target->alphabet, messages[i].declared_input,
                                                     messages[i].data, messages[i].size);
        outputs[i] = gs_target_step(target, input);
        contexts->has_timed_out |= (input & GS_TRANSIENT_FLAG) && gs_is_timeout(target->last_step.status);
    }
    gs_target_run_inputs(target, context->suffix.at, outcome->count - message_count, outputs + message_count);
    /* The next reset discards the word that contains these transient symbols, before anything can read it. */
    gs_alphabet_truncate_transients(target->alphabet, transient_count);
    contexts->search->test_count++;
}

static gs_test_outcome get_cached_outcome(gs_test_contexts *contexts, const gs_test_context *context,
                                          const gs_message *messages, size_t message_count,
                                          size_t step_count) {
    gs_test_outcome outcome = {.count = (uint32_t)step_count};
    uint64_t key = gs_hash_combine(context->hash, step_count);
    for (size_t i = 0; i < message_count; i++)
        key = hash_message(key, &messages[i]);
    uint32_t offset = gs_map_get(&contexts->cache_offsets, key);
    if (offset != GS_ABSENT) {
        memcpy(outcome.at, contexts->cached_outputs.at + offset, outcome.count * sizeof *outcome.at);
        return outcome;
    }
    if (!gs_test_contexts_is_aborted(contexts))
        execute_context(contexts, context, messages, message_count, &outcome);
    if (contexts->cached_outputs.count > MAX_CACHED_OUTPUT_COUNT ||
        gs_target_is_stopped(contexts->search->target))
        clear_cache(contexts);
    if (!gs_test_contexts_is_aborted(contexts)) {
        gs_map_put(&contexts->cache_offsets, key, (uint32_t)contexts->cached_outputs.count);
        gs_word_append(&contexts->cached_outputs, outcome.at, outcome.count);
    }
    return outcome;
}

gs_test_outcome gs_test_contexts_run_messages(gs_test_contexts *contexts, size_t context_index,
                                              const gs_message *messages, size_t message_count) {
    const gs_test_context *context = &contexts->items.at[context_index];
    return get_cached_outcome(contexts, context, messages, message_count,
                              message_count + context->suffix.count);
}

gs_symbol gs_test_contexts_query_output(gs_test_contexts *contexts, size_t context_index,
                                        const gs_message *message, size_t step_index) {
    return get_cached_outcome(contexts, &contexts->items.at[context_index], message, 1, step_index + 1)
        .at[step_index];
}

void gs_test_contexts_free(gs_test_contexts *contexts) {
    gs_test_contexts_remove_from(contexts, 0, SIZE_MAX);
    gs_splitting_tree_free(&contexts->splitting_tree);
    gs_release(contexts->items);
    gs_map_free(&contexts->cache_offsets);
    gs_word_free(&contexts->cached_outputs);
    gs_word_free(&contexts->prefix_outputs);
}
