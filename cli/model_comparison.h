/* Compares two model files, and separates what their runs observed from what the learner generalized. */
#ifndef GS_CLI_MODEL_COMPARISON_H
#define GS_CLI_MODEL_COMPARISON_H

#include "base/libc/fault.h"

#include <jansson.h>

/* Returns the object that `diff --json` prints, with at most max_word_count words, or NULL. */
json_t *gs_compare_model_files(const char *left_path, const char *right_path, size_t max_word_count,
                               gs_fault *fault);

#endif
