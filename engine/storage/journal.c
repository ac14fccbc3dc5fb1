/* The meaning of the journal's records. The checksums of record_table.c detect damage. An earlier format has
 * none, so every value is also checked against its range before it is used. */
#include "engine/storage/journal.h"

#include "engine/serialization.h"
#include "engine/storage/finding_records.h"
#include "engine/storage/migration.h"
#include "targets/backends/stream/response.h"

enum { MAX_VALUES_PER_RECORD = 1 << 20, VALUES_PER_NODE = 3 };

static_assert(GS_JOURNAL_COUNTEREXAMPLE == (unsigned)GS_RECORD_COUNTEREXAMPLE &&
              GS_JOURNAL_INTERESTING_INPUT == (unsigned)GS_RECORD_INTERESTING_INPUT);

struct gs_journal {
    gs_record_table *table;
    gs_words pending_words[2];
    bool is_persistent, should_save_cache, has_started;
    gs_journal_counts earlier_counts;
    gs_evidence earlier_evidence;
    /* The state that is already saved in the database. */
    uint32_t input_count, output_count;
    size_t node_count;
    uint64_t tree_revision;
    uint64_t findings_revision, model_digest;
};

static void load_counts(gs_journal *journal) {
    g_autoptr(GVariant) record = gs_record_table_load_single(journal->table, GS_RECORD_COUNTS);
    gs_journal_counts *counts = &journal->earlier_counts;
    journal->has_started = record != nullptr;
    if (record)
        g_variant_get(record, "(dtt)", &counts->elapsed_s, &counts->reset_count, &counts->step_count);
    /* The counts go on growing, and the report has signed integers. */
    if (!gs_is_valid_elapsed_time(counts->elapsed_s) ||
        MAX(counts->reset_count, counts->step_count) > INT64_MAX / 2)
        gs_record_table_reject(journal->table, GS_RECORD_COUNTS);
}

static void load_evidence(gs_journal *journal) {
    g_autoptr(GVariant) record = gs_record_table_load_single(journal->table, GS_RECORD_EVIDENCE);
    gs_evidence *evidence = &journal->earlier_evidence;
    gboolean is_enumerated = FALSE;
    if (record)
        g_variant_get(record, "(tibu)", &evidence->subject_digest, &evidence->extra_state_count,
                      &is_enumerated, &evidence->assumptions);
    evidence->is_enumerated = is_enumerated;
    if (evidence->extra_state_count < -1)
        gs_record_table_reject(journal->table, GS_RECORD_EVIDENCE);
}

gs_journal *gs_journal_open(const gs_engine_config *config, const gs_cancellation *cancellation,
                            gs_fault *fault) {
    g_autoptr(gs_journal) journal = g_new0(gs_journal, 1);
    journal->table = gs_record_table_open(config->run_directory, cancellation);
    journal->is_persistent = config->run_directory != nullptr;
    if (journal->is_persistent && !gs_migrate_journal(journal->table, config, fault))
        return nullptr;
    load_counts(journal);
    load_evidence(journal);
    return gs_record_table_check(journal->table, fault) ? g_steal_pointer(&journal) : nullptr;
}

void gs_journal_close(gs_journal *journal) {
    if (!journal)
        return;
    gs_record_table_close(journal->table);
    for (size_t i = 0; i < G_N_ELEMENTS(journal->pending_words); i++)
        gs_words_free(&journal->pending_words[i]);
    g_free(journal);
}

bool gs_journal_has_started(const gs_journal *journal) {
    return journal->has_started;
}

gs_journal_counts gs_journal_get_counts(const gs_journal *journal) {
    return journal->earlier_counts;
}

gs_evidence gs_journal_get_evidence(const gs_journal *journal) {
    return journal->earlier_evidence;
}

static void restore_outputs(gs_journal *journal, gs_target *target) {
    g_autoptr(GPtrArray) outputs = gs_record_table_load(journal->table, GS_RECORD_OUTPUT);
    for (guint i = 0; i < outputs->len; i++)
        if (gs_names_intern(target->outputs, g_variant_get_string(outputs->pdata[i], nullptr)) != i)
            gs_record_table_reject(journal->table, GS_RECORD_OUTPUT);
    journal->output_count = outputs->len;
}

/* Deletes the cache and the evidence if the target now spells an output of the journal differently. The model
 * is then learned again from the counterexamples. */
static void migrate_response_format(gs_journal *journal, const gs_target *target) {
    const char *format_id = target->response_format_id;
    g_autoptr(GVariant) saved_id = gs_record_table_load_single(journal->table, GS_RECORD_RESPONSE_FORMAT);
    if (!format_id || (saved_id && g_str_equal(g_variant_get_string(saved_id, nullptr), format_id)))
        return;
    bool is_valid = !saved_id;
    for (uint32_t i = 0; i < journal->output_count && is_valid; i++)
        is_valid = gs_response_is_format_1_name_valid(format_id, gs_names_get(target->outputs, i));
    if (!is_valid) {
        gs_record_table_delete(journal->table, GS_RECORD_NODES);
        gs_record_table_delete(journal->table, GS_RECORD_EVIDENCE);
        journal->earlier_evidence = (gs_evidence){};
    }
    gs_record_table_put(journal->table, GS_RECORD_RESPONSE_FORMAT, 0, g_variant_new_string(format_id));
}

/* Returns false if a node is invalid. */
static bool restore_nodes(const gs_journal *journal, GVariant *record, gs_tree *tree) {
    gsize count = 0;
    const uint32_t *values = g_variant_get_fixed_array(record, &count, sizeof *values);
    for (size_t i = 0; i + VALUES_PER_NODE <= count; i += VALUES_PER_NODE) {
        uint32_t parent = values[i], input = values[i + 1], output = values[i + 2];
        if (parent >= tree->nodes.count || input >= journal->input_count ||
            (output & ~GS_TERMINAL_FLAG) >= journal->output_count ||
            gs_tree_get_child(tree, parent, input) != GS_ABSENT)
            return false;
        gs_tree_add_child(tree, parent, input, output);
    }
    return count % VALUES_PER_NODE == 0;
}

static void restore_cache(gs_journal *journal, gs_tree *tree) {
    g_autoptr(GPtrArray) records = gs_record_table_load(journal->table, GS_RECORD_NODES);
    for (guint i = 0; i < records->len; i++)
        if (!restore_nodes(journal, records->pdata[i], tree))
            gs_record_table_reject(journal->table, GS_RECORD_NODES);
    journal->node_count = tree->nodes.count;
}

bool gs_journal_restore_target(gs_journal *journal, gs_target *target, bool should_save_cache,
                               gs_fault *fault) {
    if (journal->is_persistent)
        gs_save_declared_inputs(journal->table, target->alphabet);
    gs_load_extensions(journal->table, target->alphabet);
    journal->input_count = gs_target_inputs(target);
    restore_outputs(journal, target);
    if (!gs_record_table_check(journal->table, fault))
        return false;
    migrate_response_format(journal, target);
    journal->should_save_cache = should_save_cache;
    if (should_save_cache)
        restore_cache(journal, target->tree);
    return gs_record_table_check(journal->table, fault);
}

static bool load_findings(gs_journal *journal, gs_record_kind kind, gs_finding_store *store,
                          gs_fault *fault) {
    g_autoptr(GPtrArray) records = gs_record_table_load(journal->table, kind);
    for (guint i = 0; i < records->len; i++)
        if (!gs_restore_finding_record(store, records->pdata[i]))
            gs_record_table_reject(journal->table, kind);
    return gs_record_table_check(journal->table, fault);
}

bool gs_journal_restore_findings(gs_journal *journal, gs_finding_store *store, gs_fault *fault) {
    bool is_loaded = load_findings(journal, GS_RECORD_FINDING, store, fault);
    journal->findings_revision = store->revision;
    return is_loaded;
}

bool gs_journal_load_stale_findings(gs_journal *journal, gs_finding_store *store, gs_fault *fault) {
    return load_findings(journal, GS_RECORD_STALE_FINDING, store, fault);
}

void gs_journal_discard_stale_findings(gs_journal *journal) {
    gs_record_table_delete(journal->table, GS_RECORD_STALE_FINDING);
}

bool gs_journal_load_words(gs_journal *journal, gs_journal_word_kind kind, const gs_target *target,
                           gs_words *words, gs_fault *fault) {
    g_autoptr(GPtrArray) records = gs_record_table_load(journal->table, (gs_record_kind)kind);
    for (guint i = 0; i < records->len; i++) {
        gs_push(*words, (gs_word){});
        if (!gs_deserialize_word(records->pdata[i], gs_target_inputs(target), &gs_last(*words)))
            gs_record_table_reject(journal->table, (gs_record_kind)kind);
    }
    return gs_record_table_check(journal->table, fault);
}

void gs_journal_append_word(gs_journal *journal, gs_journal_word_kind kind, const gs_word *word) {
    gs_words_add(&journal->pending_words[kind], word->at, word->count);
}

bool gs_journal_has_unsaved_cache(const gs_journal *journal, const gs_target *target) {
    return journal->should_save_cache && (journal->node_count != target->tree->nodes.count ||
                                          journal->tree_revision != target->tree->revision);
}

bool gs_journal_has_unsaved_findings(const gs_journal *journal, const gs_finding_store *store) {
    return journal->findings_revision != store->revision;
}

void gs_journal_discard_cache(gs_journal *journal) {
    gs_record_table_delete(journal->table, GS_RECORD_NODES);
    journal->should_save_cache = false;
}

static void save_cache(gs_journal *journal, const gs_tree *tree) {
    if (journal->tree_revision != tree->revision) {
        gs_record_table_delete(journal->table, GS_RECORD_NODES);
        journal->tree_revision = tree->revision;
        journal->node_count = 1;
    }
    gs_word values = {};
    while (journal->node_count < tree->nodes.count) {
        for (values.count = 0;
             journal->node_count < tree->nodes.count && values.count < MAX_VALUES_PER_RECORD;
             journal->node_count++) {
            const gs_tree_node *node = &tree->nodes.at[journal->node_count];
            gs_word_append(&values, (const uint32_t[]){node->parent, node->input, node->output},
                           VALUES_PER_NODE);
        }
        gs_record_table_append(journal->table, GS_RECORD_NODES, gs_serialize_word(values.at, values.count));
    }
    gs_word_free(&values);
}

static void save_findings(gs_journal *journal, const gs_finding_store *store) {
    if (!journal->is_persistent) /* only its words are read again */
        return;
    for (uint32_t i = 0; i < store->records.count && gs_journal_has_unsaved_findings(journal, store); i++)
        if (store->records.at[i]->revision > journal->findings_revision)
            gs_record_table_put(journal->table, GS_RECORD_FINDING, i,
                                gs_serialize_finding_record(store, store->records.at[i]));
    journal->findings_revision = store->revision;
}

static void save_search(gs_journal *journal, const gs_journal_state *state) {
    const gs_target *target = state->target;
    for (; journal->input_count < gs_target_inputs(target); journal->input_count++)
        gs_record_table_append(journal->table, GS_RECORD_EXTENSION,
                               g_variant_new_string(gs_target_input_name(target, journal->input_count)));
    for (; journal->output_count < gs_names_get_count(target->outputs); journal->output_count++)
        gs_record_table_append(journal->table, GS_RECORD_OUTPUT,
                               g_variant_new_string(gs_names_get(target->outputs, journal->output_count)));
    if (journal->should_save_cache)
        save_cache(journal, target->tree);

    for (gs_record_kind kind = GS_RECORD_COUNTEREXAMPLE; kind <= GS_RECORD_INTERESTING_INPUT; kind++) {
        for (size_t i = 0; i < journal->pending_words[kind].count; i++)
            gs_record_table_append(journal->table, kind,
                                   gs_serialize_word(journal->pending_words[kind].at[i].at,
                                                     journal->pending_words[kind].at[i].count));
        gs_words_free(&journal->pending_words[kind]);
    }
    gs_evidence evidence = state->evidence;
    gs_record_table_put(journal->table, GS_RECORD_EVIDENCE, 0,
                        g_variant_new("(tibu)", evidence.subject_digest, evidence.extra_state_count,
                                      (gboolean)evidence.is_enumerated, evidence.assumptions));
    gs_record_table_put(
        journal->table, GS_RECORD_COUNTS, 0,
        g_variant_new("(dtt)", state->counts.elapsed_s, state->counts.reset_count, state->counts.step_count));
}

bool gs_journal_commit(gs_journal *journal, const gs_journal_state *state, gs_fault *fault) {
    save_findings(journal, state->findings);
    if (state->target)
        save_search(journal, state);
    gs_record_table_commit(journal->table);
    return gs_record_table_check(journal->table, fault);
}

void gs_journal_checkpoint_if_due(gs_journal *journal) {
    gs_record_table_checkpoint_if_due(journal->table);
}

bool gs_journal_announce_model(gs_journal *journal, uint64_t model_digest, gs_fault *fault) {
    gs_record_table_put(journal->table, GS_RECORD_MODEL_DIGESTS, 0,
                        g_variant_new("(tt)", model_digest, journal->model_digest));
    gs_record_table_commit(journal->table);
    journal->model_digest = model_digest;
    return gs_record_table_check(journal->table, fault);
}

bool gs_journal_may_have_written_model(gs_journal *journal, uint64_t model_digest) {
    g_autoptr(GVariant) record = gs_record_table_load_single(journal->table, GS_RECORD_MODEL_DIGESTS);
    guint64 last_digest = model_digest, earlier_digest = 0;
    if (record)
        g_variant_get(record, "(tt)", &last_digest, &earlier_digest);
    bool is_known = journal->has_started && (model_digest == last_digest || model_digest == earlier_digest);
    journal->model_digest = is_known ? model_digest : 0;
    return is_known;
}
