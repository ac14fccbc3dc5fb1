#include "model/formats/model_file.h"

#include "base/file.h"
#include "model/digest.h"
#include "model/formats/dialect.h"
#include "model/minimize.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#define DOT_EVIDENCE_PREFIX "// greystate "
#define JSON_EVIDENCE_PREFIX " \"evidence\": "

static json_t *compute_digest(const gs_mealy *machine) {
    return json_sprintf("%016" PRIx64, gs_mealy_compute_digest(machine));
}

/* Reading evidence */

static uint32_t read_count(const json_t *object, const char *key) {
    json_int_t count = json_integer_value(json_object_get(object, key));
    return (uint32_t)CLAMP(count, 0, G_MAXINT32);
}

/* A verdict that this version does not know claims the least. */
static void read_verdict(const json_t *object, gs_model_evidence *evidence) {
    const char *name = json_string_value(json_object_get(object, "verdict"));
    evidence->verdict = GS_MODEL_EXHAUSTIVE;
    while (evidence->verdict > GS_MODEL_INCOMPLETE &&
           g_strcmp0(name, gs_model_verdict_get_name(evidence->verdict)) != 0)
        evidence->verdict--;
    evidence->extra_state_count = read_count(object, "extra_states");
}

/* Reads an array of input names or indices. Returns false if it is empty, or not over the model's inputs. */
static bool read_word(const gs_mealy *model, const json_t *inputs, gs_word *word) {
    gs_resize(*word, json_array_size(inputs));
    for (size_t step = 0; step < word->count; step++) {
        const json_t *input = json_array_get(inputs, step);
        word->at[step] = json_is_string(input) ? gs_names_find(model->input_names, json_string_value(input))
                                               : gs_json_parse_index(input, model->input_count);
    }
    return word->count > 0 && gs_word_is_in_range(word, model->input_count);
}

static bool is_last_output(const gs_mealy *model, const gs_word *word, const json_t *label) {
    gs_state state = gs_mealy_run_word(model, 0, word->at, word->count - 1, nullptr);
    gs_symbol output = gs_mealy_get_edge(model, state, gs_last(*word)).output;
    return g_strcmp0(gs_names_get(model->output_names, output), json_string_value(label)) == 0;
}

static void read_report_evidence(const gs_mealy *model, const json_t *report, gs_model_evidence *evidence) {
    read_verdict(report, evidence);
    const json_t *findings = json_object_get(report, "findings");
    gs_word word = {};
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (json_is_true(json_object_get(finding, "confirmed")) &&
            read_word(model, json_object_get(finding, "inputs"), &word) &&
            is_last_output(model, &word, json_object_get(finding, "label")))
            gs_words_add(&evidence->findings, word.at, word.count);
    }
    gs_word_free(&word);
}

static void read_embedded_evidence(const gs_mealy *model, const json_t *object, gs_model_evidence *evidence) {
    json_auto_t *digest = compute_digest(model);
    if (!json_equal(digest, json_object_get(object, "digest")))
        return;
    read_verdict(object, evidence);
    evidence->verified_state_count = read_count(object, "verified_states");
    const json_t *findings = json_object_get(object, "findings");
    gs_word word = {};
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (read_word(model, json_array_get(findings, i), &word))
            gs_words_add(&evidence->findings, word.at, word.count);
    gs_word_free(&word);
}

/* Returns the evidence object in the text of a valid model file, or NULL. */
static json_t *find_embedded_evidence(const char *text) {
    const char *comment = strstr(text, "\n" DOT_EVIDENCE_PREFIX "{");
    const char *start = comment ? comment : strstr(text, JSON_EVIDENCE_PREFIX "{");
    return start ? json_loads(strchr(start, '{'), JSON_DISABLE_EOF_CHECK, nullptr) : nullptr;
}

/* Returns the directory that holds model_path under the name model.dot, or NULL. */
static char *get_model_directory(const char *model_path) {
    g_autofree char *real_path = realpath(model_path, nullptr);
    return real_path && g_str_has_suffix(real_path, "/model.dot") ? g_path_get_dirname(real_path) : nullptr;
}

json_t *gs_model_file_load_report(const char *model_path) {
    g_autofree char *directory = get_model_directory(model_path);
    g_autofree char *path = directory ? g_build_filename(directory, "report.json", nullptr) : nullptr;
    json_auto_t *report = path ? json_load_file(path, 0, nullptr) : nullptr;
    return json_object_get(report, "stopped_by") ? json_incref(report) : nullptr;
}

/* Nothing ties a report to the content of model.dot, so it can limit what the model claims, but gives no
 * proof. A run in progress writes the two files at different times. */
static void read_run_directory_evidence(const gs_mealy *model, const char *path,
                                        gs_model_evidence *evidence) {
    json_auto_t *report = gs_model_file_load_report(path);
    if (!report)
        return;
    read_report_evidence(model, report, evidence);
    if (g_strcmp0(json_string_value(json_object_get(report, "stopped_by")), "running") == 0)
        evidence->verdict = GS_MODEL_INCOMPLETE;
    bool has_other_size = read_count(report, "inputs") != model->input_count ||
                          (model->kind == GS_MEALY && read_count(report, "states") != model->state_count);
    if (evidence->verdict == GS_MODEL_EXHAUSTIVE || (evidence->verdict == GS_MODEL_TESTED && has_other_size))
        gs_model_evidence_clear(evidence);
}

typedef gs_mealy *model_parser(const char *bytes, size_t size, const char *name, gs_fault *fault);

static gs_mealy *load_model(const char *path, model_parser *parse_model, gs_model_evidence *evidence,
                            gs_fault *fault) {
    *evidence = (gs_model_evidence){};
    size_t size = 0;
    g_autofree char *text = gs_file_read(path, &size, fault);
    gs_mealy *model = text ? parse_model(text, size, path, fault) : nullptr;
    if (!model)
        return nullptr;
    json_auto_t *object = find_embedded_evidence(text);
    if (object)
        read_embedded_evidence(model, object, evidence);
    else if (gs_mealy_is_complete(model)) /* no run writes a partial model */
        read_run_directory_evidence(model, path, evidence);
    return model;
}

gs_mealy *gs_model_file_load(const char *path, gs_model_evidence *evidence, gs_fault *fault) {
    return load_model(path, gs_mealy_parse, evidence, fault);
}

gs_mealy *gs_model_file_load_partial(const char *path, gs_model_evidence *evidence, gs_fault *fault) {
    return load_model(path, gs_mealy_parse_partial, evidence, fault);
}

/* Writing evidence */

/* Inputs are indices: AALpy reads any line with "label" or "->" as a statement, and a name may have either.
 */
static json_t *serialize_words(const gs_words *words) {
    json_t *array = json_array();
    for (size_t i = 0; i < words->count; i++) {
        json_t *inputs = json_array();
        for (size_t step = 0; step < words->at[i].count; step++)
            json_array_append_new(inputs, json_integer(words->at[i].at[step]));
        json_array_append_new(array, inputs);
    }
    return array;
}

static void append_evidence(const gs_mealy *model, const gs_model_evidence *evidence, GString *text) {
    json_auto_t *object = json_pack("{ss so}", "verdict", gs_model_verdict_get_name(evidence->verdict),
                                    "digest", compute_digest(model));
    if (evidence->verdict == GS_MODEL_TESTED)
        json_object_set_new(object, "extra_states", json_integer(evidence->extra_state_count));
    if (evidence->verdict == GS_MODEL_INCOMPLETE)
        json_object_set_new(object, "verified_states", json_integer(evidence->verified_state_count));
    if (evidence->verdict != GS_MODEL_EXHAUSTIVE)
        json_object_set_new(object, "findings", serialize_words(&evidence->findings));
    g_autofree char *serialized = json_dumps(object, JSON_COMPACT);
    g_string_append(text, serialized);
}

void gs_model_file_write_dot(const gs_mealy *model, const gs_model_evidence *evidence, GString *text) {
    gs_mealy_write_dot(model, text);
    if (evidence->verdict == GS_MODEL_NO_VERDICT || model->state_count == 0)
        return;
    append_evidence(model, evidence, g_string_append(text, DOT_EVIDENCE_PREFIX));
    g_string_append_c(text, '\n');
}

void gs_model_file_write_json(const gs_mealy *model, const gs_model_evidence *evidence, GString *text) {
    gs_mealy_write_json(model, text);
    if (evidence->verdict == GS_MODEL_NO_VERDICT || model->state_count == 0)
        return;
    assert(g_str_has_suffix(text->str, "}\n"));
    g_string_truncate(text, text->len - strlen("}\n"));
    append_evidence(model, evidence, g_string_append(text, ",\n" JSON_EVIDENCE_PREFIX));
    g_string_append(text, "}\n");
}

bool gs_model_file_save(const gs_mealy *model, const json_t *report, uint32_t verified_state_count,
                        const char *path, gs_fault *fault) {
    g_auto(gs_model_evidence) evidence = {.verified_state_count = verified_state_count};
    if (model->state_count > 0)
        read_report_evidence(model, report, &evidence);
    g_autoptr(GString) text = g_string_new(nullptr);
    gs_model_file_write_dot(model, &evidence, text);
    return gs_file_write_unsynced(path, text->str, text->len, fault);
}
