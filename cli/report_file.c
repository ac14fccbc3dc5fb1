#include "cli/report_file.h"

#include "base/file.h"

#include <glib.h>

json_t *gs_cli_read_report(const char *run_directory, gs_fault *fault) {
    g_autofree char *path = g_build_filename(run_directory, "report.json", nullptr);
    gs_fault cause = {};
    g_autofree char *text = gs_file_read(path, nullptr, &cause);
    json_error_t error;
    json_auto_t *report = text ? json_loads(text, 0, &error) : nullptr;
    if (!text)
        gs_fault_set(fault, "%s\n  Give the directory that `greystate learn` was given with -o.", cause.text);
    else if (!report)
        gs_fault_set(fault, "%s is damaged, at line %d: %s", path, error.line, error.text);
    else if (json_integer_value(json_object_get(report, "format")) != 1)
        gs_fault_set(fault, "%s is not a report of format 1\n  Use the greystate that made the run.", path);
    return gs_fault_is_set(fault) ? nullptr : json_incref(report);
}
