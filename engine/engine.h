/* The engine: one run from start to verdict. `learn`, `test`, the sidecar learner and the library all call
 * it. */
#ifndef GS_ENGINE_ENGINE_H
#define GS_ENGINE_ENGINE_H

#include "engine/config.h"
#include "engine/evidence.h"
#include "engine/findings/finding_store.h"

constexpr int GS_REPORT_FORMAT = 1;

/* The public gs_result. */
struct gs_result {
    gs_fault fault;             /* set if the run failed; the rest then holds what it had reached */
    char *fresh_process_reason; /* set if running again with spec.use_fresh_process cures that failure */
    bool is_property_violated;
    gs_stop_cause stop_cause;
    gs_verdict verdict;
    gs_evidence evidence;
    gs_mealy *model; /* minimal, or NULL if the run ended before its first hypothesis */
    gs_finding_store *findings;
    gs_word distinct_indexes; /* of the findings that are not merged; filled by library.c */
    uint64_t test_count;
    json_t *report; /* without "format" if the run failed before it began */

    /* With GS_VERDICT_DIFFERS: a word over the model's inputs, and the target's last output for it. */
    gs_word counterexample;
    gs_symbol actual_output;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_result, gs_result_destroy)

/* Executes a run, resuming from the run directory's journal if there is one. May run target code in this
 * process. Never returns NULL. */
[[nodiscard]] gs_result *gs_engine_run(const gs_engine_config *config);
/* For a run without a journal or a supervisor: if the result has a fresh_process_reason, runs again with a
 * new process for every word, and keeps the findings. */
[[nodiscard]] gs_result *gs_engine_run_with_restart(const gs_engine_config *config);

#endif
