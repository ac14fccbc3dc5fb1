/* The findings of a run, from every source: the search, the preflight check, workers, fuzzers, the sanitizer
 * build and earlier runs. Nothing is removed. A finding that does not recur stays, unconfirmed, and two
 * records that prove to be one fault are merged into the earlier.
 *
 * The store shares no table with a target, since each instance numbers its inputs and outputs in its own way.
 */
#ifndef GS_ENGINE_FINDINGS_FINDING_STORE_H
#define GS_ENGINE_FINDINGS_FINDING_STORE_H

#include "targets/build/symbolizer.h"
#include "targets/target.h"

/* Records with equal keys are one finding. */
typedef struct gs_finding_key {
    const char *label;
    gs_build_variant variant;
    uint64_t location;
} gs_finding_key;

typedef struct gs_finding_record {
    char *label;
    gs_step_status status;
    gs_build_variant variant; /* the build that showed it */
    uint64_t location;
    char *source_location, *source_file, *report; /* may be NULL */
    double first_seen_s;                          /* into the run */

    /* Words are over the store's input_names. */
    gs_word shortest_word;
    bool is_replayed; /* shortest_word has been run again, or needs not be */
    bool was_ever_replayed;
    bool is_confirmed;
    gs_word confirmed_word; /* the shortest that has shown it again */
    GStrv outputs;          /* of that replay; may be NULL */

    uint32_t merged_index; /* of the record that took it in, or GS_ABSENT */
    bool is_located;
    uint64_t revision;                            /* of the store, at its last change */
    uint64_t written_revision, written_word_hash; /* of its files */
} gs_finding_record;

typedef struct gs_finding_store {
    GS_VECTOR(gs_finding_record *) records; /* in order of arrival, merged ones too */
    size_t distinct_count, unreplayed_count;
    uint64_t revision;
    gs_names *input_names;
    gs_alphabet *alphabet; /* the declared inputs, once any target has been seen */

    /* Private. */
    gs_word declared_symbols; /* in input_names, by declared input */
    gs_map index_by_key;
    GHashTable *index_by_source_location;
    gs_symbolizer *symbolizer;
} gs_finding_store;

/* target_directory is that of a built target, or NULL. */
gs_finding_store *gs_finding_store_create(const char *target_directory);
void gs_finding_store_destroy(gs_finding_store *store);
/* Copies the declared inputs, the first time. */
void gs_finding_store_set_alphabet(gs_finding_store *store, const gs_alphabet *alphabet);

/* Adds a finding, or a better word for a known one. `word` is over `alphabet`, and result->output is not
 * read. Returns the record, which is never a merged one. */
gs_finding_record *gs_finding_store_add(gs_finding_store *store, gs_finding_key key,
                                        const gs_step_result *result, const gs_alphabet *alphabet,
                                        const gs_word *word, double elapsed_s);
/* Takes ownership of a record from the journal. Records come in their earlier order. */
void gs_finding_store_restore(gs_finding_store *store, gs_finding_record *record);
/* Notes a replay of `word`, which is over input_names. Takes ownership of `outputs`; NULL if it did not show
 * the finding. */
void gs_finding_store_note_replay(gs_finding_store *store, gs_finding_record *record, const gs_word *word,
                                  GStrv outputs);
/* Merges the record with that of `key`, if that is another. The result has the build and location of `key`.
 */
gs_finding_record *gs_finding_store_merge(gs_finding_store *store, gs_finding_record *record,
                                          gs_finding_key key);
/* Resolves source locations. A compiler gives one line several addresses, and each build its own, so records
 * with one label and one source location are merged. */
void gs_finding_store_locate_records(gs_finding_store *store);

/* The word to show: a confirmed one goes before a shorter one that is not. */
static inline const gs_word *gs_finding_record_get_word(const gs_finding_record *record) {
    return record->is_confirmed ? &record->confirmed_word : &record->shortest_word;
}

/* Converts a word over input_names to one over `alphabet`, which may get transient symbols. */
bool gs_finding_store_parse_word(const gs_finding_store *store, const gs_word *word, gs_alphabet *alphabet,
                                 gs_word *result);
/* The record's word over the model's inputs. False if it has other inputs, or none. */
bool gs_finding_store_get_model_word(const gs_finding_store *store, const gs_finding_record *record,
                                     const gs_mealy *model, gs_word *word);
bool gs_finding_store_is_in_model(const gs_finding_store *store, const gs_finding_record *record,
                                  const gs_mealy *model);
/* Is it a finding over the model's inputs that the model lacks? Those of the sanitizers are in no model. */
bool gs_finding_store_contradicts_model(const gs_finding_store *store, const gs_finding_record *record,
                                        const gs_mealy *model);
/* Tells `target` of a finding of the ordinary build, so that it is shortened and learned. */
void gs_finding_store_give_to_target(const gs_finding_store *store, const gs_finding_record *record,
                                     gs_target *target);

#endif
