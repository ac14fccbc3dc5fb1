#include "corpus_tools/feed.h"

#include "base/hash.h"
#include "corpus_tools/encoding_detection.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
    MIN_SCAN_INTERVAL_US = 20000,
    SCAN_INTERVAL_FACTOR = 50, /* ratio of the interval to the duration of the preceding scan */
    /* File timestamps are coarse, so a younger file may change again without a new timestamp. */
    MIN_STABLE_AGE_US = 50000,
};

typedef struct corpus_source {
    char *path;
    gs_encoding encoding;
    bool is_encoding_checked;
} corpus_source;

typedef struct tracked_file {
    uint64_t metadata_hash; /* of its size and timestamps; 0 if those are unreliable */
    gs_file_status status;
} tracked_file;

typedef struct pending_file {
    char *path;
    uint32_t source_index, file_index;
    bool is_regular;
} pending_file;

struct gs_feed {
    gs_word_reader *reader;
    GS_VECTOR(corpus_source) sources;
    GS_VECTOR(tracked_file) files;
    gs_map file_indices;                   /* hash of a path, to its index in files */
    gs_map content_hashes;                 /* of all entries so far */
    GS_VECTOR(pending_file) pending_files; /* to be read, in reverse order */
    uint32_t current_source_index;         /* valid during a scan */
    gint64 next_scan_time_us;
    /* Of the file that was read last. */
    char *path;
    gs_bytes bytes;
    const gs_trace_details *details;
    gs_encoding encoding;
    bool has_unread_entry; /* bytes is an entry that has not been returned yet */
    gs_corpus_counts counts;
};

gs_feed *gs_feed_create(gs_alphabet *alphabet) {
    gs_feed *feed = g_new0(gs_feed, 1);
    feed->reader = gs_word_reader_create(alphabet);
    return feed;
}

void gs_feed_destroy(gs_feed *feed) {
    if (!feed)
        return;
    while (feed->sources.count)
        g_free(gs_pop(feed->sources).path);
    while (feed->pending_files.count)
        g_free(gs_pop(feed->pending_files).path);
    gs_release(feed->sources);
    gs_release(feed->pending_files);
    gs_release(feed->files);
    gs_release(feed->bytes);
    g_free(feed->path);
    gs_map_free(&feed->file_indices);
    gs_map_free(&feed->content_hashes);
    gs_word_reader_destroy(feed->reader);
    g_free(feed);
}

static void add_source(gs_feed *feed, const char *path, gs_encoding encoding, bool is_encoding_checked) {
    gs_push(feed->sources, (corpus_source){g_strdup(path), encoding, is_encoding_checked});
    feed->next_scan_time_us = 0;
}

bool gs_feed_add_corpus(gs_feed *feed, const char *path, gs_encoding encoding, gs_fault *fault) {
    if (!gs_corpus_check_path(path, fault))
        return false;
    gs_detection_result result = gs_corpus_detect_encoding(&path, 1, feed->reader, encoding, nullptr, fault);
    if (result != GS_DETECTION_MISMATCH)
        add_source(feed, path, encoding, result == GS_DETECTION_MATCH);
    return result != GS_DETECTION_MISMATCH;
}

void gs_feed_watch_path(gs_feed *feed, const char *path) {
    add_source(feed, path, GS_ENCODING_FUZZ, true);
}

static gint64 convert_to_microseconds(struct timespec time) {
    return time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

static uint64_t hash_file_metadata(const gs_corpus_file *file) {
    struct stat status;
    if (fstatat(file->directory_fd, file->name, &status, 0) != 0 ||
        ABS(g_get_real_time() - convert_to_microseconds(status.st_ctim)) < MIN_STABLE_AGE_US)
        return 0;
    uint64_t metadata_hash = gs_hash_combine(status.st_ino, (uint64_t)status.st_size);
    return gs_hash_combine(metadata_hash, (uint64_t)convert_to_microseconds(status.st_ctim));
}

static bool enqueue_file(void *context, const gs_corpus_file *file) {
    gs_feed *feed = context;
    uint64_t path_hash = XXH3_64bits(file->path, strlen(file->path)),
             metadata_hash = hash_file_metadata(file);
    uint32_t file_index = gs_map_get(&feed->file_indices, path_hash);
    if (file_index == GS_ABSENT) {
        file_index = (uint32_t)feed->files.count;
        gs_map_put(&feed->file_indices, path_hash, file_index);
        gs_push(feed->files, (tracked_file){.status = GS_FILE_MISSING});
        feed->counts.file_counts[GS_FILE_MISSING]++;
    }
    if (!metadata_hash || metadata_hash != feed->files.at[file_index].metadata_hash)
        gs_push(feed->pending_files, (pending_file){g_strdup(file->path), feed->current_source_index,
                                                    file_index, file->is_regular});
    feed->files.at[file_index].metadata_hash = metadata_hash;
    return true;
}

static int compare_files_descending(const void *left, const void *right) {
    const pending_file *a = left, *b = right;
    return a->source_index != b->source_index
               ? (a->source_index < b->source_index) - (a->source_index > b->source_index)
               : strcmp(b->path, a->path);
}

bool gs_feed_is_scan_due(const gs_feed *feed) {
    return feed->sources.count && g_get_monotonic_time() >= feed->next_scan_time_us;
}

bool gs_feed_scan_sources(gs_feed *feed, gs_fault *fault) {
    if (feed->pending_files.count)
        return true;
    gint64 start_us = g_get_monotonic_time();
    for (feed->current_source_index = 0; feed->current_source_index < feed->sources.count;
         feed->current_source_index++) {
        corpus_source *source = &feed->sources.at[feed->current_source_index];
        const char *path = source->path;
        gs_detection_result result =
            source->is_encoding_checked
                ? GS_DETECTION_MATCH
                : gs_corpus_detect_encoding(&path, 1, feed->reader, source->encoding, nullptr, fault);
        if (result == GS_DETECTION_MISMATCH)
            return false;
        source->is_encoding_checked = result == GS_DETECTION_MATCH;
        gs_corpus_visit_files(path, enqueue_file, feed);
    }
    if (feed->pending_files.count)
        qsort(feed->pending_files.at, feed->pending_files.count, sizeof *feed->pending_files.at,
              compare_files_descending);
    gint64 end_us = g_get_monotonic_time();
    feed->next_scan_time_us = end_us + MAX(MIN_SCAN_INTERVAL_US, (end_us - start_us) * SCAN_INTERVAL_FACTOR);
    return true;
}

/* Reads file into feed->bytes. Returns true if its content is a new entry. */
static bool read_pending_file(gs_feed *feed, const pending_file *file) {
    const corpus_source *source = &feed->sources.at[file->source_index];
    tracked_file *tracked = &feed->files.at[file->file_index];
    feed->counts.file_counts[tracked->status]--;
    tracked->status = gs_corpus_read_file(
        &(gs_corpus_file){file->path, AT_FDCWD, file->path, file->is_regular}, &feed->bytes);
    feed->counts.file_counts[tracked->status]++;
    /* A file that was filled after encoding detection found no entries is deferred to the next scan. */
    bool needs_encoding_check = tracked->status == GS_FILE_READ && !source->is_encoding_checked;
    if (needs_encoding_check || tracked->status == GS_FILE_MISSING)
        tracked->metadata_hash = 0;
    if (needs_encoding_check || tracked->status != GS_FILE_READ)
        return false;
    gs_encoding encoding = gs_encoding_resolve_default(source->encoding);
    uint64_t content_hash = gs_hash_bytes(encoding, feed->bytes.at, feed->bytes.count);
    if (gs_map_get(&feed->content_hashes, content_hash) != GS_ABSENT)
        return false;
    gs_map_put(&feed->content_hashes, content_hash, 0);
    return true;
}

bool gs_feed_has_new_entry(gs_feed *feed) {
    while (!feed->has_unread_entry && feed->pending_files.count) {
        pending_file file = gs_pop(feed->pending_files);
        feed->has_unread_entry = read_pending_file(feed, &file);
        feed->encoding = feed->sources.at[file.source_index].encoding;
        g_free(feed->path);
        feed->path = file.path;
    }
    return feed->has_unread_entry;
}

bool gs_feed_read_entry(gs_feed *feed, gs_word *word) {
    if (!gs_feed_has_new_entry(feed))
        return false;
    feed->has_unread_entry = false;
    feed->counts.entry_count++;
    feed->details = gs_word_reader_decode_file(feed->reader, feed->encoding, feed->path, feed->bytes.at,
                                               feed->bytes.count, word);
    feed->counts.unknown_token_count += feed->details->unknown_count;
    return true;
}

bool gs_feed_verify_entry(const gs_feed *feed, gs_target *target, const gs_word *word, gs_fault *fault) {
    if (!gs_trace_check_format(feed->details, feed->path, fault))
        return false;
    if (!feed->details->logged_outputs.count)
        return true;
    gs_word outputs = {};
    gs_resize(outputs, word->count);
    bool used_full_timeout = target->use_full_timeout;
    target->use_full_timeout = true;
    gs_target_reset(target);
    gs_target_run_inputs(target, word->at, word->count, outputs.at);
    target->use_full_timeout = used_full_timeout;
    bool is_valid = gs_target_is_stopped(target) ||
                    gs_trace_check_outputs(feed->details, feed->path, &outputs, target->outputs, fault);
    gs_word_free(&outputs);
    return is_valid;
}

const gs_corpus_counts *gs_feed_get_counts(const gs_feed *feed) {
    return &feed->counts;
}
