/* What a corpus file holds besides its inputs: the outputs that it logged, and tokens that name no input. */
#ifndef GS_CORPUS_TOOLS_TRACE_DETAILS_H
#define GS_CORPUS_TOOLS_TRACE_DETAILS_H

#include "base/libc/fault.h"
#include "model/names.h"

typedef struct gs_logged_output {
    size_t step; /* the index of its input in the word */
    char *text;
} gs_logged_output;

typedef struct gs_trace_details {
    /* The file is named as fuzzers name theirs, so its unknown tokens are mutations and not mistakes. */
    bool is_from_fuzzer;
    bool is_abbadingo;                          /* the file holds many words, so it cannot be an entry */
    GS_VECTOR(gs_logged_output) logged_outputs; /* by increasing step */
    size_t unknown_count;
    size_t known_bytes, unknown_bytes; /* in the tokens of either kind */
    char *first_unknown;               /* its position and text, as in: line 3: "lgoin" */
} gs_trace_details;

/* Frees the members, and zeroes details. */
void gs_trace_details_clear(gs_trace_details *details);
/* Counts an unknown token. position_unit is "line" or "offset". */
void gs_trace_details_add_unknown(gs_trace_details *details, const char *token, size_t size,
                                  const char *position_unit, size_t position);
/* Fails unless the file at path, which details describes, holds a single word. */
bool gs_trace_check_format(const gs_trace_details *details, const char *path, gs_fault *fault);

typedef struct gs_output_mismatch {
    const gs_logged_output *logged; /* NULL if there is no mismatch */
    gs_symbol observed;
} gs_output_mismatch;

/* Returns the first logged output that differs from `outputs`. Steps past those count as GS_HALTED. */
gs_output_mismatch gs_trace_find_mismatch(const gs_trace_details *details, const gs_word *outputs,
                                          const gs_names *output_names);
/* Fails if gs_trace_find_mismatch finds one. */
bool gs_trace_check_outputs(const gs_trace_details *details, const char *path, const gs_word *outputs,
                            const gs_names *output_names, gs_fault *fault);

#endif
