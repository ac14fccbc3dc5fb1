/* Writes a shared model file, in the format of plugin/shared_model/shared_model_file.h. */
#ifndef GS_PLUGIN_MODEL_WRITER_H
#define GS_PLUGIN_MODEL_WRITER_H

#include "model/access.h"
#include "plugin/shared_model/shared_model_file.h"
#include "targets/alphabet.h"

typedef struct gs_encoded_input {
    uint64_t tag;
    GString *bytes;
} gs_encoded_input;

typedef GS_VECTOR(gs_encoded_input) gs_encoded_inputs;

void gs_encoded_inputs_free(gs_encoded_inputs *inputs);

/* A nullptr field is omitted from the file. */
typedef struct gs_shared_model_contents {
    /* If machine is nullptr, the file has one state, where every input is a self-loop with any output. */
    const gs_alphabet *alphabet;
    const gs_mealy *machine;
    const gs_access_node *access_nodes;  /* indexed by state of machine */
    const double *energies;              /* likewise */
    const gs_state_class *state_classes; /* likewise */
    double sampling_offset;              /* in [0, 1): determines which low-energy states are sampled */

    const gs_encoded_inputs *tokens, *findings, *interesting_inputs;

    /* Called every few thousand transitions of machine, after everything but machine and its states' data has
     * been read. Returning false makes the write fail. */
    bool (*on_progress)(void *context);
    void *context;
} gs_shared_model_contents;

/* Replaces the file at path atomically. Does not call fsync, because the file can be regenerated. */
bool gs_shared_model_publish(const char *path, const gs_shared_model_contents *contents, gs_fault *fault);

#endif
