#include "cli/terminal/frame.h"

#include "cli/terminal/format.h"

#define PLAIN ""
#define BOLD "1"
#define FAINT "2"
#define RED "1;31"
#define GREEN "32"
#define YELLOW "33"
#define CYAN "36"

enum { CHART_COLUMNS = 40, MAX_LISTED_FINDINGS = 10 };

typedef struct frame_builder {
    const gs_frame_style *style;
    GPtrArray *lines;
    GPtrArray *owned_strings; /* freed with the frame */
    GString *line;
    unsigned column;
} frame_builder;

static const char *register_string(frame_builder *builder, char *string) {
    g_ptr_array_add(builder->owned_strings, string);
    return string;
}

/* Appends text, truncated at the line's width. The last column stays empty, since writing there makes some
 * terminals wrap. */
static G_GNUC_PRINTF(3, 4) void append_text(frame_builder *builder, const char *sgr_code, const char *format,
                                            ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *end = text;
    for (; *end; end = g_utf8_next_char(end)) {
        builder->column += g_unichar_iswide(g_utf8_get_char(end)) ? 2 : 1;
        if (builder->column >= builder->style->column_count)
            break;
    }
    if (*sgr_code && builder->style->use_color)
        g_string_append_printf(builder->line, "\033[%sm%.*s\033[m", sgr_code, (int)(end - text), text);
    else
        g_string_append_len(builder->line, text, end - text);
}

static void end_line(frame_builder *builder) {
    if (builder->lines->len + 1 < builder->style->row_count)
        g_ptr_array_add(builder->lines, g_strdup(builder->line->str));
    g_string_truncate(builder->line, 0);
    builder->column = 0;
}

static const char *format_count_field(frame_builder *builder, const json_t *object, const char *key) {
    return register_string(builder, gs_format_count(gs_json_get_number(object, key)));
}

static const char *format_abbreviated_field(frame_builder *builder, const json_t *object, const char *key) {
    return register_string(builder, gs_format_abbreviated_count(gs_json_get_number(object, key)));
}

static const char *format_duration_field(frame_builder *builder, const json_t *object, const char *key) {
    return register_string(builder, gs_format_duration(gs_json_get_number(object, key)));
}

static const char *format_string_field(frame_builder *builder, const json_t *object, const char *key) {
    return register_string(builder, gs_format_string_field(object, key));
}

/* Plots the field `key` of the report's timeline, from the start of the run to the current time. */
static void append_sparkline(frame_builder *builder, const char *sgr_code, const json_t *report,
                             const char *key) {
    static const char *const unicode_levels[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    static const char *const ascii_levels[] = {" ", "_", ".", ":", "-", "=", "+", "#"};
    const json_t *timeline = json_object_get(report, "timeline");
    double values[CHART_COLUMNS], value = 0, max_value = 1,
                                  elapsed_seconds = gs_json_get_number(report, "seconds");
    for (size_t column = 0, point_index = 0; column < CHART_COLUMNS; column++) {
        double column_end_seconds = elapsed_seconds * (double)(column + 1) / (double)CHART_COLUMNS;
        for (const json_t *point = nullptr; (point = json_array_get(timeline, point_index)) &&
                                            gs_json_get_number(point, "seconds") <= column_end_seconds;
             point_index++)
            value = gs_json_get_number(point, key);
        values[column] = value;
        max_value = MAX(max_value, value);
    }
    g_autoptr(GString) sparkline = g_string_new(nullptr);
    for (size_t column = 0; column < CHART_COLUMNS; column++) {
        int height = values[column] > 0 ? 1 + (int)(6 * values[column] / max_value) : 0;
        g_string_append(sparkline, (builder->style->use_unicode ? unicode_levels : ascii_levels)[height]);
    }
    append_text(builder, sgr_code, "%s", sparkline->str);
}

static void append_metric(frame_builder *builder, const char *name, const char *sgr_code,
                          const char *value_text) {
    append_text(builder, FAINT, "  %-10s", name);
    append_text(builder, sgr_code, "%11s   ", value_text);
}

static void render_metrics(frame_builder *builder, const json_t *report, double steps_per_second) {
    size_t finding_count = json_array_size(json_object_get(report, "findings"));
    append_metric(builder, "states", BOLD, format_count_field(builder, report, "states"));
    append_sparkline(builder, CYAN, report, "states");
    end_line(builder);
    append_metric(builder, "findings", finding_count ? RED : BOLD,
                  register_string(builder, gs_format_count((double)finding_count)));
    append_sparkline(builder, RED, report, "findings");
    end_line(builder);
    if (gs_json_get_number(report, "paths") > 0) {
        append_metric(builder, "code paths", PLAIN, format_count_field(builder, report, "paths"));
        append_sparkline(builder, GREEN, report, "paths");
        end_line(builder);
    }
    append_metric(builder, "steps/s", PLAIN,
                  register_string(builder, gs_format_abbreviated_count(steps_per_second)));
    append_text(
        builder, PLAIN, "%s steps, %s resets, %s inputs", format_abbreviated_field(builder, report, "steps"),
        format_abbreviated_field(builder, report, "resets"), format_count_field(builder, report, "inputs"));
    end_line(builder);
    append_metric(builder, "progress", PLAIN, format_duration_field(builder, report, "quiet_seconds"));
    append_text(builder, PLAIN, "ago");
    end_line(builder);
    const json_t *fuzzer = json_object_get(report, "fuzzer");
    if (fuzzer) {
        append_metric(builder, "fuzzer", PLAIN, format_string_field(builder, fuzzer, "name"));
        append_text(builder, PLAIN, "%s runs, %s in its corpus, %s",
                    format_abbreviated_field(builder, fuzzer, "runs"),
                    format_count_field(builder, fuzzer, "corpus"),
                    format_string_field(builder, fuzzer, "status"));
        end_line(builder);
    }
}

static void render_oracles(frame_builder *builder, const json_t *oracles) {
    size_t i = 0;
    const json_t *oracle = nullptr;
    double total_cost = 0;
    json_array_foreach(oracles, i, oracle) total_cost += gs_json_get_number(oracle, "cost");
    append_text(builder, FAINT, "  %-12s%9s%18s%9s", "oracle", "tests", "counterexamples", "effort");
    end_line(builder);
    json_array_foreach(oracles, i, oracle) {
        append_text(builder, PLAIN, "  %-12s%9s%18s%8.0f%%", format_string_field(builder, oracle, "name"),
                    format_abbreviated_field(builder, oracle, "tests"),
                    format_count_field(builder, oracle, "counterexamples"),
                    100 * gs_json_get_number(oracle, "cost") / MAX(total_cost, 1));
        end_line(builder);
    }
}

/* Renders the most recent findings that fit in the remaining rows. */
static void render_findings(frame_builder *builder, const json_t *findings) {
    size_t finding_count = json_array_size(findings);
    if (!finding_count || builder->lines->len + 3 > builder->style->row_count)
        return;
    end_line(builder);
    size_t available_rows = MIN(builder->style->row_count - builder->lines->len - 1, MAX_LISTED_FINDINGS),
           max_label_width = 0;
    size_t first_index = finding_count - MIN(finding_count, available_rows);
    for (size_t i = first_index; i < finding_count; i++)
        max_label_width =
            MAX(max_label_width, strlen(format_string_field(builder, json_array_get(findings, i), "label")));
    for (size_t i = first_index; i < finding_count; i++) {
        const json_t *finding = json_array_get(findings, i);
        append_text(builder, RED, "  %-*s", (int)MIN(max_label_width, 32),
                    format_string_field(builder, finding, "label"));
        append_text(builder, FAINT, " %8s  ", format_duration_field(builder, finding, "seconds"));
        /* Reserves 24 columns for the length suffix of a truncated word. */
        size_t width = MAX(builder->style->column_count, builder->column + 32) - builder->column - 24;
        append_text(builder, PLAIN, "%s",
                    register_string(builder, gs_format_word(json_object_get(finding, "inputs"), width)));
        end_line(builder);
    }
}

GPtrArray *gs_frame_render(const json_t *report, double steps_per_second, const gs_frame_style *style) {
    g_autoptr(GPtrArray) owned_strings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) line = g_string_new(nullptr);
    frame_builder builder = {style, g_ptr_array_new_with_free_func(g_free), owned_strings, line, 0};
    const char *verdict = format_string_field(&builder, report, "verdict");
    append_text(&builder, BOLD, "greystate");
    append_text(&builder, PLAIN, "  %s  ", format_duration_field(&builder, report, "seconds"));
    append_text(&builder, g_str_equal(verdict, "incomplete") ? YELLOW : GREEN, "%s", verdict);
    append_text(&builder, FAINT, "  %s", format_string_field(&builder, report, "target"));
    end_line(&builder);
    if (json_is_true(json_object_get(report, "growing")))
        append_text(&builder, YELLOW, GS_FRAME_GROWTH_WARNING);
    else
        append_text(&builder, FAINT, "Ctrl-C ends the run and writes the model so far.");
    end_line(&builder);
    end_line(&builder);
    render_metrics(&builder, report, steps_per_second);
    end_line(&builder);
    render_oracles(&builder, json_object_get(report, "oracles"));
    render_findings(&builder, json_object_get(report, "findings"));
    return builder.lines;
}
