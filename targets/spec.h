/* The user's specification of a target and of how to run it. */
#ifndef GS_TARGETS_SPEC_H
#define GS_TARGETS_SPEC_H

#include "targets/target.h"

/* Initialize with {0}. Strings are borrowed for the duration of a call. */
typedef struct gs_target_spec {
    /* Exactly one of these three is set. */
    const char *path;            /* a directory from `build`, or a .dot or .json model */
    const char *exec_command;    /* a command that reads and writes lines */
    const char *connect_address; /* HOST:PORT */

    const char *input_list;       /* a,b,c or @FILE */
    const char *classify_pattern; /* a regular expression that maps a response to its class */
    const char *response_format;  /* "text" or "binary"; NULL to follow the inputs */
    const char *reset_line;       /* sent instead of a restart */
    const char *server_command;   /* a command that starts the server */
    double timeout_s;             /* per step; 0 for the back end's default */
    bool is_server_shared;        /* another instance of this target starts the server */
    bool use_fresh_process;       /* starts a new target or server process for every word */
    gs_target_monitor monitor;    /* in force while the target is opened, too */

    /* For a directory from `build`. */
    bool is_black_box;        /* reset and step only */
    bool is_isolated;         /* run no target code in this process */
    bool use_sanitizer_build; /* use the sanitizer build, if there is one */
    bool use_coverage_build;  /* use the build with edge counters */
} gs_target_spec;

/* Opens the back end without wrappers. */
gs_target *gs_target_open_spec(const gs_target_spec *spec, gs_fault *fault);
/* Adds a cache if queries are expensive. The voting wrapper is added by the first repair. */
void gs_target_add_default_wrappers(gs_target *target);

/* Returns true for a simulated model, which needs neither a preflight check nor an audit. */
bool gs_spec_is_model(const gs_target_spec *spec);
/* Returns true if instances run in parallel by default. A server's connections may share state. */
bool gs_spec_is_parallel_by_default(const gs_target_spec *spec);

#endif
