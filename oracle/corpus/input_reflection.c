#include "oracle/corpus/input_reflection.h"

enum {
    PROBE_COUNT = 5,        /* mutations per offset, which must all give different outputs */
    PROBED_END_BYTES = 128, /* probed at each end of a message: the ends delimit a reflection */
};

typedef enum mutation_kind { MUTATION_OVERWRITE, MUTATION_INSERT, MUTATION_KIND_COUNT } mutation_kind;

/* Preserves the character class at offset, so that names and numbers remain valid. Insertions also differ in
 * length. */
static GString *make_probe(const gs_message *message, mutation_kind mutation, size_t offset,
                           unsigned probe_index) {
    uint8_t adjacent_byte = message->size ? message->data[MIN(offset, message->size - 1)] : 0;
    if (!g_ascii_isalnum(adjacent_byte) && offset > 0)
        adjacent_byte = message->data[offset - 1];
    char byte = (char)((g_ascii_islower(adjacent_byte)   ? 'a'
                        : g_ascii_isupper(adjacent_byte) ? 'A'
                                                         : '1') +
                       (int)probe_index);
    GString *probe = g_string_new_len((const char *)message->data, (gssize)message->size);
    if (mutation == MUTATION_OVERWRITE)
        probe->str[offset] = byte;
    for (unsigned i = 0; mutation == MUTATION_INSERT && i <= probe_index; i++)
        g_string_insert_c(probe, (gssize)offset, byte);
    return probe;
}

/* Shrinks output_template to the prefix and suffix that text and other_text have in common. */
static void narrow_template(gs_output_template *output_template, const char *text, const char *other_text) {
    size_t length = strlen(text), other_length = strlen(other_text), prefix_length = 0, suffix_length = 0;
    while (prefix_length < output_template->prefix_length && text[prefix_length] &&
           text[prefix_length] == other_text[prefix_length])
        prefix_length++;
    while (suffix_length < MIN(output_template->suffix_length, MIN(length, other_length)) &&
           text[length - 1 - suffix_length] == other_text[other_length - 1 - suffix_length])
        suffix_length++;
    output_template->prefix_length = prefix_length;
    output_template->suffix_length = suffix_length;
}

static bool matches_template(gs_output_template output_template, const char *text, const char *other_text) {
    gs_output_template common_template = output_template;
    narrow_template(&common_template, text, other_text);
    return common_template.prefix_length == output_template.prefix_length &&
           common_template.suffix_length == output_template.suffix_length;
}

/* A number is reflected as a whole, even if the probes changed only its last digit. */
static void exclude_boundary_digits(gs_output_template *output_template, const char *text) {
    while (output_template->prefix_length && g_ascii_isdigit(text[output_template->prefix_length - 1]))
        output_template->prefix_length--;
    for (size_t length = strlen(text);
         output_template->suffix_length && g_ascii_isdigit(text[length - output_template->suffix_length]);)
        output_template->suffix_length--;
}

/* Fills outputs[0..PROBE_COUNT). Returns false as soon as two are equal. */
static bool probe_offset(gs_input_reflection *reflection, size_t context_index, size_t step_index,
                         mutation_kind mutation, size_t offset, gs_symbol *outputs) {
    for (unsigned probe_index = 0; probe_index < PROBE_COUNT; probe_index++) {
        g_autoptr(GString) bytes = make_probe(&reflection->message, mutation, offset, probe_index);
        gs_message probe = {reflection->message.declared_input, (uint8_t *)bytes->str, bytes->len};
        outputs[probe_index] =
            gs_test_contexts_query_output(reflection->contexts, context_index, &probe, step_index);
        for (unsigned earlier_index = 0; earlier_index < probe_index; earlier_index++)
            if (outputs[earlier_index] == outputs[probe_index])
                return false;
    }
    return true;
}

/* Returns the template common to all outputs except one outlier. One probe may happen to form another
 * command, or leave the message unchanged. */
static gs_output_template compute_common_template(const gs_names *names, const gs_symbol *outputs,
                                                  const char **sample) {
    gs_output_template best_template = {};
    for (unsigned outlier_index = 0; outlier_index < PROBE_COUNT; outlier_index++) {
        const char *reference_text = gs_names_get(names, outputs[outlier_index == 0]);
        gs_output_template common_template = {SIZE_MAX, SIZE_MAX, .has_reflection = true};
        for (unsigned i = 0; i < PROBE_COUNT; i++)
            if (i != outlier_index)
                narrow_template(&common_template, reference_text, gs_names_get(names, outputs[i]));
        if (!best_template.has_reflection || common_template.prefix_length + common_template.suffix_length >
                                                 best_template.prefix_length + best_template.suffix_length) {
            best_template = common_template;
            *sample = reference_text;
        }
    }
    exclude_boundary_digits(&best_template, *sample);
    return best_template;
}

/* A probe that invalidates a command may be reflected in an error message, which is unrelated to the
 * command's own output. So the probes are merged only if text matches their common template. */
static void merge_probe_outputs(gs_output_template *output_template, const gs_names *names, const char *text,
                                const gs_symbol *outputs) {
    const char *sample = "";
    gs_output_template common_template = compute_common_template(names, outputs, &sample);
    if (matches_template(common_template, sample, text))
        *output_template =
            (gs_output_template){MIN(output_template->prefix_length, common_template.prefix_length),
                                 MIN(output_template->suffix_length, common_template.suffix_length),
                                 output_template->probed_count, true};
}

/* Probes the next offset, alternating from both ends inward. Returns false if none is left. */
static bool probe_next_offset(gs_input_reflection *reflection, size_t context_index, size_t step_index,
                              const char *text, gs_output_template *output_template) {
    size_t size = reflection->message.size, end_distance = output_template->probed_count / 2;
    if (output_template->probed_count > size || end_distance == PROBED_END_BYTES)
        return false;
    size_t offset = output_template->probed_count++ % 2 ? size - end_distance : end_distance;
    for (mutation_kind mutation = offset < size ? MUTATION_OVERWRITE : MUTATION_INSERT;
         mutation < MUTATION_KIND_COUNT; mutation++) {
        gs_symbol outputs[PROBE_COUNT];
        if (probe_offset(reflection, context_index, step_index, mutation, offset, outputs))
            merge_probe_outputs(output_template, reflection->contexts->search->target->outputs, text,
                                outputs);
    }
    return true;
}

bool gs_input_reflection_matches_output(gs_input_reflection *reflection, size_t context_index,
                                        size_t step_index, gs_symbol other_output) {
    gs_symbol output =
        gs_test_contexts_run_messages(reflection->contexts, context_index, &reflection->message, 1)
            .at[step_index];
    if (output == other_output || output <= GS_HALTED || other_output <= GS_HALTED)
        return output == other_output;
    uint32_t template_index = gs_map_get(&reflection->template_indices, output);
    if (template_index == GS_ABSENT) {
        template_index = (uint32_t)reflection->templates.count;
        gs_map_put(&reflection->template_indices, output, template_index);
        gs_push(reflection->templates,
                (gs_output_template){.prefix_length = SIZE_MAX, .suffix_length = SIZE_MAX});
    }
    const gs_names *names = reflection->contexts->search->target->outputs;
    gs_output_template *output_template = &reflection->templates.at[template_index];
    while (
        !output_template->has_reflection ||
        !matches_template(*output_template, gs_names_get(names, output), gs_names_get(names, other_output)))
        if (!probe_next_offset(reflection, context_index, step_index, gs_names_get(names, output),
                               output_template))
            return false;
    return true;
}

void gs_input_reflection_free(gs_input_reflection *reflection) {
    gs_map_free(&reflection->template_indices);
    gs_release(reflection->templates);
}
