/* The configuration of one run of the engine. */
#ifndef GS_ENGINE_CONFIG_H
#define GS_ENGINE_CONFIG_H

#include "engine/partial_specification.h"
#include "learner/analysis.h"
#include "oracle/ltl/ltl_oracle.h"
#include "plugin/engine_listener.h"
#include "targets/identity.h"

/* What the engine's caller does for it. Every member is optional. */
typedef struct gs_engine_hooks {
    /* Receives the keys of the report that have changed, about five times a second. */
    void (*on_report)(void *context, const json_t *report);
    /* Returns once the fuzzers have stopped, so that their last crashes can be imported. */
    void (*stop_fuzzers)(void *context);
    void *context;
} gs_engine_hooks;

/* All pointers are borrowed. An optional field is NULL or 0 if the user omitted it. */
typedef struct gs_engine_config {
    gs_target_spec spec;
    gs_target *target;             /* if it is open already; `spec` then only serves for further instances */
    const char *command_arguments; /* as in gs_target */
    gs_identity identity;          /* with the manifest of a built target */
    const char *run_directory;     /* locked by the caller; without one, the run writes nothing */
    const gs_mealy *specification; /* tests this machine, instead of learning one */
    /* If `specification` is its completion. Not for an open `target`, or more than one job. */
    gs_partial_specification *partial_specification;

    const char *algorithm_name;
    gs_analysis_strategy analysis;
    gs_oracle_options oracle_options;
    const char *disabled_features; /* of the explorer */
    GPtrArray *corpus_paths;
    const char *encoding;
    /* Stores the properties over `inputs` in *ltl, or NULL if there are none. */
    bool (*load_ltl)(const gs_names *inputs, const gs_cancellation *cancellation, gs_ltl **ltl,
                     gs_fault *fault);
    const gs_mealy *reference;

    bool skip_preflight_check;
    double time_limit_s;
    const volatile sig_atomic_t *signal_count; /* a count above 0 interrupts the run */
    unsigned job_count;
    bool use_mpi; /* the other jobs are MPI ranks */
    uint64_t memory_limit_bytes;

    const char *fuzzer_corpus_directory; /* output of the fuzzer that greystate starts */
    bool is_sidecar;                     /* an external fuzzer runs, and the run lasts until interrupted */
    const gs_engine_listener *listener;
    gs_engine_hooks hooks;
    const char *restart_reason; /* why this is not the first attempt */
} gs_engine_config;

#endif
