#include "cli/terminal/screen.h"

#include "base/text.h"
#include "cli/terminal/format.h"
#include "cli/terminal/frame.h"
#include "cli/terminal/word_wrap.h"
#include "cli/verdict_text.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { WORD_WIDTH = 160, MAX_SUMMARY_FINDINGS = 20 };

/* In elapsed time of the run. The interval between log lines doubles, up to MAX_LOG_INTERVAL_SECONDS. */
static const double RATE_WINDOW_SECONDS = 1, INITIAL_LOG_INTERVAL_SECONDS = 2, MAX_LOG_INTERVAL_SECONDS = 300;

struct gs_screen {
    FILE *stream;
    unsigned drawn_line_count; /* height of the frame that is on the terminal */
    double steps_per_second, window_start_seconds, window_start_steps;
    double next_log_seconds, log_interval_seconds;
    size_t logged_finding_count;
    bool is_growth_logged;
};

gs_screen *gs_screen_create(FILE *stream) {
    gs_screen *screen = g_new(gs_screen, 1);
    *screen = (gs_screen){.stream = stream,
                          .window_start_seconds = -1,
                          .next_log_seconds = INITIAL_LOG_INTERVAL_SECONDS,
                          .log_interval_seconds = INITIAL_LOG_INTERVAL_SECONDS};
    return screen;
}

/* Returns false for a file, a pipe, a dumb terminal, and a background job, which must not overwrite the
 * shell's output. */
static bool detect_terminal_style(FILE *stream, gs_frame_style *style) {
    struct winsize size;
    const char *terminal_type = g_getenv("TERM"), *no_color = g_getenv("NO_COLOR");
    if (!terminal_type || g_str_equal(terminal_type, "dumb") || tcgetpgrp(fileno(stream)) != getpgrp() ||
        ioctl(fileno(stream), TIOCGWINSZ, &size) != 0)
        return false;
    const char *locale = nullptr;
    for (const char *const *name = (const char *const[]){"LC_ALL", "LC_CTYPE", "LANG", nullptr};
         *name && !(locale && *locale); name++)
        locale = g_getenv(*name);
    *style = (gs_frame_style){.column_count = size.ws_col ? size.ws_col : 80,
                              .row_count = size.ws_row ? size.ws_row : 24,
                              .use_color = !no_color || !*no_color,
                              .use_unicode =
                                  locale && (strcasestr(locale, "utf-8") || strcasestr(locale, "utf8"))};
    return true;
}

/* Overwrites the previous frame in a single write, to avoid flicker. */
static void replace_frame(gs_screen *screen, const GPtrArray *lines) {
    g_autoptr(GString) text = g_string_new("\r");
    if (screen->drawn_line_count)
        g_string_append_printf(text, "\033[%uA", screen->drawn_line_count);
    screen->drawn_line_count = lines ? lines->len : 0;
    for (guint i = 0; i < screen->drawn_line_count; i++)
        g_string_append_printf(text, "%s\033[K\n", (const char *)lines->pdata[i]);
    g_string_append(text, "\033[J");
    fputs(text->str, screen->stream);
}

static void update_step_rate(gs_screen *screen, double elapsed_seconds, double step_count) {
    bool is_first_sample = screen->window_start_seconds < 0 || step_count < screen->window_start_steps;
    if (!is_first_sample &&
        elapsed_seconds < screen->window_start_seconds +
                              (screen->steps_per_second > 0 ? RATE_WINDOW_SECONDS : RATE_WINDOW_SECONDS / 8))
        return;
    screen->steps_per_second = is_first_sample ? step_count / MAX(elapsed_seconds, 0.001)
                                               : (step_count - screen->window_start_steps) /
                                                     (elapsed_seconds - screen->window_start_seconds);
    screen->window_start_seconds = elapsed_seconds;
    screen->window_start_steps = step_count;
}

/* "12 states, 10 inputs, 1 finding". */
static char *format_totals(const json_t *report) {
    g_autofree char *states = gs_format_count_with_noun(gs_json_get_number(report, "states"), "state");
    g_autofree char *inputs = gs_format_count_with_noun(gs_json_get_number(report, "inputs"), "input");
    g_autofree char *findings =
        gs_format_count_with_noun((double)json_array_size(json_object_get(report, "findings")), "finding");
    return g_strjoin(", ", states, inputs, findings, nullptr);
}

static void log_progress(gs_screen *screen, const json_t *report, double elapsed_seconds) {
    const json_t *findings = json_object_get(report, "findings");
    for (const json_t *finding = nullptr; (finding = json_array_get(findings, screen->logged_finding_count));
         screen->logged_finding_count++) {
        g_autofree char *label = gs_format_string_field(finding, "label");
        fprintf(screen->stream, "[%7.1f s] found %s\n", gs_json_get_number(finding, "seconds"), label);
    }
    if (json_is_true(json_object_get(report, "growing")) && !screen->is_growth_logged) {
        fprintf(screen->stream, "[%7.1f s] %s\n", elapsed_seconds, GS_FRAME_GROWTH_WARNING);
        screen->is_growth_logged = true;
    }
    if (elapsed_seconds < screen->next_log_seconds)
        return;
    screen->next_log_seconds = elapsed_seconds + screen->log_interval_seconds;
    screen->log_interval_seconds = MIN(2 * screen->log_interval_seconds, MAX_LOG_INTERVAL_SECONDS);
    g_autofree char *totals_text = format_totals(report);
    g_autofree char *rate_text = gs_format_abbreviated_count(screen->steps_per_second);
    g_autofree char *time_since_progress = gs_format_duration(gs_json_get_number(report, "quiet_seconds"));
    g_autofree char *fuzzer_name = gs_format_string_field(json_object_get(report, "fuzzer"), "name");
    g_autofree char *fuzzer_status = gs_format_string_field(json_object_get(report, "fuzzer"), "status");
    g_autofree char *fuzzer_text =
        *fuzzer_name ? g_strdup_printf(", %s: %s", fuzzer_name, fuzzer_status) : g_strdup("");
    fprintf(screen->stream, "[%7.1f s] %s, %s steps/s, last progress %s ago%s\n", elapsed_seconds,
            totals_text, rate_text, time_since_progress, fuzzer_text);
}

void gs_screen_update(gs_screen *screen, const json_t *report) {
    double elapsed_seconds = gs_json_get_number(report, "seconds");
    update_step_rate(screen, elapsed_seconds, gs_json_get_number(report, "steps"));
    gs_frame_style style;
    if (detect_terminal_style(screen->stream, &style)) {
        g_autoptr(GPtrArray) lines = gs_frame_render(report, screen->steps_per_second, &style);
        replace_frame(screen, lines);
    } else {
        screen->drawn_line_count = 0;
        log_progress(screen, report, elapsed_seconds);
    }
    fflush(screen->stream);
}

void gs_screen_destroy(gs_screen *screen) {
    if (screen && screen->drawn_line_count) {
        replace_frame(screen, nullptr);
        fflush(screen->stream);
    }
    g_free(screen);
}

static void print_findings(FILE *stream, const json_t *findings) {
    size_t finding_count = json_array_size(findings);
    if (finding_count)
        fputs("\nFindings:\n", stream);
    for (size_t i = 0; i < MIN(finding_count, MAX_SUMMARY_FINDINGS); i++) {
        const json_t *finding = json_array_get(findings, i);
        g_autofree char *label = gs_format_string_field(finding, "label");
        g_autofree char *word = gs_format_word(json_object_get(finding, "inputs"), WORD_WIDTH);
        fprintf(stream, "  %s  after  %s%s\n", label, word,
                json_is_false(json_object_get(finding, "confirmed")) ? "  (not confirmed from a fresh start)"
                                                                     : "");
    }
    if (finding_count > MAX_SUMMARY_FINDINGS)
        fprintf(stream, "  and %zu more\n", finding_count - MAX_SUMMARY_FINDINGS);
    g_autofree char *command = gs_format_string_field(json_array_get(findings, 0), "command");
    if (*command && strlen(command) <= 2 * WORD_WIDTH)
        fprintf(stream, "  See %s again:  %s\n", finding_count == 1 ? "it" : "the first", command);
}

static void print_output_files(FILE *stream, const json_t *report, const char *run_directory) {
    static const char *const files[][2] = {{"Model", "model.dot"},
                                           {"Findings", "findings/"},
                                           {"Report", "report.html"},
                                           {"Figures", "report.json"}};
    fputc('\n', stream);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(run_directory, files[i][1], nullptr);
        g_autofree char *printable_path = gs_text_make_printable(path);
        bool is_empty_directory =
            g_str_has_suffix(path, "/") && !json_array_size(json_object_get(report, "findings"));
        if (!is_empty_directory && g_file_test(path, G_FILE_TEST_EXISTS))
            fprintf(stream, "%-10s%s\n", files[i][0], printable_path);
    }
}

void gs_screen_print_remarks(FILE *stream, const json_t *report) {
    size_t i = 0;
    const json_t *remark = nullptr;
    json_array_foreach(json_object_get(report, "assumptions"), i, remark) {
        g_autofree char *text = gs_format_string_field(remark, "text");
        gs_print_wrapped_text(stream, "Assumed:", 10, text);
    }
    json_array_foreach(json_object_get(report, "notes"), i, remark) {
        g_autofree char *text =
            gs_text_make_printable(json_is_string(remark) ? json_string_value(remark) : "");
        gs_print_wrapped_text(stream, "Note:", 7, text);
    }
}

void gs_screen_print_summary(FILE *stream, const json_t *report, const char *run_directory) {
    g_autofree char *totals_text = format_totals(report);
    g_autofree char *duration = gs_format_duration(gs_json_get_number(report, "seconds"));
    g_autofree char *verdict = gs_format_string_field(report, "verdict");
    g_autofree char *verdict_text = gs_describe_verdict(report);
    fprintf(stream, "%s in %s.\n%s\n", totals_text, duration, gs_describe_stop_reason(report));
    g_autofree char *paragraph = g_strdup_printf("Verdict: %s. %s", verdict, verdict_text);
    gs_print_wrapped_text(stream, "", 0, paragraph);
    size_t unreachable_count = json_array_size(json_object_get(report, "unreachable_by_alphabet"));
    if (unreachable_count)
        fprintf(stream, "Errors in the program that these inputs cannot reach: %zu.\n", unreachable_count);
    gs_screen_print_remarks(stream, report);
    print_findings(stream, json_object_get(report, "findings"));
    print_output_files(stream, report, run_directory);
}
