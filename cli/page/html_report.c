#include "cli/page/html_report.h"

#include "base/file.h"
#include "cli/ltl_options.h"
#include "cli/page/html_graph.h"
#include "cli/verdict_text.h"

/* clang-format off */
static const unsigned char page_markup[] = {
#embed "report.html" suffix(,)
    0};
static const unsigned char page_style[] = {
#embed "report.css" suffix(,)
    0};
static const unsigned char page_script[] = {
#embed "elements.js" suffix(,)
#embed "graph.js" suffix(,)
#embed "charts.js" suffix(,)
#embed "report.js" suffix(,)
    0};
/* clang-format on */

/* The Content Security Policy allows only the script with this hash, in case a target's output is ever parsed
 * as markup. */
static char *compute_script_digest(void) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_update(checksum, page_script, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* Escapes '<', the only special character in a <script> element. In JSON it occurs only in strings. */
static int append_escaped_json(const char *chunk, size_t size, void *text) {
    for (size_t i = 0; i < size; i++)
        if (chunk[i] == '<')
            g_string_append(text, "\\u003c");
        else
            g_string_append_c((GString *)text, chunk[i]);
    return 0;
}

static json_t *list_result_labels(const json_t *report) {
    const json_t *properties = json_object_get(report, "properties");
    json_t *labels = json_array();
    for (size_t i = 0; i < json_array_size(properties); i++)
        json_array_append_new(labels, json_string(gs_cli_describe_ltl_result(json_array_get(properties, i))));
    return labels;
}

/* Replaces each {{name}} of the template in one pass, so that substituted text is never expanded. */
static GString *expand_template(const char *const (*substitutions)[2], size_t substitution_count) {
    GString *page = g_string_new(nullptr);
    for (const char *cursor = (const char *)page_markup; *cursor;) {
        size_t i = 0;
        while (i < substitution_count &&
               strncmp(cursor, substitutions[i][0], strlen(substitutions[i][0])) != 0)
            i++;
        g_string_append_len(page, i < substitution_count ? substitutions[i][1] : cursor,
                            i < substitution_count ? -1 : 1);
        cursor += i < substitution_count ? strlen(substitutions[i][0]) : 1;
    }
    return page;
}

bool gs_html_report_write(const char *run_directory, const json_t *report, const gs_mealy *model,
                          gs_fault *fault) {
    g_autoptr(GString) graph_markup = g_string_new(nullptr);
    g_autoptr(GString) escaped_json = g_string_new(nullptr);
    json_auto_t *page_data =
        json_pack("{sO so so}", "report", report, "graph", gs_html_render_graph(report, model, graph_markup),
                  "answers", list_result_labels(report));
    json_dump_callback(page_data, append_escaped_json, escaped_json, JSON_COMPACT | JSON_REAL_PRECISION(6));
    g_autofree char *verdict_text = gs_describe_verdict(report);
    g_autofree char *escaped_verdict = g_markup_escape_text(verdict_text, -1);
    g_autofree char *digest = compute_script_digest();
    const char *const substitutions[][2] = {
        {"{{style}}", (const char *)page_style},
        {"{{script}}", (const char *)page_script},
        {"{{digest}}", digest},
        {"{{verdict}}", escaped_verdict},
        {"{{graph}}", graph_markup->str},
        {"{{data}}", escaped_json->str},
        {"{{version}}", GS_VERSION},
        {"{{ending}}", gs_describe_stop_reason(report)},
    };
    g_autoptr(GString) page = expand_template(substitutions, G_N_ELEMENTS(substitutions));
    g_autofree char *path = g_build_filename(run_directory, "report.html", nullptr);
    return gs_file_write_unsynced(path, page->str, page->len, fault);
}
