/* Spelling suggestions: finds the candidate with the smallest edit distance to a mistyped name. */
#ifndef GS_CLI_SUGGESTION_H
#define GS_CLI_SUGGESTION_H

#include <stddef.h>

/* Initialize with {.query = ...}. */
typedef struct gs_suggestion {
    const char *query;
    const char *best_match; /* NULL until a candidate is within the distance threshold */
    size_t distance;
} gs_suggestion;

void gs_suggestion_add_candidate(gs_suggestion *suggestion, const char *candidate);

#endif
