/* Extracts the string constants of a target, as dictionary tokens for mutating its messages. */
#ifndef GS_PLUGIN_STRING_CONSTANTS_H
#define GS_PLUGIN_STRING_CONSTANTS_H

#include "plugin/model_writer.h"

/* Appends the distinct strings in the data sections of the shared object at object_path to tokens, shortest
 * first, up to a fixed count. */
bool gs_extract_string_constants(const char *object_path, gs_encoded_inputs *tokens, gs_fault *fault);

#endif
