#include "corpus_tools/trace_details.h"

#include "base/text.h"
#include "base/typography.h"

enum { MAX_EXCERPT_BYTES = 60 };

void gs_trace_details_clear(gs_trace_details *details) {
    while (details->logged_outputs.count)
        g_free(gs_pop(details->logged_outputs).text);
    gs_release(details->logged_outputs);
    g_free(details->first_unknown);
    *details = (gs_trace_details){};
}

static char *format_excerpt(const char *bytes, size_t size) {
    g_autofree char *text = gs_text_escape_bytes(bytes, MIN(size, MAX_EXCERPT_BYTES));
    g_autofree char *line = gs_text_make_printable(text);
    return g_strconcat("\"", line, size > MAX_EXCERPT_BYTES ? "...\"" : "\"", nullptr);
}

void gs_trace_details_add_unknown(gs_trace_details *details, const char *token, size_t size,
                                  const char *position_unit, size_t position) {
    details->unknown_bytes += size;
    if (details->unknown_count++)
        return;
    g_autofree char *excerpt = format_excerpt(token, size);
    details->first_unknown = g_strdup_printf("%s %zu: %s", position_unit, position, excerpt);
}

bool gs_trace_check_format(const gs_trace_details *details, const char *path, gs_fault *fault) {
    if (!details->is_abbadingo)
        return true;
    g_autofree char *file = gs_text_make_printable(path);
    return gs_fault_set(
        fault,
        "%s is an Abbadingo file: a header, and then a label, a length and a word on each line\n"
        "  A corpus has one word in each file. To split it into the directory words/:\n"
        "  mkdir words && awk 'NR > 1 { f = \"words/\" NR; $1 = $2 = \"\"; print > f; close(f) "
        "}' FILE",
        file);
}

/* A logged output may be quoted, and may be followed by a separator and a comment. */
static bool is_same_output(const char *logged, const char *output_name) {
    if (strcmp(logged, output_name) == 0)
        return true;
    g_autofree char *line = gs_text_make_printable(output_name);
    g_autoptr(GString) normalized = gs_normalize_typography(line, strlen(line));
    const char *expected = g_strstrip(normalized->str);
    for (size_t quote_size = 0; quote_size <= (*logged == '"' || *logged == '\''); quote_size++) {
        if (!g_str_has_prefix(logged + quote_size, expected))
            continue;
        const char *rest = logged + quote_size + strlen(expected);
        if (quote_size && *rest++ != *logged)
            continue;
        size_t separator_size = strspn(rest, ",; \t");
        if (!rest[separator_size] || (separator_size && rest[separator_size] == '#'))
            return true;
    }
    return false;
}

gs_output_mismatch gs_trace_find_mismatch(const gs_trace_details *details, const gs_word *outputs,
                                          const gs_names *output_names) {
    for (size_t i = 0; i < details->logged_outputs.count; i++) {
        const gs_logged_output *logged = &details->logged_outputs.at[i];
        gs_symbol observed = logged->step < outputs->count ? outputs->at[logged->step] : GS_HALTED;
        if (!is_same_output(logged->text, gs_names_get(output_names, observed)) &&
            !(observed == GS_NONE && is_same_output(logged->text, "")))
            return (gs_output_mismatch){logged, observed};
    }
    return (gs_output_mismatch){};
}

bool gs_trace_check_outputs(const gs_trace_details *details, const char *path, const gs_word *outputs,
                            const gs_names *output_names, gs_fault *fault) {
    gs_output_mismatch mismatch = gs_trace_find_mismatch(details, outputs, output_names);
    if (!mismatch.logged)
        return true;
    const char *observed_name = gs_names_get(output_names, mismatch.observed);
    g_autofree char *file = gs_text_make_printable(path);
    g_autofree char *logged = format_excerpt(mismatch.logged->text, strlen(mismatch.logged->text));
    g_autofree char *observed = format_excerpt(observed_name, strlen(observed_name));
    return gs_fault_set(fault,
                        "%s has the output %s at step %zu, where the target gives %s\n"
                        "  Correct or remove that output. `greystate replay` lists the traces that disagree.",
                        file, logged, mismatch.logged->step + 1, observed);
}
