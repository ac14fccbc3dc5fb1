/* The state of one run, and the calls between the files of engine/. Each group of fields has one file that
 * writes it. */
#ifndef GS_ENGINE_STATE_H
#define GS_ENGINE_STATE_H

#include "engine/engine.h"
#include "engine/findings/shortener.h"
#include "engine/parallel/worker_pool.h"
#include "engine/scheduler.h"
#include "engine/storage/journal.h"
#include "learner/learner.h"
#include "oracle/explorer/explorer.h"
#include "plugin/crash_reader.h"
#include "targets/diagnostics/preflight_check.h"

/* What is built on the target's outputs, and is built again if one of them proves wrong. See search.c. */
typedef struct gs_search_state {
    gs_learner *learner; /* NULL when a specification is tested */
    gs_oracle *oracle;
    gs_explorer *explorer;   /* if the chain has one */
    gs_mealy *fixed_model;   /* takes the hypothesis's role: the specification, or the explorer's machine */
    gs_words replayed_words; /* journaled counterexamples that the learner has yet to get, last first */
    bool is_replaying;
    gs_word
        submitted_lengths; /* by finding of the target: the length of the word that the learner last got */
    uint64_t compared_revision; /* of the model, when it was last compared with the reference */
    gint64 idle_until_us;
    bool is_refining; /* the learner is in the middle of its work */
    gs_shortener shortener;
    size_t shared_input_count; /* of oracle->search.interesting_inputs */

    /* See verification.c. */
    uint64_t verified_round;       /* whose hypothesis passed the checks that are made once for each */
    size_t verified_timeout_count; /* of oracle->search.assumed_timeouts */

    /* See timeout_check.c. */
    gs_map sampled_timeouts;          /* hashes of the words to the view's timeouts that have been run */
    uint64_t timeout_view_generation; /* whose timeouts have all been run */
} gs_search_state;

/* The model that the run had before its learner started again. See saved_model.c. */
typedef struct gs_saved_model {
    gs_mealy *machine;
    bool is_exact; /* it stands until the new model is as large, and not only until the journal is replayed */
    bool lacks_inputs; /* inputs have been added since, so `machine` is NULL */
    gs_evidence evidence;
} gs_saved_model;

/* See workers.c. */
typedef struct gs_worker_state {
    gs_worker_pool *pool;
    uint64_t reset_count, step_count, test_count; /* of pools that have stopped */
    uint64_t counterexample_count;
    uint64_t replica_id, replica_revision, work_at_replica, next_exchange_work;
    gint64 next_exchange_time_us;
} gs_worker_state;

/* See engine/findings/. */
typedef struct gs_finding_state {
    gs_finding_store *store;
    gs_crash_reader *crash_reader; /* if a fuzzer runs */
    bool has_unread_crashes, has_driver_records;
    bool has_shortening_work;
    uint64_t work_at_last_finding;
    uint64_t written_revision; /* of the store, when all files were last current */
    gint64 next_write_time_us;
    gs_words sanitizer_queue;
    gs_shortener sanitizer_shortener;
} gs_finding_state;

/* See report.c and periodic.c. Times are by g_get_monotonic_time. */
typedef struct gs_progress_state {
    gint64 start_time_us; /* now, less the duration of the run and of those that it resumes */
    gint64 last_progress_time_us;
    size_t state_count, finding_count; /* at that time */
    json_t *timeline, *notes;
    double next_timeline_point_s;
    bool has_diagnosed_outputs;

    gint64 last_commit_time_us, last_poll_time_us, next_listener_time_us, next_memory_check_time_us;
    gint64 next_crash_scan_time_us, next_report_time_us, last_publish_time_us;
    uint64_t work_at_last_poll;
    uint64_t published_model_id, published_revision, published_findings_revision;
    double publish_us_per_transition; /* as last measured */
} gs_progress_state;

struct gs_engine {
    const gs_engine_config *config;
    gs_result *result;
    gs_scheduler *scheduler;
    gs_journal *journal;
    gs_random random;

    gs_cancellation cancellation; /* of every target; its deadline moves from phase to phase */
    gint64 time_limit_us;     /* when --time expires; 0 for never, and while a user's journal is replayed */
    gint64 stop_time_us;      /* when result->stop_cause was set */
    gint64 interrupt_time_us; /* of a signal that came after that */
    bool has_begun;           /* there is something to report and to resume */
    bool is_finalizing;
    bool has_mpi_ranks; /* which must be told to end */

    gs_target *target;
    gs_target *instances[GS_VARIANT_SANITIZED + 1]; /* by variant, with a new process for each word */
    gs_preflight_result preflight;
    gs_journal_counts earlier_counts; /* of the runs that this one resumes */
    const gs_algorithm *algorithm;
    gs_mealy *reference;
    gs_ltl *ltl;

    gs_evidence evidence;      /* cleared by whatever contradicts or changes the model */
    uint64_t subject_digest;   /* cached for the model with this identity, */
    uint64_t digest_model_key; /* a hash of its id, its revision and the size of the alphabet */
    gs_map verified_timeouts;  /* hashes of the words and states that have had the full timeout */
    unsigned timeout_restart_count;
    bool is_timeout_refuted; /* the present inconsistency is a slow step that was taken for a hang */
    uint64_t extra_work;     /* for waits that no target counts */

    gs_search_state search;
    gs_saved_model saved;
    gs_worker_state workers;
    gs_finding_state findings;
    gs_progress_state progress;
};

/* Work units between two turns of the scheduler, where steps are cheap. */
constexpr uint64_t GS_QUANTUM = 4096;

/* engine.c */

/* Ends the search, and cancels every target. The first cause is kept, except that a failure replaces it. */
void gs_engine_stop(gs_engine *engine, gs_stop_cause cause);
void gs_engine_fail(gs_engine *engine, const char *message);
/* May a task go on? Sets the cause if the token is cancelled. */
bool gs_engine_is_running(gs_engine *engine);
void gs_engine_start_time_limit(gs_engine *engine);
/* Is the outcome a function of the seed? Then only work units may schedule the tasks. */
bool gs_engine_is_repeatable(const gs_engine *engine);
/* Is --time so close that what has been found should be verified now? `reserve_s` is the time that needs. */
bool gs_engine_is_near_time_limit(const gs_engine *engine, double reserve_s);

/* instances.c */

/* Opens engine->target, after the preflight check, and restores it from the journal. */
void gs_engine_open_target(gs_engine *engine);
/* Returns an instance of a built target that runs every word in a new process, or NULL if the run has failed
 * or is cancelled. */
gs_target *gs_engine_get_instance(gs_engine *engine, gs_build_variant variant);
/* Runs a word over `alphabet` on `instance` from a reset. False if the instance was stopped. */
bool gs_engine_run_word(gs_engine *engine, gs_target *instance, const gs_alphabet *alphabet,
                        const gs_word *word, gs_word *outputs);
/* Clears GS_STOP_REQUESTED in every instance, and sets the token's deadline; 0 for none. */
void gs_engine_resume_targets(gs_engine *engine, gint64 deadline_us);
void gs_engine_close_targets(gs_engine *engine);
void gs_engine_get_counts(const gs_engine *engine, uint64_t *reset_count, uint64_t *step_count);
uint64_t gs_engine_get_total_work(const gs_engine *engine);
const char *gs_engine_get_reset_mode(const gs_engine *engine);

/* search.c */

/* Creates the learner and the chain, and queues the journal's counterexamples for them. */
void gs_engine_create_search(gs_engine *engine);
void gs_engine_destroy_search(gs_engine *engine);
/* The machine that the oracles test, or NULL before the first hypothesis. */
const gs_mealy *gs_engine_get_model(const gs_engine *engine);

/* recovery.c */

/* For a target that has stopped with an inconsistency: finds the cause, and starts the search again or fails.
 */
void gs_engine_recover(gs_engine *engine);

/* verification.c */

/* Does the search's instance run many words in one process, where there could be one for each? */
bool gs_engine_has_unchecked_reset(const gs_engine *engine);
/* Stops the target because a new process has disagreed with it. */
void gs_engine_require_fresh_process(gs_engine *engine);
/* Do the chain's results merit a better verdict than engine->evidence gives? */
bool gs_engine_has_unverified_results(const gs_engine *engine);
/* The checks before a verdict, which update engine->evidence. Returns true if they found a counterexample. */
[[nodiscard]] bool gs_engine_verify_model(gs_engine *engine, gs_word *counterexample);
/* For a word on which the search's instance differs from the model: stops the target if a new process does
 * not. Returns true if the mismatch stands. */
bool gs_engine_confirm_mismatch_afresh(gs_engine *engine, const gs_word *word);
uint64_t gs_engine_compute_subject_digest(const gs_engine *engine, const gs_mealy *minimal_model);
gs_verdict gs_engine_get_verdict(gs_engine *engine);
unsigned gs_engine_get_assumptions(const gs_engine *engine, const gs_mealy *model);

/* tasks/timeout_check.c */

/* Gives the last step of `word` the full timeout, unless it has had it. Reports an inconsistency if the step
 * returns. Returns true if it is a real timeout. */
bool gs_engine_verify_timeout(gs_engine *engine, const gs_word *word);

/* tasks/workers.c */

void gs_engine_start_explorers(gs_engine *engine);
/* Takes in their last findings. Accepts a run without workers. */
void gs_engine_stop_workers(gs_engine *engine);
/* Passes the chain's new interesting inputs to the journal, the workers and the sanitizer build. */
void gs_engine_share_interesting_inputs(gs_engine *engine);

/* tasks/periodic.c */

void gs_engine_commit_journal(gs_engine *engine);
void gs_engine_notify_listener(gs_engine *engine, bool is_final);

/* storage/stale_findings.c */

/* Runs the findings from before a change of the target, and keeps those that recur. */
void gs_engine_replay_stale_findings(gs_engine *engine);

/* storage/saved_model.c */

/* Reads model.dot of a resumed run, with the journal's evidence. */
void gs_engine_load_saved_model(gs_engine *engine);
/* While this is true, the saved model is not overwritten, and a run that ends has that model as its result.
 */
bool gs_engine_is_behind_saved_model(const gs_engine *engine);
/* Writes model.dot, with the verdict and the findings of `report`, if there is a run directory. */
void gs_engine_write_model(gs_engine *engine, const gs_mealy *minimal_model, const json_t *report,
                           uint32_t verified_state_count);
void gs_engine_write_dictionary(gs_engine *engine);

/* report.c */

/* Takes ownership of `note`, which may be NULL. */
void gs_engine_add_note(gs_engine *engine, char *note);
double gs_engine_get_elapsed_s(const gs_engine *engine);
void gs_engine_record_timeline_point(gs_engine *engine);
/* Returns the report of a run in progress, without findings and energies. */
json_t *gs_engine_build_report(gs_engine *engine);
void gs_engine_report_energies(gs_engine *engine, json_t *report);
/* Adds the stop cause, the verdict, and what that claims and assumes. */
void gs_engine_report_outcome(gs_engine *engine, json_t *report);

/* finalize.c */

/* Stops the fuzzers, imports their crashes, verifies, and fills engine->result. */
void gs_engine_finalize(gs_engine *engine);

/* findings/ */

/* As gs_finding_store_add. Clears the evidence if the model lacks the finding. */
void gs_engine_add_finding(gs_engine *engine, gs_finding_key key, const gs_step_result *result,
                           const gs_alphabet *alphabet, const gs_word *word);
/* Adds the findings to the report, and at the end of the run brings their files up to date. `model` may be
 * NULL. */
void gs_engine_publish_findings(gs_engine *engine, const gs_mealy *model, json_t *report);
/* Replays one finding that is not yet confirmed or refuted. False if there is none. */
bool gs_engine_confirm_next_finding(gs_engine *engine);
/* Imports every crash that the fuzzers have saved. It does so even when the targets are cancelled. */
void gs_engine_import_crashes(gs_engine *engine);
/* Runs the model's transitions and the archive on the sanitizer build, if there is one. */
void gs_engine_sanitize_model(gs_engine *engine, const gs_mealy *model);
void gs_engine_shorten_sanitizer_findings(gs_engine *engine);

/* The rows of the scheduler's tables. */

extern const gs_task gs_model_task, gs_bug_search_task, gs_enumeration_task, gs_timeout_check_task,
    gs_exchange_task, gs_shortening_task, gs_confirmation_task, gs_crash_import_task, gs_sanitizer_task;
extern const gs_periodic_task gs_progress_task, gs_commit_task, gs_memory_task, gs_listener_task,
    gs_crash_scan_task, gs_finding_files_task, gs_report_task;

#endif
