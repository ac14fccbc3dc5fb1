/* greystate report: generates report.html, a SARIF log or the RERS answers from the files in a run directory.
 */
#include "base/text.h"
#include "cli/option_choice.h"
#include "cli/page/html_report.h"
#include "cli/report_file.h"
#include "cli/rers_answers.h"
#include "cli/sarif_report.h"
#include "cli/terminal/progress.h"
#include "model/formats/formats.h"

#include <stdio.h>

enum { FORMAT_HTML, FORMAT_SARIF };

static const char *format_name;

static const char *get_format_choice(size_t index, const char **summary) {
    static const char *const choices[][2] = {
        [FORMAT_HTML] = {"html", "write RUN/report.html; the default"},
        [FORMAT_SARIF] = {"sarif", "print the findings as SARIF 2.1.0"},
        {},
    };
    *summary = choices[index][1];
    return choices[index][0];
}

static const gs_option options[] = {
    {"format", "NAME", GS_OPTION_STRING, &format_name, .help = "the format of the report",
     .get_choice = get_format_choice},
    {},
};

static void print_sarif_log(const json_t *report) {
    g_autofree char *working_directory = g_get_current_dir();
    json_auto_t *log = gs_sarif_build_log(report, working_directory);
    json_dumpf(log, stdout, JSON_INDENT(1) | JSON_ENSURE_ASCII);
    putchar('\n');
}

static bool regenerate_html_report(const char *run_directory, const json_t *report, gs_fault *fault) {
    gs_progress_start("writing report.html");
    g_autofree char *model_path = g_build_filename(run_directory, "model.dot", nullptr);
    g_autoptr(gs_mealy) model =
        g_file_test(model_path, G_FILE_TEST_EXISTS) ? gs_mealy_load(model_path, fault) : nullptr;
    if (gs_fault_is_set(fault) || !gs_html_report_write(run_directory, report, model, fault))
        return false;
    gs_progress_stop();
    g_autofree char *html_path = g_build_filename(run_directory, "report.html", nullptr);
    g_autofree char *printable_path = gs_text_make_printable(html_path);
    puts(printable_path);
    return true;
}

static bool generate_report(const gs_arguments *arguments, gs_fault *fault) {
    gs_rers_track track = GS_RERS_NONE;
    if (arguments->count != 1)
        return gs_fault_set(fault, "report takes one run directory\n  For example:  greystate report run");
    size_t format = FORMAT_HTML;
    if (!gs_cli_get_rers_track(&track, fault) ||
        (format_name && !gs_option_find_choice("format", format_name, get_format_choice, &format, fault)))
        return false;
    if (format_name && track != GS_RERS_NONE)
        return gs_fault_set(fault, "give either --format or --rers");
    json_auto_t *report = gs_cli_read_report(arguments->at[0], fault);
    if (!report)
        return false;
    if (format == FORMAT_SARIF) {
        print_sarif_log(report);
        return true;
    }
    if (track == GS_RERS_NONE)
        return regenerate_html_report(arguments->at[0], report, fault);
    if (track == GS_RERS_LTL && !json_object_get(report, "properties"))
        return gs_fault_set(
            fault, "the run has no answers to properties: it has not ended, or had no --ltl\n"
                   "  Check its model instead:  greystate check RUN/model.dot --ltl FILE --rers ltl");
    gs_rers_print_answers(track, report);
    return true;
}

static int execute_report_command(const gs_arguments *arguments, gs_fault *fault) {
    return generate_report(arguments, fault) ? GS_EXIT_SUCCESS : GS_EXIT_ERROR;
}

static const gs_command command = {
    .name = "report",
    .usage = "RUN [--format html|sarif] [--rers ltl|reachability]",
    .summary = "Write a run's report.html anew, or print its findings, also while it runs",
    .examples = "greystate report run\n"
                "greystate report run --format sarif > findings.sarif\n"
                "greystate report run --rers reachability > Problem12.csv",
    .option_groups = {options, gs_rers_options},
    .run = execute_report_command,
};
GS_REGISTER_COMMAND(command);
