/* Loading the model that a command is given. */
#ifndef GS_CLI_MODEL_LOADER_H
#define GS_CLI_MODEL_LOADER_H

#include "model/formats/model_file.h"

/* Like gs_model_file_load and gs_model_file_load_partial. These also name the unreachable states on stderr.
 */
gs_mealy *gs_cli_load_model(const char *path, gs_model_evidence *evidence, gs_fault *fault);
gs_mealy *gs_cli_load_partial_model(const char *path, gs_model_evidence *evidence, gs_fault *fault);

#endif
