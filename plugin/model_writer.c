#include "plugin/model_writer.h"

#include "base/system_error.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    SAMPLES_PER_STATE = 8,
    MIN_SAMPLE_COUNT = 1 << 10,
    MAX_SAMPLE_COUNT = 1 << 18,
    TRANSITIONS_PER_PROGRESS_CALL = 1 << 14,
};

typedef struct model_writer {
    FILE *file;
    GString *blob_data;
    const gs_shared_model_contents *contents;
    size_t transition_count; /* since the last call of on_progress */
    bool is_cancelled;
} model_writer;

void gs_encoded_inputs_free(gs_encoded_inputs *inputs) {
    for (size_t i = 0; i < inputs->count; i++)
        g_string_free(inputs->at[i].bytes, TRUE);
    gs_release(*inputs);
}

/* The condition of every loop over the states. After a cancellation, each of them ends at once. */
static bool should_visit_state(model_writer *writer, gs_state state) {
    const gs_shared_model_contents *contents = writer->contents;
    writer->transition_count += contents->machine->input_count;
    if (writer->transition_count >= TRANSITIONS_PER_PROGRESS_CALL && contents->on_progress &&
        !writer->is_cancelled) {
        writer->transition_count = 0;
        writer->is_cancelled = !contents->on_progress(contents->context);
    }
    return state < contents->machine->state_count && !writer->is_cancelled;
}

/* A write error sets the error indicator of the stream, which write_contents checks. */
static void write_bytes(model_writer *writer, const void *data, size_t size) {
    (void)fwrite_unlocked(data, 1, size, writer->file);
}

static void write_blob(model_writer *writer, uint64_t tag, const void *data, size_t size) {
    gs_shared_model_blob blob = {tag, (uint32_t)writer->blob_data->len,
                                 data ? (uint32_t)size : GS_SHARED_MODEL_NONE};
    write_bytes(writer, &blob, sizeof blob);
    if (data)
        g_string_append_len(writer->blob_data, data, (gssize)size);
}

static uint32_t write_encoded_inputs(model_writer *writer, const gs_encoded_inputs *inputs) {
    size_t count = inputs ? inputs->count : 0;
    for (size_t i = 0; i < count; i++)
        write_blob(writer, inputs->at[i].tag, inputs->at[i].bytes->str, inputs->at[i].bytes->len);
    return (uint32_t)count;
}

/* A driver hashes the raw bytes of an output, which an escaped name does not determine. */
static uint32_t hash_output(const gs_names *outputs, gs_symbol output) {
    const char *name = output == GS_NONE ? "" : gs_names_get(outputs, output);
    return strstr(name, "\\x") ? GS_SHARED_MODEL_ANY_OUTPUT : gs_shared_model_hash_bytes(name, strlen(name));
}

static void write_edges(model_writer *writer, const gs_mealy *machine, const bool *is_halted) {
    uint32_t *output_hashes = g_new(uint32_t, gs_names_get_count(machine->output_names));
    for (gs_symbol output = 0; output < gs_names_get_count(machine->output_names); output++)
        output_hashes[output] = hash_output(machine->output_names, output);
    gs_shared_model_edge *row = g_new(gs_shared_model_edge, machine->input_count);
    for (gs_state state = 0; should_visit_state(writer, state); state++) {
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(machine, state, input);
            row[input] =
                (gs_shared_model_edge){edge.to | (is_halted[edge.to] ? GS_SHARED_MODEL_TERMINAL_FLAG : 0),
                                       output_hashes[edge.output]};
        }
        write_bytes(writer, row, machine->input_count * sizeof *row);
    }
    g_free(row);
    g_free(output_hashes);
}

static uint32_t find_rejection_hash(model_writer *writer, const gs_mealy *machine) {
    uint32_t output_count = gs_names_get_count(machine->output_names);
    size_t *self_loop_counts = g_new0(size_t, output_count);
    for (gs_state state = 0; should_visit_state(writer, state); state++) {
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(machine, state, input);
            self_loop_counts[edge.output] += edge.to == state && edge.output != GS_HALTED;
        }
    }
    gs_symbol most_frequent_output = GS_NONE;
    for (gs_symbol output = 0; output < output_count; output++)
        most_frequent_output =
            self_loop_counts[output] > self_loop_counts[most_frequent_output] ? output : most_frequent_output;
    g_free(self_loop_counts);
    return hash_output(machine->output_names, most_frequent_output);
}

/* Returns the sampling probability of each state. */
static double *compute_state_weights(model_writer *writer, const gs_shared_model_contents *contents,
                                     const bool *is_halted) {
    double *weights = g_new0(double, contents->machine->state_count);
    double total_energy = 0;
    for (gs_state state = 0; should_visit_state(writer, state); state++)
        if (!is_halted[state] && contents->access_nodes[state].depth != GS_ABSENT &&
            contents->energies[state] > 0)
            total_energy += weights[state] = contents->energies[state];
    for (gs_state state = 0; total_energy > 0 && should_visit_state(writer, state); state++)
        weights[state] /= total_energy;
    return weights;
}

/* Systematic sampling: the samples are evenly spaced over the cumulative weights. Returns the sample
 * count. */
static uint32_t write_state_samples(model_writer *writer, const gs_shared_model_contents *contents,
                                    const bool *is_halted) {
    double *weights = compute_state_weights(writer, contents, is_halted);
    size_t max_sample_count =
        CLAMP((size_t)contents->machine->state_count * SAMPLES_PER_STATE, MIN_SAMPLE_COUNT, MAX_SAMPLE_COUNT);
    double cumulative_weight = contents->sampling_offset;
    uint32_t sample_count = 0;
    for (gs_state state = 0; should_visit_state(writer, state); state++) {
        cumulative_weight += weights[state] * (double)max_sample_count;
        for (; sample_count + 1 <= cumulative_weight && sample_count < max_sample_count; sample_count++)
            write_bytes(writer, &state, sizeof state);
    }
    g_free(weights);
    if (sample_count == 0)
        write_bytes(writer, &(gs_state){}, sizeof(gs_state));
    return MAX(sample_count, 1);
}

static void write_machine(model_writer *writer, const gs_shared_model_contents *contents,
                          gs_shared_model_header *header) {
    const gs_mealy *machine = contents->machine;
    bool *is_halted = g_new(bool, machine->state_count);
    for (gs_state state = 0; should_visit_state(writer, state); state++)
        is_halted[state] = gs_mealy_is_halted(machine, state);
    write_edges(writer, machine, is_halted);

    for (gs_state state = 0; should_visit_state(writer, state); state++)
        write_bytes(writer,
                    &(gs_shared_model_access_node){contents->access_nodes[state].parent,
                                                   contents->access_nodes[state].input},
                    sizeof(gs_shared_model_access_node));
    header->state_count = machine->state_count;
    header->rejection_hash = find_rejection_hash(writer, machine);
    header->sample_count = write_state_samples(writer, contents, is_halted);
    write_bytes(writer, contents->state_classes, machine->state_count * sizeof(gs_state_class));

    g_free(is_halted);
}

static void write_placeholder_machine(model_writer *writer, gs_shared_model_header *header) {
    for (uint32_t input = 0; input < header->input_count; input++)
        write_bytes(writer, &(gs_shared_model_edge){0, GS_SHARED_MODEL_ANY_OUTPUT},
                    sizeof(gs_shared_model_edge));
    write_bytes(writer, &(gs_shared_model_access_node){}, sizeof(gs_shared_model_access_node));
    write_bytes(writer, &(gs_state){}, sizeof(gs_state));
    write_bytes(writer, &(gs_state_class){}, sizeof(gs_state_class));
    header->state_count = header->sample_count = 1;
}

static bool write_contents(FILE *file, const gs_shared_model_contents *contents) {
    g_autoptr(GString) blob_data = g_string_new(nullptr);
    model_writer writer = {.file = file, .blob_data = blob_data, .contents = contents};
    gs_shared_model_header header = {.magic = GS_SHARED_MODEL_MAGIC};
    write_bytes(&writer, &header, sizeof header);
    const gs_alphabet *alphabet = contents->alphabet;
    if (alphabet) {
        header.declared_input_count = alphabet->declared_count;
        header.input_count = contents->machine ? contents->machine->input_count : alphabet->declared_count;
        for (gs_symbol input = 0; input < header.input_count; input++) {
            const gs_message *message = gs_alphabet_get_message(alphabet, input);
            write_blob(&writer, message->declared_input, message->data, message->size);
        }
    }
    header.token_count = write_encoded_inputs(&writer, contents->tokens);
    header.finding_count = write_encoded_inputs(&writer, contents->findings);
    header.interesting_input_count = write_encoded_inputs(&writer, contents->interesting_inputs);
    if (contents->machine)
        write_machine(&writer, contents, &header);
    else if (alphabet)
        write_placeholder_machine(&writer, &header);
    header.blob_data_size = blob_data->len;
    if (writer.is_cancelled || header.blob_data_size >= UINT32_MAX) {
        errno = writer.is_cancelled ? ECANCELED : EFBIG;
        return false;
    }
    write_bytes(&writer, blob_data->str, blob_data->len);
    if (fseek(file, 0, SEEK_SET) != 0)
        return false;
    write_bytes(&writer, &header, sizeof header);
    return !ferror(file);
}

bool gs_shared_model_publish(const char *path, const gs_shared_model_contents *contents, gs_fault *fault) {
    g_autofree char *temporary_path = g_strdup_printf("%s.%d", path, getpid());
    FILE *file = fopen(temporary_path, "we");
    bool is_written = file && write_contents(file, contents);
    if (file && fclose(file) != 0)
        is_written = false;
    if (is_written && rename(temporary_path, path) == 0)
        return true;
    gs_fault_set_system_error(fault, errno, "cannot write %s", path);
    remove(temporary_path);
    return false;
}
