#include "cli/sarif_report.h"

#include "cli/terminal/format.h"

#include <glib.h>
#include <stdlib.h>

#define SCHEMA_URI                                                                                           \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
#define SOURCE_ROOT_ID "%SRCROOT%"

enum { WORD_WIDTH = 400 }; /* characters in a message; the properties have the whole word */

/* A finding of the report, with the parts of its "place". A part that is unknown is empty, or 0. */
typedef struct located_finding {
    const json_t *json;
    const char *label;
    char *function, *file_name;
    int line;
} located_finding;

static const char *get_string(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* A place is "FUNCTION at FILE:LINE". FUNCTION may have an offset or be missing, and so may the rest. */
static located_finding locate_finding(const json_t *json, const GRegex *location_pattern) {
    g_autoptr(GMatchInfo) match = nullptr;
    g_regex_match(location_pattern, get_string(json, "place"), 0, &match);
    g_autofree char *line = g_match_info_fetch(match, 3);
    return (located_finding){json, get_string(json, "label"), g_match_info_fetch(match, 1),
                             g_match_info_fetch(match, 2), (int)strtol(line, nullptr, 10)};
}

static void clear_finding(void *element) {
    located_finding *finding = element;
    g_free(finding->function);
    g_free(finding->file_name);
}

/* Returns 0 if the findings differ only in what an edit or another run of the target may change. */
static int compare_identities(const located_finding *first, const located_finding *second) {
    int order = strcmp(first->label, second->label);
    order = order ? order : strcmp(first->file_name, second->file_name);
    return order ? order : strcmp(first->function, second->function);
}

static int compare_findings(const void *left, const void *right) {
    const located_finding *first = left, *second = right;
    int order = compare_identities(first, second);
    return order ? order : (first->line > second->line) - (first->line < second->line);
}

/* Sorted, so that the log does not depend on the order in which a run came across them. */
static GArray *list_findings(const json_t *report) {
    g_autoptr(GRegex) location_pattern =
        g_regex_new("^(?|(.*?)(?:\\+0x[0-9a-f]+)? at (.+):([0-9]{1,9})|()(.+):([0-9]{1,9})|"
                    "(.*?)(?:\\+0x[0-9a-f]+)?(?: at .*)?()())$",
                    G_REGEX_DOTALL | G_REGEX_RAW, 0, nullptr);
    GArray *findings = g_array_new(FALSE, FALSE, sizeof(located_finding));
    g_array_set_clear_func(findings, clear_finding);
    const json_t *reported_findings = json_object_get(report, "findings");
    for (size_t i = 0; i < json_array_size(reported_findings); i++) {
        located_finding finding = locate_finding(json_array_get(reported_findings, i), location_pattern);
        g_array_append_val(findings, finding);
    }
    g_array_sort(findings, compare_findings);
    return findings;
}

/* In a message, braces mark a placeholder, and "](" is part of a link. */
static json_t *build_message(const char *text) {
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "{", "{{", 0);
    g_string_replace(escaped, "}", "}}", 0);
    g_string_replace(escaped, "](", "] (", 0);
    return json_pack("{ss}", "text", escaped->str);
}

static json_t *build_rule(const located_finding *finding) {
    g_autofree char *description = g_strdup_printf("A sequence of inputs ends in %s.", finding->label);
    return json_pack("{ss so}", "id", finding->label, "shortDescription", build_message(description));
}

/* Without a "source_file", only the name of the file is known. */
static json_t *build_artifact_location(const located_finding *finding, const char *root_prefix) {
    const char *path = get_string(finding->json, "source_file");
    path = *path ? path : finding->file_name;
    path += g_str_has_prefix(path, root_prefix) ? strlen(root_prefix) : 0;
    g_autofree char *escaped_path = g_uri_escape_string(path, "/", FALSE);
    return g_path_is_absolute(path) ? json_pack("{ss+}", "uri", "file://", escaped_path)
                                    : json_pack("{ss ss}", "uri", escaped_path, "uriBaseId", SOURCE_ROOT_ID);
}

static json_t *build_locations(const located_finding *finding, const char *root_prefix) {
    json_t *location = json_object();
    if (finding->line > 0)
        json_object_set_new(location, "physicalLocation",
                            json_pack("{so s{si}}", "artifactLocation",
                                      build_artifact_location(finding, root_prefix), "region", "startLine",
                                      finding->line));
    if (*finding->function)
        json_object_set_new(location, "logicalLocations",
                            json_pack("[{ss ss}]", "name", finding->function, "kind", "function"));
    if (json_object_size(location) > 0)
        return json_pack("[o]", location);
    json_decref(location);
    return json_array();
}

static json_t *describe_finding(const located_finding *finding, bool is_unconfirmed) {
    const json_t *inputs = json_object_get(finding->json, "inputs");
    g_autofree char *word = gs_format_word(inputs, WORD_WIDTH);
    g_autofree char *text =
        g_strdup_printf("%s %s%s.%s", finding->label, json_array_size(inputs) ? "after the inputs: " : "",
                        json_array_size(inputs) ? word : "before any input",
                        is_unconfirmed ? " It did not recur when it was run again." : "");
    return build_message(text);
}

/* rank numbers the findings of one identity by line, from 1. */
static json_t *compute_fingerprint(const located_finding *finding, unsigned rank) {
    g_autofree char *identity =
        g_strjoin("\n", finding->label, finding->file_name, finding->function, nullptr);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    return json_sprintf("%.32s:%u", hash, rank);
}

static json_t *build_properties(const located_finding *finding) {
    static const char *const keys[] = {"inputs", "command", "confirmed", "report"};
    json_t *properties = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (json_object_get(finding->json, keys[i]))
            json_object_set(properties, keys[i], json_object_get(finding->json, keys[i]));
    return properties;
}

static json_t *build_result(const located_finding *finding, size_t rule_index, unsigned rank,
                            const char *root_prefix) {
    bool is_unconfirmed = json_is_false(json_object_get(finding->json, "confirmed"));
    return json_pack("{ss sI ss so so s{so} so}", "ruleId", finding->label, "ruleIndex",
                     (json_int_t)rule_index, "level", is_unconfirmed ? "warning" : "error", "message",
                     describe_finding(finding, is_unconfirmed), "locations",
                     build_locations(finding, root_prefix), "partialFingerprints", "greystateFinding/v1",
                     compute_fingerprint(finding, rank), "properties", build_properties(finding));
}

static json_t *build_invocation(const json_t *report) {
    const char *error = get_string(report, "error");
    return json_pack("{sb so*}", "executionSuccessful", !*error, "toolExecutionNotifications",
                     *error ? json_pack("[{ss so}]", "level", "error", "message", build_message(error))
                            : nullptr);
}

json_t *gs_sarif_build_log(const json_t *report, const char *source_root) {
    g_autofree char *root_prefix = g_build_filename(source_root, "/", nullptr);
    g_autoptr(GArray) findings = list_findings(report);
    json_t *rules = json_array();
    json_t *results = json_array();
    for (guint i = 0, rank = 0; i < findings->len; i++) {
        const located_finding *finding = &g_array_index(findings, located_finding, i);
        if (i == 0 || strcmp(finding[-1].label, finding->label) != 0)
            json_array_append_new(rules, build_rule(finding));
        rank = i > 0 && compare_identities(finding - 1, finding) == 0 ? rank + 1 : 1;
        json_array_append_new(results, build_result(finding, json_array_size(rules) - 1, rank, root_prefix));
    }
    g_autofree char *escaped_root = g_uri_escape_string(root_prefix, "/", FALSE);
    json_t *run =
        json_pack("{s{s{ss ss so}} s[o] s{s{ss+}} so s{sO* sO*}}", "tool", "driver", "name", "greystate",
                  "semanticVersion", GS_VERSION, "rules", rules, "invocations", build_invocation(report),
                  "originalUriBaseIds", SOURCE_ROOT_ID, "uri", "file://", escaped_root, "results", results,
                  "properties", "verdict", json_object_get(report, "verdict"), "stopped_by",
                  json_object_get(report, "stopped_by"));
    return json_pack("{ss ss s[o]}", "$schema", SCHEMA_URI, "version", "2.1.0", "runs", run);
}
