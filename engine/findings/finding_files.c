/* The findings of a run, as files and in the report. */
#include "engine/state.h"

#include "base/file.h"
#include "base/text.h"
#include "corpus_tools/encoding.h"

#include <unistd.h>

static constexpr gint64 WRITE_SLICE_US = 100'000;
static constexpr gint64 WRITE_INTERVAL_US = 200'000;
static constexpr size_t MAX_FILE_NAME_LABEL_LENGTH = 48;
/* Reading the debug information of a large target would delay a search that is over in an instant. */
static constexpr double MIN_LOCATING_TIME_S = 1;

static char *format_file_stem(const gs_finding_record *record, size_t index) {
    g_autofree char *label = g_strndup(record->label, MAX_FILE_NAME_LABEL_LENGTH);
    return g_strdup_printf("findings/%03zu-%s", index + 1,
                           g_strcanon(label, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_", '-'));
}

static char *format_replay_command(const gs_engine *engine, const gs_finding_record *record) {
    const gs_word *word = gs_finding_record_get_word(record);
    g_autoptr(GString) inputs = g_string_new(nullptr);
    bool needs_dashes = false;
    for (size_t i = 0; i < word->count; i++) {
        const char *name = gs_names_get(engine->findings.store->input_names, word->at[i]);
        g_autofree char *argument = gs_text_quote_argument(name);
        g_string_append_printf(inputs, " %s", argument);
        needs_dashes |= name[0] == '-';
    }
    g_autofree char *command = g_strdup_printf("greystate run %s%s%s", engine->config->command_arguments,
                                               needs_dashes ? " --" : "", inputs->str);
    return g_utf8_make_valid(command, -1);
}

static void append_line(GString *text, const char *heading, const char *value) {
    g_autofree char *printable_value = gs_text_make_printable(value);
    g_string_append_printf(text, "%s%s\n", heading, printable_value);
}

static GString *format_trace(const gs_engine *engine, const gs_finding_record *record) {
    GString *text = g_string_new(nullptr);
    append_line(text, "finding  ", record->label);
    if (record->source_location)
        append_line(text, "place    ", record->source_location);
    if (record->was_ever_replayed && !record->is_confirmed)
        append_line(text, "warning  ", "it did not show again from a fresh start");
    g_autofree char *command = format_replay_command(engine, record);
    append_line(text, "replay   ", command);
    g_string_append_c(text, '\n');
    const gs_word *word = gs_finding_record_get_word(record);
    size_t output_count = record->outputs ? g_strv_length(record->outputs) : 0;
    for (size_t i = 0; i < word->count; i++) {
        g_autofree char *line = g_strdup_printf(
            "%5zu  %s%s%s", i + 1, gs_names_get(engine->findings.store->input_names, word->at[i]),
            i < output_count ? "  ->  " : "", i < output_count ? record->outputs[i] : "");
        append_line(text, "", line);
    }
    g_auto(GStrv) report_lines = g_strsplit(record->report ? record->report : "", "\n", -1);
    for (char **line = report_lines; *line; line++)
        append_line(text, line == report_lines ? "\n" : "", *line);
    return text;
}

static bool write_fuzz_file(gs_finding_store *store, const gs_finding_record *record, const char *path,
                            gs_fault *fault) {
    if (!store->alphabet) /* no target was opened, so the file is as an earlier run wrote it */
        return true;
    gs_word word = {};
    g_autoptr(GString) bytes = g_string_new(nullptr);
    bool is_written =
        !gs_finding_store_parse_word(store, gs_finding_record_get_word(record), store->alphabet, &word) ||
        (gs_word_encode(store->alphabet, GS_ENCODING_FUZZ, word.at, word.count, bytes, fault) &&
         gs_file_write_unsynced(path, bytes->str, bytes->len, fault));
    gs_alphabet_clear_transients(store->alphabet);
    gs_word_free(&word);
    return is_written;
}

/* Writes STEM.txt and STEM.fuzz, or removes them if the record has been merged into another. */
[[nodiscard]] static bool update_files(const gs_engine *engine, size_t index, gs_fault *fault) {
    gs_finding_store *store = engine->findings.store;
    gs_finding_record *record = store->records.at[index];
    record->written_revision = record->revision;
    g_autofree char *stem = format_file_stem(record, index);
    g_autofree char *text_path = g_strconcat(engine->config->run_directory, "/", stem, ".txt", nullptr);
    g_autofree char *fuzz_path = g_strconcat(engine->config->run_directory, "/", stem, ".fuzz", nullptr);
    if (record->merged_index != GS_ABSENT) {
        unlink(text_path);
        unlink(fuzz_path);
        return true;
    }
    g_autoptr(GString) text = format_trace(engine, record);
    const gs_word *word = gs_finding_record_get_word(record);
    uint64_t earlier_hash = record->written_word_hash;
    record->written_word_hash = gs_word_hash(word->at, word->count) | 1;
    return gs_file_write_unsynced(text_path, text->str, text->len, fault) &&
           (record->written_word_hash == earlier_hash || write_fuzz_file(store, record, fuzz_path, fault));
}

/* Updates the files of the records that have changed, until deadline_us. */
static void write_finding_files(gs_engine *engine, gint64 deadline_us) {
    gs_finding_store *store = engine->findings.store;
    if (engine->is_finalizing || gs_engine_get_elapsed_s(engine) >= MIN_LOCATING_TIME_S)
        gs_finding_store_locate_records(store);
    gs_fault fault = {};
    for (size_t i = 0; engine->config->run_directory && i < store->records.count; i++) {
        if (store->records.at[i]->revision == store->records.at[i]->written_revision)
            continue;
        if (g_get_monotonic_time() >= deadline_us)
            return;
        if (!update_files(engine, i, &fault)) {
            gs_engine_fail(engine, fault.text);
            break;
        }
    }
    engine->findings.written_revision = store->revision;
}

static bool are_files_due(const gs_engine *engine, gint64 now_us) {
    const gs_finding_state *findings = &engine->findings;
    return engine->has_begun && findings->written_revision != findings->store->revision &&
           (engine->is_finalizing || now_us >= findings->next_write_time_us);
}

/* Thousands of findings take seconds to write. That is done as they come, and at the end before anything that
 * can be cut short. */
static void run_file_writing(gs_engine *engine, gint64 now_us) {
    write_finding_files(engine, engine->is_finalizing ? G_MAXINT64 : now_us + WRITE_SLICE_US);
    engine->findings.next_write_time_us = g_get_monotonic_time() + WRITE_INTERVAL_US;
}

const gs_periodic_task gs_finding_files_task = {are_files_due, run_file_writing};

static json_t *build_finding_json(const gs_engine *engine, size_t index, const gs_mealy *model) {
    const gs_finding_store *store = engine->findings.store;
    const gs_finding_record *record = store->records.at[index];
    const gs_word *word = gs_finding_record_get_word(record);
    json_t *inputs = json_array();
    for (size_t i = 0; i < word->count; i++)
        json_array_append_new(inputs, json_string(gs_names_get(store->input_names, word->at[i])));
    g_autofree char *stem = format_file_stem(record, index);
    g_autofree char *file_name = engine->config->run_directory ? g_strconcat(stem, ".txt", nullptr) : nullptr;
    g_autofree char *command =
        engine->config->command_arguments ? format_replay_command(engine, record) : nullptr;
    return json_pack("{ss so sf sb so* ss* ss* ss* ss* ss*}", "label", record->label, "inputs", inputs,
                     "seconds", record->first_seen_s, "learned",
                     model && gs_finding_store_is_in_model(store, record, model), "confirmed",
                     record->was_ever_replayed ? json_boolean(record->is_confirmed) : nullptr, "place",
                     record->source_location, "source_file", record->source_file, "report", record->report,
                     "file", file_name, "command", command);
}

void gs_engine_publish_findings(gs_engine *engine, const gs_mealy *model, json_t *report) {
    const gs_finding_store *store = engine->findings.store;
    if (engine->is_finalizing)
        write_finding_files(engine, G_MAXINT64);
    json_t *findings = json_array();
    for (size_t i = 0; i < store->records.count; i++)
        if (store->records.at[i]->merged_index == GS_ABSENT)
            json_array_append_new(findings, build_finding_json(engine, i, model));
    engine->progress.published_findings_revision = store->revision;
    json_object_set_new(report, "findings", findings);
}
