/* Model files that carry the evidence of the run that wrote them.
 *
 * In DOT the evidence is a comment on the last line, which other readers skip; in JSON it is the key
 * "evidence". It includes a digest of the machine, so an edited model has no verdict. */
#ifndef GS_MODEL_FORMATS_MODEL_FILE_H
#define GS_MODEL_FORMATS_MODEL_FILE_H

#include "model/evidence.h"
#include "model/formats/formats.h"

#include <jansson.h>

/* Writes `model` as DOT, with the evidence in the keys "verdict", "extra_states" and "findings" of `report`,
 * which describes it. verified_state_count is as in gs_model_evidence, and may be 0. */
[[nodiscard]] bool gs_model_file_save(const gs_mealy *model, const json_t *report,
                                      uint32_t verified_state_count, const char *path, gs_fault *fault);
/* Like gs_mealy_load, and fills `evidence`. A model.dot that carries none takes it from its run directory. */
gs_mealy *gs_model_file_load(const char *path, gs_model_evidence *evidence, gs_fault *fault);
/* Like gs_model_file_load, but also accepts a partial machine: see model/mealy.h. */
gs_mealy *gs_model_file_load_partial(const char *path, gs_model_evidence *evidence, gs_fault *fault);
/* Returns the report of the run directory whose model.dot is model_path, or NULL. */
json_t *gs_model_file_load_report(const char *model_path);

/* These append to text. */
void gs_model_file_write_dot(const gs_mealy *model, const gs_model_evidence *evidence, GString *text);
void gs_model_file_write_json(const gs_mealy *model, const gs_model_evidence *evidence, GString *text);

#endif
