#include "oracle/conformance/suite_file.h"

#include "base/file.h"
#include "oracle/conformance/suite.h"

#include <jansson.h>
#include <math.h>

enum { MAX_FILE_BYTES = 1 << 30, MIN_LINE_BYTES = 32 };

/* Returns each name encoded as a JSON string. */
static GPtrArray *quote_names(const gs_names *names) {
    GPtrArray *quoted = g_ptr_array_new_with_free_func(free);
    for (gs_symbol symbol = 0; symbol < gs_names_get_count(names); symbol++) {
        json_auto_t *name = json_string(gs_names_get(names, symbol));
        g_ptr_array_add(quoted, json_dumps(name, JSON_ENCODE_ANY));
    }
    return quoted;
}

static void append_list(GString *text, const char *prefix, const GPtrArray *quoted, const gs_word *word) {
    g_string_append(text, prefix);
    for (size_t i = 0; i < word->count; i++)
        g_string_append(g_string_append(text, i ? ", " : ""), quoted->pdata[word->at[i]]);
}

static void append_tests(const gs_mealy *model, unsigned extra_state_count, GString *text) {
    g_autoptr(GPtrArray) input_names = quote_names(model->input_names);
    g_autoptr(GPtrArray) output_names = quote_names(model->output_names);
    gs_test_basis basis = {};
    gs_suite suite = {};
    gs_word inputs = {};
    gs_word outputs = {};
    gs_test_basis_build(&basis, model);
    for (uint32_t infix_length = 0; infix_length <= extra_state_count + 1; infix_length++) {
        for (size_t i = 0; i < basis.access_tree.bfs_order.count; i++) {
            gs_suite_start_pass(&suite, &basis, (gs_suite_pass){infix_length, GS_IDENTIFY_ADAPTIVE, false},
                                basis.access_tree.bfs_order.at[i]);
            while (text->len <= MAX_FILE_BYTES && gs_suite_next_test(&suite)) {
                gs_suite_get_test_word(&suite, &inputs);
                if (inputs.count == 0)
                    continue;
                gs_resize(outputs, inputs.count);
                gs_mealy_run_word(model, 0, inputs.at, inputs.count, outputs.at);
                append_list(text, "{\"inputs\": [", input_names, &inputs);
                append_list(text, "], \"outputs\": [", output_names, &outputs);
                g_string_append(text, "]}\n");
            }
        }
    }
    gs_word_free(&inputs);
    gs_word_free(&outputs);
    gs_suite_free(&suite);
    gs_test_basis_free(&basis);
}

bool gs_suite_save(const gs_mealy *model, unsigned extra_state_count, const char *path, gs_fault *fault) {
    g_autoptr(GString) text = g_string_new(nullptr);
    g_string_printf(text, "{\"format\": 1, \"states\": %u, \"extra_states\": %u}\n", model->state_count,
                    extra_state_count);
    double estimated_test_count =
        (double)model->edges.count * MAX(pow(model->input_count, extra_state_count), extra_state_count);
    bool is_within_limit = estimated_test_count * (double)MIN_LINE_BYTES <= (double)MAX_FILE_BYTES;
    if (is_within_limit)
        append_tests(model, extra_state_count, text);
    if (!is_within_limit || text->len > MAX_FILE_BYTES)
        return gs_fault_set(fault,
                            "the suite for %u extra states would take more than 1 GB\n  Choose a smaller "
                            "--horizon, or test without --suite.",
                            extra_state_count);
    return gs_file_write(path, text->str, text->len, fault);
}
