/* The messages for a target that is not deterministic. Free the results with g_free. */
#ifndef GS_TARGETS_DIAGNOSTICS_NONDETERMINISM_TEXT_H
#define GS_TARGETS_DIAGNOSTICS_NONDETERMINISM_TEXT_H

#include "targets/wrappers/change_detection.h"
#include "targets/wrappers/witness.h"

/* Returns the command that repeats `word` often enough to show what sample_count samples of it showed. */
char *gs_diagnostics_format_repeat_command(const gs_target *target, const gs_word *word,
                                           uint32_t sample_count);
char *gs_diagnostics_format_random_witness(const gs_target *target, const gs_witness *witness);
/* For a target whose last of repair_count inconsistencies was on target->inconsistent_word. */
char *gs_diagnostics_format_repair_limit(const gs_target *target, unsigned repair_count);
/* A warning, for a run that ended before `conflict` was diagnosed. */
char *gs_diagnostics_format_conflict(const gs_history *history, const gs_conflict *conflict);
/* For history->change. */
char *gs_diagnostics_format_change(const gs_history *history);

#endif
