#include "targets/backends/stream/process/process_failure.h"

#include "base/exit_status.h"
#include "base/hash.h"

enum { MAX_SANITIZER_REPORT_BYTES = 1 << 14, MAX_LOG_TAIL_BYTES = 1 << 12 };

/* Returns the groups of the last match of `pattern`, or NULL. */
static GStrv find_last_match(const char *pattern, const char *text, const char **match_start) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    GStrv groups = nullptr;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, nullptr)) {
        int offset = 0;
        g_match_info_fetch_pos(match, 0, &offset, nullptr);
        if (match_start)
            *match_start = text + offset;
        g_strfreev(groups);
        groups = g_match_info_fetch_all(match);
    }
    return groups;
}

/* `position` is "PATH:LINE[:COLUMN]" or "MODULE+OFFSET". `function` may be empty. */
static gs_crash_site create_site(const char *function, const char *position) {
    g_autofree char *name = g_path_get_basename(position);
    uint64_t location = gs_hash_bytes(0, name, strlen(name));
    char *column = strrchr(name, ':');
    if (column != strchr(name, ':'))
        *column = '\0';
    g_autofree char *text = *function ? g_strconcat(function, " at ", name, nullptr) : g_strdup(name);
    return (gs_crash_site){location, g_intern_string(text)};
}

/* Reads the first stack trace. A frame without a line number may be an interceptor, such as memcpy, so the
 * location then includes its caller. */
static gs_crash_site parse_stack_trace(const char *report) {
    g_autoptr(GRegex) regex =
        g_regex_new("^ *#(\\d+) (?:0x\\w+ +)?(?:in )?(?:(.*?) )?(?:([^\\s(]\\S*:\\d+)(?: \\(.*)?|"
                    "\\(([^\\s()]+\\+0x\\w+)\\).*)$",
                    G_REGEX_RAW | G_REGEX_MULTILINE, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    gs_crash_site first_site = {};
    g_regex_match(regex, report, 0, &match);
    for (size_t index = 0; g_match_info_matches(match); g_match_info_next(match, nullptr), index++) {
        g_auto(GStrv) groups = g_match_info_fetch_all(match);
        bool has_line_number = *groups[3];
        const char *position = groups[has_line_number ? 3 : 4];
        if (index && g_str_equal(groups[1], "0"))
            break;
        if (gs_is_runtime_frame(groups[2], position))
            continue;
        gs_crash_site site = create_site(groups[2], position);
        if (has_line_number)
            return site;
        if (first_site.location)
            return (gs_crash_site){gs_hash_combine(first_site.location, site.location),
                                   first_site.source_location};
        first_site = site;
    }
    return first_site;
}

/* Errors that the sanitizer detects through a signal have that signal's label, as in a built target. */
static const char *intern_sanitizer_label(const char *kind) {
    static const char *const signal_names[] = {"SEGV", "BUS", "FPE", "ILL", "ABRT", "TRAP", nullptr};
    kind = g_str_equal(kind, "stack-overflow") ? "SEGV" : g_ascii_isdigit(*kind) ? "memory-leak" : kind;
    g_autofree char *label =
        g_strconcat(g_strv_contains(signal_names, kind) ? "crash:SIG" : "crash:", kind, nullptr);
    return g_intern_string(g_strdelimit(label, " ", '-'));
}

static gs_process_failure *create_sanitizer_failure(const char *report, const char *kind) {
    return g_memdup2(&(gs_process_failure){.label = intern_sanitizer_label(kind),
                                           .site = parse_stack_trace(report),
                                           .report = g_strndup(report, MAX_SANITIZER_REPORT_BYTES),
                                           .is_crash = true},
                     sizeof(gs_process_failure));
}

#define ERROR_KIND_PATTERN "(?:attempting |detected )?(data race|memory leak|[\\w-]+)"

gs_process_failure *gs_process_failure_create_from_log(const char *log) {
    const char *report = nullptr;
    g_auto(GStrv) header = strstr(log, "Sanitizer: ")
                               ? find_last_match("==\\d+== ?(?:ERROR|WARNING(?=: MemorySanitizer)): "
                                                 "\\w+Sanitizer: " ERROR_KIND_PATTERN,
                                                 log, &report)
                               : nullptr;
    if (!header || !report)
        return nullptr;
    g_auto(GStrv) summary = find_last_match("^SUMMARY: \\w+Sanitizer: " ERROR_KIND_PATTERN, report, nullptr);
    gs_process_failure *failure = create_sanitizer_failure(report, summary ? summary[1] : header[1]);
    failure->is_truncated = !summary;
    return failure;
}

/* These sanitizers continue by default, so their report is fatal only if nothing follows it. */
static gs_process_failure *parse_recoverable_report(const char *log) {
    g_auto(GStrv) summary =
        find_last_match("^SUMMARY: (?:UndefinedBehavior|Thread)Sanitizer: " ERROR_KIND_PATTERN
                        " (\\S+)(?: in ?(.*))?.*\\n(?:=+\\n|Aborted.*\\n)?\\z",
                        log, nullptr);
    if (!summary)
        return nullptr;
    const char *report = log;
    g_strfreev(find_last_match("^(?:.*: runtime error: |WARNING: ThreadSanitizer)", log, &report));
    gs_process_failure *failure = create_sanitizer_failure(report, summary[1]);
    if (!failure->site.location)
        failure->site = create_site(summary[3] ? summary[3] : "", summary[2]);
    return failure;
}

/* Reads the message of glibc's assert. */
static gs_crash_site parse_assertion(const char *log) {
    g_auto(GStrv) groups = find_last_match("(\\S+:\\d+): (.+?): Assertion .* failed\\.$", log, nullptr);
    return groups ? create_site(groups[2], groups[1]) : (gs_crash_site){};
}

static char *copy_log_tail(const char *log) {
    size_t size = strlen(log);
    const char *tail = log + size - MIN(size, MAX_LOG_TAIL_BYTES);
    const char *line_end = tail > log ? strchr(tail, '\n') : nullptr;
    return g_strdup(line_end && line_end[1] ? line_end + 1 : tail);
}

static gs_process_failure *create_exit_failure(const gs_process_exit *exit, const char *log) {
    g_autofree char *label = gs_format_exit_status(exit->fault_signal ?: exit->wait_status);
    /* Compilers merge the calls of failed assertions, so the message is more exact than the stack. */
    gs_crash_site assertion_site = exit->fault_signal == SIGABRT ? parse_assertion(log) : (gs_crash_site){};
    return g_memdup2(&(gs_process_failure){.label = g_intern_string(label),
                                           .site = assertion_site.location ? assertion_site : exit->site,
                                           .report = copy_log_tail(log),
                                           .is_crash = exit->fault_signal != 0},
                     sizeof(gs_process_failure));
}

gs_process_failure *gs_process_failure_create(const gs_process_exit *exit, const char *log) {
    gs_process_failure *failure = exit->wait_status ? gs_process_failure_create_from_log(log) : nullptr;
    if (!failure && exit->wait_status && !exit->is_hardware_fault && strstr(log, "SUMMARY: "))
        failure = parse_recoverable_report(log);
    if (!failure && (exit->fault_signal || exit->is_leader))
        failure = create_exit_failure(exit, log);
    if (failure)
        failure->is_transient = exit->is_transient;
    return failure;
}

void gs_process_failure_destroy(gs_process_failure *failure) {
    if (failure)
        g_free(failure->report);
    g_free(failure);
}
