#include "plugin/shared_model/shared_model_file.h"

#include "base/libc/limits.h"
#include "base/libc/random.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool validate_blobs(const gs_shared_model *model, uint64_t blob_count) {
    for (uint64_t i = 0; i < blob_count; i++) {
        gs_shared_model_blob blob = model->messages[i];
        bool is_message = i < model->header.input_count;
        if (is_message && blob.tag >= model->header.declared_input_count)
            return false;
        if (is_message && blob.size == GS_SHARED_MODEL_NONE)
            continue;
        if ((uint64_t)blob.offset + blob.size > model->header.blob_data_size ||
            (is_message && blob.size > GS_MAX_MESSAGE_BYTES))
            return false;
    }
    return true;
}

static bool locate_sections(gs_shared_model *model) {
    const gs_shared_model_header *header = model->mapping;
    uint64_t blob_count = (uint64_t)header->input_count + header->token_count + header->finding_count +
                          header->interesting_input_count;
    uint64_t edge_count = (uint64_t)header->state_count * header->input_count;
    if (header->magic != GS_SHARED_MODEL_MAGIC || header->declared_input_count > header->input_count ||
        edge_count > GS_MAX_TRANSITION_COUNT || header->blob_data_size > model->mapping_size ||
        model->mapping_size !=
            sizeof *header + blob_count * sizeof(gs_shared_model_blob) +
                edge_count * sizeof(gs_shared_model_edge) +
                header->state_count * (sizeof(gs_shared_model_access_node) + sizeof(gs_state_class)) +
                header->sample_count * sizeof(uint32_t) + header->blob_data_size)
        return false;
    model->header = *header;
    model->messages = (const gs_shared_model_blob *)(header + 1);
    model->tokens = model->messages + header->input_count;
    model->findings = model->tokens + header->token_count;
    model->interesting_inputs = model->findings + header->finding_count;
    model->edges = (const gs_shared_model_edge *)(model->messages + blob_count);
    model->access_nodes = (const gs_shared_model_access_node *)(model->edges + edge_count);
    model->state_samples = (const uint32_t *)(model->access_nodes + header->state_count);
    model->state_classes = (const gs_state_class *)(model->state_samples + header->sample_count);
    model->blob_data = (const uint8_t *)(model->state_classes + header->state_count);
    return validate_blobs(model, blob_count);
}

bool gs_shared_model_open(gs_shared_model *model, const char *path, gs_fault *fault) {
    *model = (gs_shared_model){};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return gs_fault_set(fault, "cannot read %s: %s", path, strerror(errno));
    struct stat status;
    void *mapping = MAP_FAILED;
    if (fstat(descriptor, &status) == 0 && (size_t)status.st_size >= sizeof(gs_shared_model_header))
        mapping = mmap(nullptr, (size_t)status.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
    close(descriptor);
    if (mapping != MAP_FAILED) {
        *model = (gs_shared_model){.mapping = mapping, .mapping_size = (size_t)status.st_size};
        if (locate_sections(model))
            return true;
        gs_shared_model_close(model);
    }
    return gs_fault_set(fault, "%s is damaged, or comes from another version of greystate", path);
}

void gs_shared_model_close(gs_shared_model *model) {
    if (model->mapping)
        munmap(model->mapping, model->mapping_size);
    *model = (gs_shared_model){};
}

uint32_t gs_shared_model_hash_bytes(const void *bytes, size_t size) {
    const uint8_t *data = bytes;
    uint64_t hash = size;
    uint64_t chunk = 0;
    if (size < sizeof chunk) {
        for (size_t i = 0; i < size; i++)
            hash = hash << 8 | data[i];
    } else {
        /* The last chunk may overlap the one before. */
        for (size_t offset = 0; offset < size; offset += sizeof chunk) {
            memcpy(&chunk, data + (offset + sizeof chunk < size ? offset : size - sizeof chunk),
                   sizeof chunk);
            hash = gs_hash_combine(hash, chunk);
        }
    }
    return (uint32_t)gs_mix_bits(hash) | 1U << 31;
}

gs_record gs_shared_model_get_message(const gs_shared_model *model, uint32_t input) {
    gs_shared_model_blob blob = model->messages[input];
    if (blob.size == GS_SHARED_MODEL_NONE)
        return (gs_record){.input = (uint32_t)blob.tag};
    return (gs_record){(uint32_t)blob.tag, blob.size, model->blob_data + blob.offset};
}

static bool is_message_equal(const gs_shared_model *model, uint32_t input, const gs_record *record) {
    gs_shared_model_blob blob = model->messages[input];
    return blob.tag == record->input && blob.size == record->size &&
           memcmp(model->blob_data + blob.offset, record->data, blob.size) == 0;
}

uint32_t gs_shared_model_find_input(const gs_shared_model *model, const gs_record *record) {
    if (is_message_equal(model, record->input, record))
        return record->input;
    for (uint32_t input = model->header.declared_input_count; input < model->header.input_count; input++)
        if (is_message_equal(model, input, record))
            return input;
    return GS_SHARED_MODEL_NONE;
}
