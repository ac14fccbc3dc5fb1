/* Recovery from inconsistent outputs. docs/real-systems.md describes the method. */
#ifndef GS_TARGETS_WRAPPERS_NONDETERMINISM_H
#define GS_TARGETS_WRAPPERS_NONDETERMINISM_H

#include "targets/spec.h"

#include <jansson.h>

/* Starts to record the target's outputs, so that a lasting change is noticed even without a cache. Call it
 * once the other wrappers are stacked. `spec`, which may be NULL, selects the remedy for a change. Does
 * nothing for a simulated target or one with snapshots. */
void gs_nondeterminism_watch_target(gs_target *target, const gs_target_spec *spec);

/* For a target stopped with GS_STOP_INCONSISTENT: samples the word. If that shows rare noise, it enables
 * voting or raises its margin, withdraws the incorrect cached output and clears stop_reason. All existing
 * learners, oracles and checkpoints become invalid.
 *
 * Fails, and withdraws nothing, if the target is random or has changed for good. stop_reason is then
 * GS_STOP_FAILED, or GS_STOP_NEEDS_FRESH_PROCESS if a new process of a harness undoes the change.
 *
 * Returns true with the target stopped if it was cancelled: it has then decided nothing. Does not yield. */
bool gs_nondeterminism_repair_target(gs_target *target, gs_fault *fault);

/* Before a verdict: repeats, past the cache, the queries that determine each state and transition of
 * `hypothesis` and those of the preflight check, so that it rests neither on an incorrect output nor on one
 * that has changed since. Returns true if all outputs match. Otherwise the target is stopped, or
 * `counterexample` is set. Runs nothing on a target with snapshots. */
bool gs_nondeterminism_audit_hypothesis(gs_target *target, const gs_mealy *hypothesis,
                                        gs_word *counterexample);

/* Returns the report's "nondeterminism" object, or NULL if none was detected. Runs no queries. */
json_t *gs_nondeterminism_build_report(const gs_target *target);
/* Returns a short warning about noise, or about a contradiction that a stopped run left undiagnosed; or NULL.
 * Free with g_free. */
char *gs_nondeterminism_format_warning(const gs_target *target);

#endif
