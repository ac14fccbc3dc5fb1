/* The entries of corpora that fuzzers may still be writing, deduplicated by content.
 *
 * Fuzzers create a file and then fill it, replace it by a shorter one, rename it and delete it. So an entry
 * is identified by its content, and a file is read again whenever its size or timestamps change. The results
 * of one scan are ordered by path, so that finished corpora always give the same sequence. */
#ifndef GS_CORPUS_TOOLS_FEED_H
#define GS_CORPUS_TOOLS_FEED_H

#include "corpus_tools/stream.h"
#include "targets/target.h"

typedef struct gs_feed gs_feed;

/* The alphabet must outlive the feed. */
gs_feed *gs_feed_create(gs_alphabet *alphabet);
void gs_feed_destroy(gs_feed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_feed, gs_feed_destroy)

/* Adds the corpus at path, which must exist. Its encoding is checked now or, if it is empty, once it has
 * entries. */
bool gs_feed_add_corpus(gs_feed *feed, const char *path, gs_encoding encoding, gs_fault *fault);
/* Adds the output path of one of greystate's fuzz drivers. path need not exist. */
void gs_feed_watch_path(gs_feed *feed, const char *path);

/* Returns whether a scan is due, at the cost of one clock read. Scans take a small, fixed fraction of the
 * time. */
bool gs_feed_is_scan_due(const gs_feed *feed);
/* Enqueues new and changed files, unless files from the last scan are still pending. Fails if a corpus is
 * detected to be in another encoding. */
bool gs_feed_scan_sources(gs_feed *feed, gs_fault *fault);
/* Returns whether the pending files contain a new entry. */
bool gs_feed_has_new_entry(gs_feed *feed);
/* Decodes the next new entry into word, which may then contain transient symbols. Returns false if there is
 * none. */
bool gs_feed_read_entry(gs_feed *feed, gs_word *word);
/* Checks the entry that was just read into word. Fails if its file holds many words, or logs an output that
 * target does not give. Runs target only if the file logs outputs. */
bool gs_feed_verify_entry(const gs_feed *feed, gs_target *target, const gs_word *word, gs_fault *fault);

/* entry_count counts distinct contents. Each file is counted under the status of its last read. */
const gs_corpus_counts *gs_feed_get_counts(const gs_feed *feed);

#endif
