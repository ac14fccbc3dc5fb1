/* Input reflection: outputs that contain a message's bytes or its length.
 *
 * "500 unknown command XY" is a different output for every XY, but a single behavior. The reflected part of
 * an output is detected by probing. If several small mutations at one offset of the message each give a
 * different output, the part in which the outputs differ depends on the message, and the prefix and suffix
 * around it are the fixed *template*. */
#ifndef GS_ORACLE_CORPUS_INPUT_REFLECTION_H
#define GS_ORACLE_CORPUS_INPUT_REFLECTION_H

#include "oracle/corpus/test_context.h"

/* The lengths in bytes of the fixed prefix and suffix of an output. */
typedef struct gs_output_template {
    size_t prefix_length, suffix_length;
    size_t probed_count; /* message offsets probed; more can only narrow the template */
    bool has_reflection; /* if false, the whole output is fixed */
} gs_output_template;

/* The reflection analysis of one message. Initialize with {.contexts = ..., .message = ...}. */
typedef struct gs_input_reflection {
    gs_test_contexts *contexts;
    gs_message message;

    /* Private. */
    gs_map template_indices; /* maps an output to its index in templates */
    GS_VECTOR(gs_output_template) templates;
} gs_input_reflection;

/* Returns true if other_output equals the message's output at step_index of the context at context_index,
 * ignoring the reflected part. */
bool gs_input_reflection_matches_output(gs_input_reflection *reflection, size_t context_index,
                                        size_t step_index, gs_symbol other_output);
void gs_input_reflection_free(gs_input_reflection *reflection);

#endif
