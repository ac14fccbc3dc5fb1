#include "engine/findings/finding_store.h"

#include "base/hash.h"

#include <assert.h>

gs_finding_store *gs_finding_store_create(const char *target_directory) {
    gs_finding_store *store = g_new0(gs_finding_store, 1);
    store->input_names = gs_names_create();
    store->index_by_source_location = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    store->symbolizer = target_directory ? gs_symbolizer_create(target_directory) : nullptr;
    return store;
}

void gs_finding_store_destroy(gs_finding_store *store) {
    if (!store)
        return;
    for (size_t i = 0; i < store->records.count; i++) {
        gs_finding_record *record = store->records.at[i];
        g_free(record->label);
        g_free(record->source_location);
        g_free(record->source_file);
        g_free(record->report);
        gs_word_free(&record->shortest_word);
        gs_word_free(&record->confirmed_word);
        g_strfreev(record->outputs);
        g_free(record);
    }
    gs_release(store->records);
    gs_names_unref(store->input_names);
    gs_alphabet_destroy(store->alphabet);
    gs_word_free(&store->declared_symbols);
    gs_map_free(&store->index_by_key);
    g_hash_table_unref(store->index_by_source_location);
    gs_symbolizer_destroy(store->symbolizer);
    g_free(store);
}

void gs_finding_store_set_alphabet(gs_finding_store *store, const gs_alphabet *alphabet) {
    if (store->alphabet)
        return;
    store->alphabet = gs_alphabet_create();
    for (gs_symbol input = 0; input < alphabet->declared_count; input++) {
        const char *name = gs_names_get(alphabet->names, input);
        const gs_message *message = gs_alphabet_get_message(alphabet, input);
        gs_alphabet_declare_input(store->alphabet, name, message->data, message->size, &(gs_fault){});
        gs_push(store->declared_symbols, gs_names_intern(store->input_names, name));
    }
}

static uint64_t hash_key(gs_finding_key key) {
    return gs_hash_bytes(gs_hash_combine(key.location, key.variant), key.label, strlen(key.label));
}

static gs_finding_key get_key(const gs_finding_record *record) {
    return (gs_finding_key){record->label, record->variant, record->location};
}

static uint32_t resolve_index(const gs_finding_store *store, uint32_t index) {
    while (index != GS_ABSENT && store->records.at[index]->merged_index != GS_ABSENT)
        index = store->records.at[index]->merged_index;
    return index;
}

static uint32_t find_index(const gs_finding_store *store, gs_finding_key key) {
    return resolve_index(store, gs_map_get(&store->index_by_key, hash_key(key)));
}

static void set_replayed(gs_finding_store *store, gs_finding_record *record, bool is_replayed) {
    store->unreplayed_count = store->unreplayed_count + !is_replayed - !record->is_replayed;
    record->is_replayed = is_replayed;
    record->revision = ++store->revision;
}

void gs_finding_store_restore(gs_finding_store *store, gs_finding_record *record) {
    bool is_merged = record->merged_index != GS_ABSENT;
    assert(!is_merged || record->merged_index < store->records.count);
    if (find_index(store, get_key(record)) == GS_ABSENT)
        gs_map_put(&store->index_by_key, hash_key(get_key(record)), (uint32_t)store->records.count);
    gs_push(store->records, record);
    store->distinct_count += !is_merged;
    record->was_ever_replayed = record->is_confirmed;
    record->is_replayed = true;
    set_replayed(store, record,
                 is_merged ||
                     (record->is_confirmed && record->confirmed_word.count <= record->shortest_word.count));
}

static void import_word(gs_finding_store *store, const gs_alphabet *alphabet, const gs_word *word,
                        gs_word *result) {
    gs_finding_store_set_alphabet(store, alphabet);
    gs_resize(*result, word->count);
    for (size_t i = 0; i < word->count; i++) {
        gs_symbol input = word->at[i];
        g_autofree char *name =
            input < alphabet->declared_count ? nullptr : gs_alphabet_format_input(alphabet, input);
        result->at[i] = name ? gs_names_intern(store->input_names, name) : store->declared_symbols.at[input];
    }
}

static void keep_text(char **kept, const char *text) {
    if (!*kept && text && *text)
        *kept = g_utf8_make_valid(text, -1);
}

gs_finding_record *gs_finding_store_add(gs_finding_store *store, gs_finding_key key,
                                        const gs_step_result *result, const gs_alphabet *alphabet,
                                        const gs_word *word, double elapsed_s) {
    assert(result->status == GS_STEP_FINDING || result->status == GS_STEP_TIMEOUT);
    uint32_t index = find_index(store, key);
    if (index == GS_ABSENT) {
        index = (uint32_t)store->records.count;
        gs_finding_record *record = g_new(gs_finding_record, 1);
        *record = (gs_finding_record){.label = g_strdup(key.label),
                                      .status = result->status,
                                      .variant = key.variant,
                                      .location = key.location,
                                      .first_seen_s = elapsed_s,
                                      .merged_index = GS_ABSENT};
        gs_finding_store_restore(store, record);
    }
    gs_finding_record *record = store->records.at[index];
    if (!record->report && result->report)
        record->revision = ++store->revision;
    keep_text(&record->report, result->report);
    keep_text(&record->source_location, result->source_location);
    if (gs_is_better_witness(word->count, record->shortest_word.count)) {
        import_word(store, alphabet, word, &record->shortest_word);
        set_replayed(store, record, false);
    }
    return record;
}

static void keep_confirmation(gs_finding_record *record, const gs_word *word, GStrv outputs) {
    if (record->is_confirmed && record->confirmed_word.count <= word->count) {
        g_strfreev(outputs);
        return;
    }
    record->is_confirmed = record->was_ever_replayed = true;
    gs_word_assign(&record->confirmed_word, word->at, word->count);
    g_strfreev(record->outputs);
    record->outputs = outputs;
}

void gs_finding_store_note_replay(gs_finding_store *store, gs_finding_record *record, const gs_word *word,
                                  GStrv outputs) {
    record->was_ever_replayed = true;
    if (outputs)
        keep_confirmation(record, word, outputs);
    set_replayed(store, record, word->count <= record->shortest_word.count);
}

/* The result has the identity of the record at identity_index. */
static gs_finding_record *merge_records(gs_finding_store *store, uint32_t index, uint32_t identity_index) {
    gs_finding_record *kept = store->records.at[MIN(index, identity_index)];
    gs_finding_record *merged = store->records.at[MAX(index, identity_index)];
    if (kept == merged)
        return kept;
    if (identity_index > index) { /* swapped, so that both keys are still in the journal */
        gs_finding_key key = get_key(kept);
        kept->status = merged->status;
        kept->variant = merged->variant;
        kept->location = merged->location;
        kept->is_located = false;
        merged->variant = key.variant;
        merged->location = key.location;
    }
    keep_text(&kept->report, merged->report);
    keep_text(&kept->source_location, merged->source_location);
    keep_text(&kept->source_file, merged->source_file);
    if (merged->is_confirmed)
        keep_confirmation(kept, &merged->confirmed_word, g_strdupv(merged->outputs));
    bool is_replayed = kept->is_replayed;
    if (gs_is_better_witness(merged->shortest_word.count, kept->shortest_word.count)) {
        gs_word_assign(&kept->shortest_word, merged->shortest_word.at, merged->shortest_word.count);
        is_replayed = merged->is_replayed;
    }
    set_replayed(store, kept, is_replayed);
    set_replayed(store, merged, true);
    merged->merged_index = MIN(index, identity_index);
    store->distinct_count--;
    return kept;
}

static uint32_t get_index(const gs_finding_store *store, const gs_finding_record *record) {
    uint32_t index = 0;
    while (store->records.at[index] != record)
        index++;
    return index;
}

gs_finding_record *gs_finding_store_merge(gs_finding_store *store, gs_finding_record *record,
                                          gs_finding_key key) {
    uint32_t index = find_index(store, key);
    return index == GS_ABSENT ? record
                              : merge_records(store, resolve_index(store, get_index(store, record)), index);
}

static void locate_record(gs_finding_store *store, uint32_t index) {
    gs_finding_record *record = store->records.at[index];
    record->is_located = true;
    if (!record->source_location && store->symbolizer) {
        record->source_location =
            gs_symbolizer_format_location(store->symbolizer, record->variant, record->location);
        record->revision = ++store->revision;
    }
    if (!record->source_location)
        return;
    if (!record->source_file && store->symbolizer)
        record->source_file =
            gs_symbolizer_get_source_file(store->symbolizer, record->variant, record->location);
    g_autofree char *key = g_strconcat(record->label, "\n", record->source_location, nullptr);
    gpointer value = nullptr;
    if (!g_hash_table_lookup_extended(store->index_by_source_location, key, nullptr, &value)) {
        g_hash_table_insert(store->index_by_source_location, g_steal_pointer(&key), GUINT_TO_POINTER(index));
        return;
    }
    uint32_t other_index = resolve_index(store, GPOINTER_TO_UINT(value));
    bool is_nearer_ordinary_build = record->variant < store->records.at[other_index]->variant;
    merge_records(store, is_nearer_ordinary_build ? other_index : index,
                  is_nearer_ordinary_build ? index : other_index)
        ->is_located = true;
}

/* A record from a journal of format 1 has no location. One word shows one fault, so a record with its label
 * and its word supplies that. */
static void merge_unlocated_record(gs_finding_store *store, uint32_t index) {
    const gs_finding_record *record = store->records.at[index];
    for (uint32_t i = 0; i < store->records.count && record->merged_index == GS_ABSENT && !record->location;
         i++) {
        const gs_finding_record *other = store->records.at[i];
        if (other->merged_index == GS_ABSENT && other->location && strcmp(other->label, record->label) == 0 &&
            gs_word_is_equal(&other->shortest_word, &record->shortest_word))
            merge_records(store, index, i);
    }
}

void gs_finding_store_locate_records(gs_finding_store *store) {
    for (uint32_t i = 0; i < store->records.count; i++) {
        if (!store->records.at[i]->was_ever_replayed)
            merge_unlocated_record(store, i);
        if (!store->records.at[i]->is_located && store->records.at[i]->merged_index == GS_ABSENT)
            locate_record(store, i);
    }
}

bool gs_finding_store_parse_word(const gs_finding_store *store, const gs_word *word, gs_alphabet *alphabet,
                                 gs_word *result) {
    gs_resize(*result, word->count);
    for (size_t i = 0; i < word->count; i++)
        if ((result->at[i] = gs_alphabet_parse_input(
                 alphabet, gs_names_get(store->input_names, word->at[i]))) == GS_ABSENT)
            return false;
    return true;
}

bool gs_finding_store_get_model_word(const gs_finding_store *store, const gs_finding_record *record,
                                     const gs_mealy *model, gs_word *word) {
    const gs_word *own_word = gs_finding_record_get_word(record);
    gs_resize(*word, own_word->count);
    for (size_t i = 0; i < word->count; i++) {
        word->at[i] = gs_names_find(model->input_names, gs_names_get(store->input_names, own_word->at[i]));
        if (word->at[i] >= model->input_count)
            return false;
    }
    return word->count > 0;
}

/* Returns whether the model has the record's inputs, and sets *is_in_model. */
static bool look_up_in_model(const gs_finding_store *store, const gs_finding_record *record,
                             const gs_mealy *model, bool *is_in_model) {
    gs_word word = {};
    bool has_inputs = gs_finding_store_get_model_word(store, record, model, &word);
    *is_in_model = has_inputs && gs_mealy_halts_with(model, &word, record->label);
    gs_word_free(&word);
    return has_inputs;
}

bool gs_finding_store_is_in_model(const gs_finding_store *store, const gs_finding_record *record,
                                  const gs_mealy *model) {
    bool is_in_model = false;
    return look_up_in_model(store, record, model, &is_in_model) && is_in_model;
}

bool gs_finding_store_contradicts_model(const gs_finding_store *store, const gs_finding_record *record,
                                        const gs_mealy *model) {
    bool is_in_model = false;
    return record->merged_index == GS_ABSENT && record->variant != GS_VARIANT_SANITIZED &&
           look_up_in_model(store, record, model, &is_in_model) && !is_in_model;
}

void gs_finding_store_give_to_target(const gs_finding_store *store, const gs_finding_record *record,
                                     gs_target *target) {
    size_t transient_count = target->alphabet->transients.count;
    gs_word word = {};
    if (record->merged_index == GS_ABSENT && record->variant == GS_VARIANT_FAST &&
        gs_finding_store_parse_word(store, gs_finding_record_get_word(record), target->alphabet, &word))
        gs_target_record_finding(target,
                                 &(gs_step_result){.status = record->status,
                                                   .output = gs_names_intern(target->outputs, record->label),
                                                   .location = record->location},
                                 &word);
    gs_alphabet_truncate_transients(target->alphabet, transient_count);
    gs_word_free(&word);
}
