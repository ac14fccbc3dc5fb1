/* A *feature* is any behavior that an entry covers. The first pass keeps, for each feature, the smallest
 * entry that has it, so memory grows with the features and not with the corpus. The second runs those
 * candidates again, the largest first, and drops each that adds no feature. */
#include "corpus_tools/reduce.h"

#include "corpus_tools/codec.h"
#include "corpus_tools/output_directory.h"

typedef enum feature_kind {
    FEATURE_EDGE,
    FEATURE_OUTPUT,
    FEATURE_TRANSITION,
    FEATURE_MISMATCH,
    FEATURE_FINDING
} feature_kind;

typedef struct candidate {
    char *path;
    GString *bytes;
    size_t length;     /* of its word, up to a finding */
    size_t ref_count;  /* the number of features for which it is the best candidate */
    bool is_essential; /* one of those features is a finding */
} candidate;

typedef struct corpus_reducer {
    gs_observer *observer;
    GS_VECTOR(uint64_t) features; /* of the last entry, its findings last */
    size_t finding_feature_count;
    gs_map feature_indices; /* a feature, to its index in best_candidates */
    GS_VECTOR(candidate *) best_candidates;
    GS_VECTOR(uint32_t) finding_indices;
    size_t assumed_timeout_count;
} corpus_reducer;

static void add_feature(corpus_reducer *self, feature_kind kind, uint32_t first, uint32_t second) {
    gs_push(self->features, gs_hash_combine(kind, gs_pack_pair(first, second)));
}

/* The hit count buckets of both fuzzers: 1, 2, 3, 4-7, 8-15, 16-31, 32-127, and more. */
static uint32_t get_hit_count_bucket(uint8_t hit_count) {
    return hit_count < 4                        ? hit_count
           : hit_count >= 32 && hit_count < 128 ? 32
                                                : 1U << (g_bit_storage(hit_count) - 1);
}

static void collect_features(corpus_reducer *self, const gs_word *word) {
    const gs_observer *observer = self->observer;
    self->features.count = 0;
    /* In an endless loop, a count depends on the clock. */
    for (size_t i = 0; i < observer->edges.count; i++)
        add_feature(self, FEATURE_EDGE, observer->edges.at[i].edge,
                    observer->has_timed_out ? 0 : get_hit_count_bucket(observer->edges.at[i].hit_count));
    /* From a mutated message on, outputs may reflect its bytes, which would make every entry unique. */
    for (size_t i = 0; i < observer->outputs.count && !(word->at[i] & GS_TRANSIENT_FLAG); i++)
        add_feature(self, FEATURE_OUTPUT, word->at[i], observer->outputs.at[i]);
    for (size_t i = 0; i + 1 < observer->states.count; i++)
        add_feature(self, FEATURE_TRANSITION, observer->states.at[i], word->at[i]);
    if (observer->has_mismatch)
        add_feature(self, FEATURE_MISMATCH, gs_last(observer->states), word->at[observer->states.count - 1]);
    size_t other_feature_count = self->features.count;
    if (observer->finding_index != GS_ABSENT || observer->is_timeout_assumed)
        add_feature(self, FEATURE_FINDING, observer->finding_index, 0);
    for (uint32_t i = observer->first_new_finding_index; i < observer->target->findings.count; i++)
        add_feature(self, FEATURE_FINDING, i, 0);
    self->finding_feature_count = self->features.count - other_feature_count;
}

static void unref_candidate(candidate *referenced) {
    if (!referenced || --referenced->ref_count)
        return;
    g_free(referenced->path);
    g_string_free(referenced->bytes, TRUE);
    g_free(referenced);
}

static int compare_to_candidate(size_t length, size_t size, const char *path, const candidate *other) {
    if (length != other->length)
        return length < other->length ? -1 : 1;
    return size != other->bytes->len ? (size < other->bytes->len ? -1 : 1) : strcmp(path, other->path);
}

/* Is `entry`, which ran last, the best so far for any of its features? */
static bool is_new_candidate(const corpus_reducer *self, const gs_corpus_entry *entry) {
    for (size_t i = 0; i < self->features.count; i++) {
        uint32_t index = gs_map_get(&self->feature_indices, self->features.at[i]);
        if (index == GS_ABSENT || compare_to_candidate(self->observer->outputs.count, entry->bytes->count,
                                                       entry->path, self->best_candidates.at[index]) < 0)
            return true;
    }
    return false;
}

static bool update_candidates(void *context, const gs_corpus_entry *entry, gs_fault *fault) {
    corpus_reducer *self = context;
    if (!gs_observer_run_entry(self->observer, entry, fault) ||
        !gs_observer_check_logged_outputs(self->observer, entry, fault))
        return false;
    collect_features(self, entry->word);
    if (self->observer->is_timeout_assumed) {
        if (!is_new_candidate(self, entry)) {
            self->assumed_timeout_count++;
            return true;
        }
        if (!gs_observer_verify_timeout(self->observer, entry->word, fault))
            return false;
        collect_features(self, entry->word);
    }
    size_t length = self->observer->outputs.count;
    candidate *new_candidate = nullptr;
    for (size_t i = 0; i < self->features.count; i++) {
        uint32_t index = gs_map_get(&self->feature_indices, self->features.at[i]);
        if (index == GS_ABSENT) {
            index = (uint32_t)self->best_candidates.count;
            gs_map_put(&self->feature_indices, self->features.at[i], index);
            gs_push(self->best_candidates, nullptr);
            if (i + self->finding_feature_count >= self->features.count)
                gs_push(self->finding_indices, index);
        }
        candidate **best = &self->best_candidates.at[index];
        if (*best && compare_to_candidate(length, entry->bytes->count, entry->path, *best) >= 0)
            continue;
        if (!new_candidate) {
            new_candidate = g_new0(candidate, 1);
            new_candidate->path = g_strdup(entry->path);
            new_candidate->bytes =
                g_string_new_len((const char *)entry->bytes->at, (gssize)entry->bytes->count);
            new_candidate->length = length;
        }
        new_candidate->ref_count++;
        unref_candidate(*best);
        *best = new_candidate;
    }
    return true;
}

static int compare_candidate_priority(const void *left, const void *right) {
    const candidate *a = *(candidate *const *)left, *b = *(candidate *const *)right;
    return a->is_essential != b->is_essential ? b->is_essential - a->is_essential
                                              : compare_to_candidate(b->length, b->bytes->len, b->path, a);
}

/* Adds the last entry's features to covered_features. Returns true if any was new. */
static bool merge_features(const corpus_reducer *self, gs_map *covered_features) {
    size_t previous_count = covered_features->count;
    for (size_t i = 0; i < self->features.count; i++)
        gs_map_put(covered_features, self->features.at[i], 0);
    return covered_features->count > previous_count;
}

/* The selected files might all lack the magic prefix, so it is added to each. */
static bool write_candidate(const candidate *selected, gs_encoding encoding, const char *output_directory,
                            gs_fault *fault) {
    g_autoptr(GString) file = g_string_new_len(selected->bytes->str, (gssize)selected->bytes->len);
    if (gs_encoding_resolve_default(encoding) == GS_ENCODING_FUZZ &&
        !gs_has_magic((uint8_t *)file->str, file->len))
        g_string_prepend(file, GS_MAGIC);
    return gs_output_directory_add_file(output_directory, selected->path, file->str, file->len, fault);
}

static bool select_candidates(corpus_reducer *self, const gs_corpus_stream *stream,
                              const char *output_directory, size_t *kept_count, gs_fault *fault) {
    for (size_t i = 0; i < self->finding_indices.count; i++)
        self->best_candidates.at[self->finding_indices.at[i]]->is_essential = true;
    if (self->best_candidates.count)
        qsort(self->best_candidates.at, self->best_candidates.count, sizeof *self->best_candidates.at,
              compare_candidate_priority);
    g_autoptr(gs_word_reader) reader = gs_word_reader_create(stream->alphabet);
    gs_word word = {};
    gs_map covered_features = {};
    bool is_ok = true;
    for (size_t i = 0; i < self->best_candidates.count && is_ok; i++) {
        const candidate *current = self->best_candidates.at[i];
        if (i && current == self->best_candidates.at[i - 1])
            continue;
        gs_word_reader_decode_file(reader, stream->encoding, current->path,
                                   (const uint8_t *)current->bytes->str, current->bytes->len, &word);
        is_ok = gs_corpus_monitor_poll(&stream->monitor, i, self->best_candidates.count, fault) &&
                gs_observer_run_word(self->observer, &word, fault) &&
                gs_observer_verify_timeout(self->observer, &word, fault);
        if (is_ok)
            collect_features(self, &word);
        gs_alphabet_clear_transients(stream->alphabet);
        if (is_ok && (merge_features(self, &covered_features) || current->is_essential)) {
            is_ok = write_candidate(current, stream->encoding, output_directory, fault);
            ++*kept_count;
        }
    }
    gs_word_free(&word);
    gs_map_free(&covered_features);
    return is_ok;
}

bool gs_corpus_reduce(gs_corpus_stream *stream, gs_observer *observer, const char *output_directory,
                      gs_reduction_counts *counts, gs_fault *fault) {
    corpus_reducer self = {.observer = observer};
    *counts = (gs_reduction_counts){};
    /* Running the empty word clears the coverage of gs_init, which belongs to no entry. */
    bool is_ok = gs_observer_run_word(observer, &(gs_word){}, fault) &&
                 gs_corpus_stream_visit_entries(stream, update_candidates, &self, fault) &&
                 select_candidates(&self, stream, output_directory, &counts->kept_count, fault);
    counts->assumed_timeout_count = self.assumed_timeout_count;
    while (self.best_candidates.count)
        unref_candidate(gs_pop(self.best_candidates));
    gs_release(self.best_candidates);
    gs_release(self.features);
    gs_release(self.finding_indices);
    gs_map_free(&self.feature_indices);
    return is_ok;
}
