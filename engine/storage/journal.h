/* The persistent state of a run: an SQLite log of all results that are expensive to recompute, from which a
 * run is resumed. A commit is atomic, so a kill or a full disk preserves the previous commit. */
#ifndef GS_ENGINE_STORAGE_JOURNAL_H
#define GS_ENGINE_STORAGE_JOURNAL_H

#include "engine/config.h"
#include "engine/evidence.h"
#include "engine/findings/finding_store.h"

typedef struct gs_journal gs_journal;

typedef enum gs_journal_word_kind {
    GS_JOURNAL_COUNTEREXAMPLE,
    GS_JOURNAL_INTERESTING_INPUT
} gs_journal_word_kind;

typedef struct gs_journal_counts {
    double elapsed_s;
    uint64_t reset_count, step_count;
} gs_journal_counts;

/* What a commit saves. */
typedef struct gs_journal_state {
    const gs_target *target; /* NULL saves only the findings */
    const gs_finding_store *findings;
    gs_evidence evidence;
    gs_journal_counts counts;
} gs_journal_state;

/* Opens or creates the journal in config->run_directory, or one in memory if that is NULL. Migrates it to the
 * current format and to added inputs. Fails if it is corrupt, has a later format, or is of another target.
 * `cancellation` ends a wait for the disk, and must outlive the journal. */
gs_journal *gs_journal_open(const gs_engine_config *config, const gs_cancellation *cancellation,
                            gs_fault *fault);
void gs_journal_close(gs_journal *journal);
/* Deletes the saved query cache, which is unreliable, and stops saving it. */
void gs_journal_discard_cache(gs_journal *journal);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_journal, gs_journal_close)

/* Returns true if an earlier process started learning. */
bool gs_journal_has_started(const gs_journal *journal);
/* These return the values from when the journal was opened. */
gs_journal_counts gs_journal_get_counts(const gs_journal *journal);
gs_evidence gs_journal_get_evidence(const gs_journal *journal);
bool gs_journal_restore_findings(gs_journal *journal, gs_finding_store *store, gs_fault *fault);
/* Adds the findings from before a change of the target to `store`, which is not the run's. */
bool gs_journal_load_stale_findings(gs_journal *journal, gs_finding_store *store, gs_fault *fault);
/* Takes effect with the next commit. */
void gs_journal_discard_stale_findings(gs_journal *journal);
/* Restores the alphabet extensions and the query cache into `target`, which must have run nothing. If
 * `should_save_cache`, target->tree is stored in the journal. */
bool gs_journal_restore_target(gs_journal *journal, gs_target *target, bool should_save_cache,
                               gs_fault *fault);
/* Appends the journaled words of `kind` to `words`, oldest first. */
bool gs_journal_load_words(gs_journal *journal, gs_journal_word_kind kind, const gs_target *target,
                           gs_words *words, gs_fault *fault);

/* Queues `word` for the next commit. */
void gs_journal_append_word(gs_journal *journal, gs_journal_word_kind kind, const gs_word *word);
/* Returns true if target->tree has changes that the next commit would save. */
bool gs_journal_has_unsaved_cache(const gs_journal *journal, const gs_target *target);
bool gs_journal_has_unsaved_findings(const gs_journal *journal, const gs_finding_store *store);
/* Never waits for the disk. */
bool gs_journal_commit(gs_journal *journal, const gs_journal_state *state, gs_fault *fault);
/* Call it between commits, to bound the size of the journal's files. Waits for the disk until cancelled. */
void gs_journal_checkpoint_if_due(gs_journal *journal);

/* Saves the digest of a model that is about to be written, beside that of the one before. */
bool gs_journal_announce_model(gs_journal *journal, uint64_t model_digest, gs_fault *fault);
/* False if the digest is neither of those. A journal that began in format 1 may have none to compare with. */
bool gs_journal_may_have_written_model(gs_journal *journal, uint64_t model_digest);

#endif
