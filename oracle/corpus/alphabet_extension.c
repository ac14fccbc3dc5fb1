#include "oracle/corpus/alphabet_extension.h"

#include "oracle/corpus/input_reflection.h"

enum {
    MAX_MESSAGES_PER_WORD = 128, /* each costs executions of its prefix */
    MAX_EDIT_COUNT = 2048,
};

/* Returns the index of the first context, from first_index on, in which other_message and reflection->message
 * have different outcomes, or the context count. Detecting reflection costs many executions, so it is done
 * only if ignores_reflection is set. */
static size_t find_difference(gs_input_reflection *reflection, const gs_message *other_message,
                              bool ignores_reflection, size_t first_index) {
    gs_test_contexts *contexts = reflection->contexts;
    for (size_t context_index = first_index; context_index < contexts->items.count; context_index++) {
        gs_test_outcome outcome =
            gs_test_contexts_run_messages(contexts, context_index, &reflection->message, 1);
        gs_test_outcome other_outcome =
            gs_test_contexts_run_messages(contexts, context_index, other_message, 1);
        for (size_t step = 0; step < outcome.count; step++)
            if (outcome.at[step] != other_outcome.at[step] &&
                !(ignores_reflection && gs_input_reflection_matches_output(reflection, context_index, step,
                                                                           other_outcome.at[step])))
                return context_index;
    }
    return contexts->items.count;
}

/* An input that matches in the common contexts must also lead to the same states. A context that
 * distinguishes the states is retained, so that minimization preserves the difference. */
static bool is_equivalent_to_input(gs_input_reflection *reflection, gs_symbol input,
                                   bool ignores_reflection) {
    gs_test_contexts *contexts = reflection->contexts;
    const gs_message *known_message = gs_alphabet_get_message(contexts->search->target->alphabet, input);
    size_t common_count = contexts->items.count;
    if (find_difference(reflection, known_message, ignores_reflection, 0) < common_count)
        return false;
    gs_test_contexts_add_identifiers(contexts, input);
    gs_test_contexts_remove_from(
        contexts, common_count, find_difference(reflection, known_message, ignores_reflection, common_count));
    return contexts->items.count == common_count;
}

/* Returns an alphabet input that is equivalent to the message, or GS_ABSENT. The most likely one is tested
 * first: the message's declared input or, if ignores_reflection is set, last_equivalent_input, which
 * typically represents all unknown commands. */
static gs_symbol find_equivalent_input(gs_input_reflection *reflection, bool ignores_reflection) {
    gs_test_contexts *contexts = reflection->contexts;
    const gs_target *target = contexts->search->target;
    uint32_t input_count = gs_target_inputs(target), first_input = ignores_reflection
                                                                       ? contexts->last_equivalent_input
                                                                       : reflection->message.declared_input;
    for (uint32_t i = 0; i < input_count; i++) {
        gs_symbol input = (first_input + i) % input_count;
        if (is_equivalent_to_input(reflection, input, ignores_reflection)) {
            contexts->last_equivalent_input = ignores_reflection ? input : contexts->last_equivalent_input;
            return input;
        }
    }
    return GS_ABSENT;
}

/* Returns true if message has no output and no effect on the suffix in any context. */
static bool is_no_op(gs_test_contexts *contexts, const gs_message *message) {
    for (size_t context_index = 0; context_index < contexts->items.count; context_index++) {
        gs_test_outcome with_message = gs_test_contexts_run_messages(contexts, context_index, message, 1),
                        without_message = gs_test_contexts_run_messages(contexts, context_index, nullptr, 0);
        if (with_message.at[0] > GS_HALTED || memcmp(with_message.at + 1, without_message.at,
                                                     without_message.count * sizeof *with_message.at) != 0)
            return false;
    }
    return true;
}

/* Returns true if whole_outcome equals split_outcome with its first two steps merged into one. */
static bool is_concatenated_outcome(const gs_names *names, const gs_test_outcome *whole_outcome,
                                    const gs_test_outcome *split_outcome) {
    if (memcmp(whole_outcome->at + 1, split_outcome->at + 2,
               (whole_outcome->count - 1) * sizeof *whole_outcome->at) != 0)
        return false;
    gs_symbol whole_output = whole_outcome->at[0], first_output = split_outcome->at[0],
              second_output = split_outcome->at[1];
    if (second_output <= GS_HALTED)
        return whole_output == first_output;
    if (whole_output == second_output && (first_output == GS_NONE || split_outcome->at[2] == GS_HALTED))
        return true;
    if (!g_str_has_prefix(gs_names_get(names, whole_output), gs_names_get(names, first_output)))
        return false;
    const char *remainder = gs_names_get(names, whole_output) + strlen(gs_names_get(names, first_output));
    return strcmp(remainder, gs_names_get(names, second_output)) == 0 ||
           (*remainder == '+' && strcmp(remainder + 1, gs_names_get(names, second_output)) == 0);
}

static bool is_valid_split(gs_test_contexts *contexts, size_t context_index, const gs_message *message,
                           const gs_message *parts) {
    gs_test_outcome whole_outcome = gs_test_contexts_run_messages(contexts, context_index, message, 1);
    gs_test_outcome split_outcome = gs_test_contexts_run_messages(contexts, context_index, parts, 2);
    return is_concatenated_outcome(contexts->search->target->outputs, &whole_outcome, &split_outcome);
}

static bool has_known_bytes(const gs_alphabet *alphabet, const gs_message *message) {
    for (size_t i = 0; i < alphabet->messages.count; i++) {
        const gs_message *known_message = &alphabet->messages.at[i];
        if (known_message->data && known_message->size == message->size &&
            !memcmp(known_message->data, message->data, known_message->size))
            return true;
    }
    return false;
}

/* Returns the index of the context in which the output of message most likely consists of several
 * responses. */
static size_t select_split_context(gs_test_contexts *contexts, const gs_message *message) {
    size_t best_index = 0, best_score = 0;
    for (size_t context_index = 0; context_index < contexts->items.count; context_index++) {
        gs_symbol output = gs_test_contexts_run_messages(contexts, context_index, message, 1).at[0];
        size_t score = 0;
        for (const char *cursor = gs_target_output_name(contexts->search->target, output); *cursor; cursor++)
            score += *cursor == '+' ? 1 << 16 : output > GS_HALTED;
        if (score > best_score) {
            best_index = context_index;
            best_score = score;
        }
    }
    return best_index;
}

/* Finds two parts that, sent in sequence, are equivalent to message. Two responses whose concatenation
 * matches are sufficient evidence. A server that buffers its input accepts a split at any offset, so
 * otherwise the first part must be a complete message, and the split must be valid in every context. */
static bool split_message(gs_test_contexts *contexts, const gs_message *message, gs_message *parts) {
    size_t split_context = select_split_context(contexts, message);
    for (size_t split_offset = 1; split_offset < message->size && !gs_test_contexts_is_aborted(contexts);
         split_offset++) {
        parts[0] = (gs_message){message->declared_input, message->data, split_offset};
        parts[1] =
            (gs_message){message->declared_input, message->data + split_offset, message->size - split_offset};
        if (!is_valid_split(contexts, split_context, message, parts))
            continue;
        gs_test_outcome split_outcome = gs_test_contexts_run_messages(contexts, split_context, parts, 2);
        if (split_outcome.at[0] > GS_HALTED && split_outcome.at[1] > GS_HALTED &&
            split_outcome.at[2] != GS_HALTED)
            return true;
        bool is_valid =
            split_outcome.at[0] > GS_HALTED || has_known_bytes(contexts->search->target->alphabet, &parts[0]);
        for (size_t context_index = 0; is_valid && context_index < contexts->items.count; context_index++)
            is_valid = is_valid_split(contexts, context_index, message, parts);
        if (is_valid)
            return true;
    }
    return false;
}

static gs_message make_message_with_bytes(const gs_message *message, const GString *bytes) {
    return (gs_message){message->declared_input, (uint8_t *)bytes->str, bytes->len};
}

/* Replaces bytes[start..start + byte_count) with replacement, if that preserves the message's behavior. */
static bool try_edit(gs_input_reflection *original, GString *bytes, size_t start, size_t byte_count,
                     const char *replacement) {
    g_autoptr(GString) edited = g_string_new_len(bytes->str, (gssize)bytes->len);
    g_string_insert(g_string_erase(edited, (gssize)start, (gssize)byte_count), (gssize)start, replacement);
    gs_message message = make_message_with_bytes(&original->message, edited);
    if (find_difference(original, &message, true, 0) < original->contexts->items.count ||
        gs_test_contexts_is_aborted(original->contexts))
        return false;
    g_string_append_len(g_string_truncate(bytes, 0), edited->str, (gssize)edited->len);
    return true;
}

/* Deletes blocks of decreasing size, then replaces non-alphanumeric bytes where possible. At least one byte
 * remains, because an empty message would not reach a server. */
static GString *minimize_message(gs_input_reflection *original) {
    GString *bytes = g_string_new_len((const char *)original->message.data, (gssize)original->message.size);
    unsigned edit_count = 0;
    for (size_t previous_length = SIZE_MAX; bytes->len < previous_length;) {
        previous_length = bytes->len;
        for (size_t block_size = bytes->len / 2; block_size > 0;
             block_size = block_size > 4 ? block_size / 2 : block_size - 1)
            for (size_t offset = 0; offset + block_size <= bytes->len && block_size < bytes->len &&
                                    edit_count++ < MAX_EDIT_COUNT;)
                if (!try_edit(original, bytes, offset, block_size, ""))
                    offset += block_size > 4 ? block_size : 1;
    }
    for (size_t offset = 0; offset < bytes->len && edit_count++ < MAX_EDIT_COUNT; offset++)
        if (!g_ascii_isalnum(bytes->str[offset]))
            try_edit(original, bytes, offset, 1, "x");
    return bytes;
}

static gs_symbol intern_message(gs_alphabet *alphabet, const gs_message *message) {
    return gs_alphabet_intern_message(alphabet, message->declared_input, message->data, message->size);
}

/* Adds the minimized message to the alphabet, unless it is equivalent to an existing input. */
static gs_symbol extend_alphabet(gs_input_reflection *original) {
    gs_test_contexts *contexts = original->contexts;
    gs_alphabet *alphabet = contexts->search->target->alphabet;
    g_autoptr(GString) bytes = minimize_message(original);
    gs_input_reflection minimized = {.contexts = contexts,
                                     .message = make_message_with_bytes(&original->message, bytes)};
    gs_symbol input = find_equivalent_input(&minimized, true);
    gs_input_reflection_free(&minimized);
    if (input == GS_ABSENT && !gs_test_contexts_is_aborted(contexts))
        input = gs_alphabet_add_extension(alphabet, intern_message(alphabet, &minimized.message));
    return input;
}

static void replace_symbol(gs_word *word, size_t position, const gs_symbol *inputs, size_t input_count) {
    gs_reserve(*word, word->count + input_count);
    memmove(word->at + position + input_count, word->at + position + 1,
            (word->count - position - 1) * sizeof *word->at);
    memcpy(word->at + position, inputs, input_count * sizeof *inputs);
    word->count = word->count + input_count - 1;
}

/* Stores the message's replacement in inputs, and returns its length: 1 for an alphabet input or GS_ABSENT, 0
 * for a no-op, or 2 for two shorter messages. Splitting precedes reflection detection, because a command may
 * lie between two reflected messages. */
static size_t classify_message(gs_input_reflection *reflection, gs_symbol *inputs) {
    gs_alphabet *alphabet = reflection->contexts->search->target->alphabet;
    inputs[0] = find_equivalent_input(reflection, false);
    if (inputs[0] != GS_ABSENT)
        return 1;
    if (is_no_op(reflection->contexts, &reflection->message))
        return 0;
    gs_message parts[2];
    if (split_message(reflection->contexts, &reflection->message, parts)) {
        inputs[0] = intern_message(alphabet, &parts[0]);
        inputs[1] = intern_message(alphabet, &parts[1]);
        return 2;
    }
    inputs[0] = find_equivalent_input(reflection, true);
    if (inputs[0] == GS_ABSENT &&
        alphabet->messages.count - alphabet->declared_count < GS_MAX_EXTENSION_INPUT_COUNT)
        inputs[0] = extend_alphabet(reflection);
    return 1;
}

/* Replaces the transient symbol at position. Returns false if it has no replacement. */
static bool resolve_symbol(gs_test_contexts *contexts, gs_word *word, size_t position) {
    const gs_alphabet *alphabet = contexts->search->target->alphabet;
    gs_input_reflection reflection = {.contexts = contexts,
                                      .message = *gs_alphabet_get_message(alphabet, word->at[position])};
    if (reflection.message.size > GS_MAX_EXTENSION_MESSAGE_BYTES)
        return false;
    gs_test_contexts_set_origin(contexts, word, position);
    gs_symbol inputs[2];
    size_t input_count = classify_message(&reflection, inputs);
    gs_input_reflection_free(&reflection);
    replace_symbol(word, position, inputs, input_count);
    return (input_count == 0 || inputs[0] != GS_ABSENT) && !gs_test_contexts_is_aborted(contexts);
}

void gs_resolve_transient_symbols(gs_test_contexts *contexts, gs_word *word) {
    unsigned examined_count = 0;
    for (size_t position = 0; position < word->count;) {
        if (!(word->at[position] & GS_TRANSIENT_FLAG))
            position++;
        else if (examined_count++ == MAX_MESSAGES_PER_WORD || !resolve_symbol(contexts, word, position))
            word->count = position;
    }
}
