/* A shared model file: a flat file through which greystate guides a fuzzer. Depends only on libc.
 *
 * The file is a header followed by these sections, in native byte order:
 *
 *   blobs           the messages of the inputs, then tokens, findings and interesting inputs
 *   edges           state_count * input_count
 *   access_nodes    one per state: the tree of access sequences
 *   state_samples   states, each with a frequency determined by its energy
 *   state_classes   one per state: states of one class have the same output for every input
 *   blob_data       the bytes that the blobs refer to
 *
 * A file is replaced by rename and never modified in place, so a reader can map it. gs_shared_model_open
 * validates the header and the blobs. The large sections are bounds-checked on use, so a corrupt file can
 * only degrade the guidance. */
#ifndef GS_PLUGIN_SHARED_MODEL_SHARED_MODEL_FILE_H
#define GS_PLUGIN_SHARED_MODEL_SHARED_MODEL_FILE_H

#include "targets/host/step_status.h"

#include "base/libc/fault.h"
#include "corpus_tools/codec.h"

#define GS_SHARED_MODEL_MAGIC 0x6564697567736702U /* the low byte is the version */
#define GS_SHARED_MODEL_TERMINAL_FLAG (1U << 31)  /* in edge.to: the step ends the run */
#define GS_SHARED_MODEL_NONE UINT32_MAX           /* no input; as a size, no payload */
#define GS_SHARED_MODEL_ANY_OUTPUT 0U

/* The low bits of gs_hash_state_class. */
typedef uint16_t gs_state_class;
enum { GS_STATE_CLASS_COUNT = UINT16_MAX + 1 };

typedef struct gs_shared_model_header {
    uint64_t magic;
    uint64_t blob_data_size;
    uint32_t declared_input_count, input_count; /* inputs after the declared ones are alphabet extensions */
    uint32_t state_count, sample_count;
    uint32_t token_count, finding_count, interesting_input_count;
    uint32_t rejection_hash; /* the most frequent self-loop output, assumed to mean a rejected input */
} gs_shared_model_header;

typedef struct gs_shared_model_blob {
    /* For a message, the declared input that carries it. For a finding or an interesting input, which are
     * encoded fuzzer inputs, a serial number that increases with time. */
    uint64_t tag;
    uint32_t offset, size;
} gs_shared_model_blob;

typedef struct gs_shared_model_edge {
    uint32_t to;
    uint32_t output_hash; /* from gs_shared_model_hash_bytes, or GS_SHARED_MODEL_ANY_OUTPUT */
} gs_shared_model_edge;

typedef struct gs_shared_model_access_node {
    uint32_t parent, input;
} gs_shared_model_access_node;

/* Initialize with {0}, which is an empty model. */
typedef struct gs_shared_model {
    gs_shared_model_header header;
    const gs_shared_model_blob *messages, *tokens, *findings, *interesting_inputs;
    const gs_shared_model_edge *edges;
    const gs_shared_model_access_node *access_nodes;
    const uint32_t *state_samples;
    const gs_state_class *state_classes;
    const uint8_t *blob_data;

    void *mapping;
    size_t mapping_size;
} gs_shared_model;

bool gs_shared_model_open(gs_shared_model *model, const char *path, gs_fault *fault);
void gs_shared_model_close(gs_shared_model *model);

/* Never returns GS_SHARED_MODEL_ANY_OUTPUT. */
uint32_t gs_shared_model_hash_bytes(const void *bytes, size_t size);
/* Returns the input of model that equals record, or GS_SHARED_MODEL_NONE. record must have a payload. */
uint32_t gs_shared_model_find_input(const gs_shared_model *model, const gs_record *record);
/* Returns input as a record, with an explicit payload if it has one. */
gs_record gs_shared_model_get_message(const gs_shared_model *model, uint32_t input);

static inline gs_shared_model_edge gs_shared_model_get_edge(const gs_shared_model *model, uint32_t state,
                                                            uint32_t input) {
    return model->edges[(size_t)state * model->header.input_count + input];
}

static inline bool gs_shared_model_is_rejection(const gs_shared_model *model, uint32_t state,
                                                gs_shared_model_edge edge) {
    return edge.to == state && edge.output_hash == model->header.rejection_hash;
}

static inline uint32_t gs_shared_model_decode_state(const gs_shared_model *model, uint32_t stored_state) {
    stored_state &= ~GS_SHARED_MODEL_TERMINAL_FLAG;
    return stored_state < model->header.state_count ? stored_state : 0;
}

#endif
