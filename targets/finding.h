/* Step results, and the findings that a target has observed. */
#ifndef GS_TARGETS_FINDING_H
#define GS_TARGETS_FINDING_H

#include "model/word.h"
#include "targets/host/step_status.h"

typedef struct gs_step_result {
    gs_step_status status;
    gs_symbol output; /* without GS_TERMINAL_FLAG; the label, unless status is GS_STEP_OK */
    /* Tells findings with one label apart; 0 if unknown. In a built target it is an offset in the object. */
    uint64_t location;
    /* Optional, and borrowed until the back end runs again. */
    const char *source_location; /* "function at file:line", from a back end whose location is no offset */
    const char *report; /* what the target wrote as it failed: a sanitizer's report or an assertion */
} gs_step_result;

typedef struct gs_finding {
    gs_step_status status; /* GS_STEP_FINDING or GS_STEP_TIMEOUT */
    gs_symbol label;       /* an output */
    uint64_t location;
    char *source_location, *report; /* as in gs_step_result, and valid UTF-8 */
    /* The shortest seen; may contain transient symbols. It is empty if the system failed before any input. */
    gs_word word;
    uint64_t occurrence_count;
} gs_finding;

/* Should a finding's word of known_length inputs be replaced by one of `length`? Any input is more to go on
 * than none. */
static inline bool gs_is_better_witness(size_t length, size_t known_length) {
    return length && (length < known_length || known_length == 0);
}

/* Records a finding, or a shorter word for a known one, and tells target->monitor. Returns its index in
 * target->findings. GS_STEP_ASSUMED_TIMEOUT records nothing, and gives GS_ABSENT if no finding matches.
 *
 * The target does this for every terminal step. A back end calls it for a failure that ends no step, such as
 * a server's crash between two connections, with the word that is most likely to reproduce it. */
uint32_t gs_target_record_finding(gs_target *target, const gs_step_result *result, const gs_word *word);
/* The same for the word since the reset, which is spelled out only if it is needed. */
uint32_t gs_target_record_current_finding(gs_target *target, const gs_step_result *result);
/* Returns the index of the first finding with this label, or GS_ABSENT. */
uint32_t gs_target_find_label(const gs_target *target, gs_symbol label);
void gs_finding_clear(gs_finding *finding);

#endif
