#include "engine/storage/finding_records.h"

#define BUILD_FORMAT "(syytdmsms@asb@as@asu)"

static GVariant *serialize_names(const gs_names *names, const gs_word *word) {
    g_autofree const char **texts = g_new(const char *, word->count);
    for (size_t i = 0; i < word->count; i++)
        texts[i] = gs_names_get(names, word->at[i]);
    return g_variant_new_strv(texts, (gssize)word->count);
}

GVariant *gs_serialize_finding_record(const gs_finding_store *store, const gs_finding_record *record) {
    return g_variant_new(BUILD_FORMAT, record->label, (guint8)record->status, (guint8)record->variant,
                         record->location, record->first_seen_s, record->source_location, record->report,
                         serialize_names(store->input_names, &record->shortest_word),
                         (gboolean)record->is_confirmed,
                         serialize_names(store->input_names, &record->confirmed_word),
                         g_variant_new_strv((const char *const *)record->outputs, record->outputs ? -1 : 0),
                         record->merged_index);
}

/* Its location is an offset in a build by another compiler, so only the bit that names the sanitizer build is
 * kept. The replay that confirms the finding locates it again. */
GVariant *gs_migrate_format_1_finding(GVariant *record) {
    const char *label = nullptr;
    guint64 location = 0;
    double first_seen_s = 0;
    g_autoptr(GVariant) inputs = nullptr;
    g_variant_get(record, "(&std@as)", &label, &location, &first_seen_s, &inputs);
    guint8 status = strcmp(label, GS_HANG_LABEL) == 0 ? GS_STEP_TIMEOUT : GS_STEP_FINDING;
    guint8 variant = location >> 63 ? GS_VARIANT_SANITIZED : GS_VARIANT_FAST;
    return g_variant_new(BUILD_FORMAT, label, status, variant, (guint64)0, first_seen_s, nullptr, nullptr,
                         inputs, FALSE, g_variant_new_strv(nullptr, 0), g_variant_new_strv(nullptr, 0),
                         GS_ABSENT);
}

static void intern_names(gs_names *names, const char *const *texts, gs_word *word) {
    for (; *texts; texts++)
        gs_push(*word, gs_names_intern(names, *texts));
}

bool gs_restore_finding_record(gs_finding_store *store, GVariant *variant) {
    gs_finding_record record = {};
    guint8 status = 0, build_variant = 0;
    gboolean is_confirmed = FALSE;
    const char *label = nullptr, *source_location = nullptr, *report = nullptr;
    g_autofree const char **shortest_word = nullptr, **confirmed_word = nullptr, **outputs = nullptr;
    g_variant_get(variant, "(&syytdm&sm&s^a&sb^a&s^a&su)", &label, &status, &build_variant, &record.location,
                  &record.first_seen_s, &source_location, &report, &shortest_word, &is_confirmed,
                  &confirmed_word, &outputs, &record.merged_index);
    if ((status != GS_STEP_FINDING && status != GS_STEP_TIMEOUT) || build_variant > GS_VARIANT_SANITIZED ||
        !gs_is_valid_elapsed_time(record.first_seen_s) ||
        (record.merged_index != GS_ABSENT && record.merged_index >= store->records.count))
        return false;
    record.label = g_strdup(label);
    record.status = status;
    record.variant = build_variant;
    record.source_location = g_strdup(source_location);
    record.report = g_strdup(report);
    record.is_confirmed = is_confirmed;
    record.outputs = g_strdupv((char **)outputs);
    intern_names(store->input_names, shortest_word, &record.shortest_word);
    intern_names(store->input_names, confirmed_word, &record.confirmed_word);
    gs_finding_store_restore(store, g_memdup2(&record, sizeof record));
    return true;
}
