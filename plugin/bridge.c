#include "plugin/bridge.h"

#include "base/coroutine.h"
#include "base/file.h"
#include "corpus_tools/encoding.h"
#include "plugin/fuzzer_energy.h"
#include "plugin/model_writer.h"
#include "plugin/shared_model/paths.h"

#include <stdio.h>

enum {
    PUBLISH_INTERVAL_FACTOR = 30, /* publishing a file takes at most 1/this of the time */
    TIME_SLICE_US = 20000,        /* of one listener call; a large model is written over several */
    STATES_PER_TIME_CHECK = 1024,
    MAX_ENERGY_AGE_US = 150000,         /* applies while the hypothesis is unchanged */
    MAX_INTERESTING_INPUT_COUNT = 2048, /* the newest are kept for slow or late fuzzers */
    MAX_INTERESTING_INPUT_BYTES = 1 << 20,
    MAX_ENCODED_WORD_BYTES = 1 << 20, /* the input size limit of both fuzzers */
};

typedef struct rate_limiter {
    gint64 last_time_us, next_time_us;
} rate_limiter;

/* The write of one model. It has copies, because the learner continues between its time slices. */
typedef struct model_publication {
    gs_coroutine *coroutine;
    gs_mealy *machine;
    gs_access_tree access;
    const gs_alphabet *alphabet;
    gint64 start_time_us, slice_end_time_us, busy_time_us;
    bool is_cancelled;
    gs_fault fault;
} model_publication;

struct gs_bridge {
    char *fuzzer_directory, *model_path, *queue_path;
    gs_fuzzer_energy *energy;
    rate_limiter model_limiter, queue_limiter;
    const gs_mealy *published_hypothesis;
    uint64_t published_revision;
    gs_random random;
    model_publication publication;

    gs_encoded_inputs findings, interesting_inputs;
    GS_VECTOR(size_t) finding_lengths; /* of the words encoded in findings */
    size_t interesting_input_bytes;
    uint64_t last_serial;
    bool is_queue_dirty;
};

gs_bridge *gs_bridge_create(const char *run_directory) {
    gs_bridge *bridge = g_new0(gs_bridge, 1);
    bridge->fuzzer_directory = g_build_filename(run_directory, GS_FUZZER_DIRECTORY, nullptr);
    bridge->model_path = g_build_filename(run_directory, GS_LEARNED_MODEL_FILE, nullptr);
    bridge->queue_path = g_build_filename(run_directory, GS_IMPORT_QUEUE_FILE, nullptr);
    bridge->energy = gs_fuzzer_energy_create(run_directory);
    return bridge;
}

static bool is_publishing(const model_publication *publication) {
    return publication->coroutine && gs_coroutine_is_active(publication->coroutine);
}

static void cancel_publication(model_publication *publication) {
    publication->is_cancelled = true;
    if (is_publishing(publication))
        gs_coroutine_resume(publication->coroutine);
}

void gs_bridge_destroy(gs_bridge *bridge) {
    if (!bridge)
        return;
    cancel_publication(&bridge->publication);
    gs_coroutine_destroy(bridge->publication.coroutine);
    gs_encoded_inputs_free(&bridge->findings);
    gs_encoded_inputs_free(&bridge->interesting_inputs);
    gs_release(bridge->finding_lengths);
    g_free(bridge->fuzzer_directory);
    g_free(bridge->model_path);
    g_free(bridge->queue_path);
    gs_fuzzer_energy_destroy(bridge->energy);
    g_free(bridge);
}

/* Serial numbers derive from the wall clock, so they keep increasing across restarts of the learner. */
static gs_encoded_input encode_word(gs_bridge *bridge, const gs_alphabet *alphabet, const gs_word *word) {
    uint64_t now_us = (uint64_t)g_get_real_time();
    bridge->last_serial = MAX(bridge->last_serial + 1, now_us);
    bridge->is_queue_dirty = true;
    gs_encoded_input encoded = {bridge->last_serial, g_string_new(nullptr)};
    gs_fault ignored_fault = {};
    gs_word_encode(alphabet, GS_ENCODING_FUZZ, word->at, word->count, encoded.bytes, &ignored_fault);
    if (encoded.bytes->len > MAX_ENCODED_WORD_BYTES)
        g_string_truncate(encoded.bytes, GS_MAGIC_SIZE);
    return encoded;
}

/* A finding is published again after its word has been minimized. */
static void collect_findings(gs_bridge *bridge, const gs_target *target) {
    for (size_t i = 0; i < target->findings.count; i++) {
        const gs_word *word = &target->findings.at[i].word;
        if (i == bridge->findings.count) {
            gs_push(bridge->findings, encode_word(bridge, target->alphabet, word));
            gs_push(bridge->finding_lengths, word->count);
        } else if (bridge->finding_lengths.at[i] != word->count) {
            g_string_free(bridge->findings.at[i].bytes, TRUE);
            bridge->findings.at[i] = encode_word(bridge, target->alphabet, word);
            bridge->finding_lengths.at[i] = word->count;
        }
    }
}

/* A transient symbol may have been removed from the alphabet since word was recorded. */
static bool has_only_model_inputs(const gs_word *word) {
    for (size_t i = 0; i < word->count; i++)
        if (word->at[i] & GS_TRANSIENT_FLAG)
            return false;
    return true;
}

/* Returns the index of the oldest word that could remain in the queue. An input takes at least one byte. */
static size_t find_first_retained_word(const gs_words *words) {
    size_t index = words->count;
    for (size_t total_length = 0; index > 0 && words->count - index < MAX_INTERESTING_INPUT_COUNT &&
                                  total_length < MAX_INTERESTING_INPUT_BYTES;)
        total_length += words->at[--index].count;
    return index;
}

static void collect_interesting_inputs(gs_bridge *bridge, gs_search *search) {
    gs_encoded_inputs *queue = &bridge->interesting_inputs;
    const gs_words *new_words = &search->interesting_inputs;
    search->collects_interesting_inputs = true;
    for (size_t i = find_first_retained_word(new_words); i < new_words->count; i++) {
        if (has_only_model_inputs(&new_words->at[i])) {
            gs_push(*queue, encode_word(bridge, search->target->alphabet, &new_words->at[i]));
            bridge->interesting_input_bytes += gs_last(*queue).bytes->len;
        }
    }
    gs_words_free(&search->interesting_inputs);
    size_t dropped_count = 0;
    for (; queue->count - dropped_count > MAX_INTERESTING_INPUT_COUNT ||
           bridge->interesting_input_bytes > MAX_INTERESTING_INPUT_BYTES;
         dropped_count++) {
        bridge->interesting_input_bytes -= queue->at[dropped_count].bytes->len;
        g_string_free(queue->at[dropped_count].bytes, TRUE);
    }
    queue->count -= dropped_count;
    if (dropped_count)
        memmove(queue->at, queue->at + dropped_count, queue->count * sizeof *queue->at);
}

static bool publish_file(const gs_bridge *bridge, const char *path, const gs_shared_model_contents *contents,
                         gs_fault *fault) {
    return gs_directory_create(bridge->fuzzer_directory, fault) &&
           gs_shared_model_publish(path, contents, fault);
}

static void charge_limiter(rate_limiter *limiter, gint64 start_time_us, gint64 busy_time_us) {
    limiter->last_time_us = g_get_monotonic_time();
    limiter->next_time_us = start_time_us + busy_time_us * PUBLISH_INTERVAL_FACTOR;
}

static bool publish_import_queue(gs_bridge *bridge, bool is_final, gs_fault *fault) {
    gint64 now_us = g_get_monotonic_time();
    if (!bridge->is_queue_dirty || (now_us < bridge->queue_limiter.next_time_us && !is_final))
        return true;
    bridge->is_queue_dirty = false;
    gs_shared_model_contents contents = {.findings = &bridge->findings,
                                         .interesting_inputs = &bridge->interesting_inputs};
    bool is_published = publish_file(bridge, bridge->queue_path, &contents, fault);
    charge_limiter(&bridge->queue_limiter, now_us, g_get_monotonic_time() - now_us);
    return is_published;
}

static bool yield_after_time_slice(void *context) {
    model_publication *publication = context;
    if (!publication->is_cancelled && g_get_monotonic_time() >= publication->slice_end_time_us)
        gs_coroutine_yield(publication->coroutine);
    return !publication->is_cancelled;
}

static void free_copies(model_publication *publication) {
    g_clear_pointer(&publication->machine, gs_mealy_destroy);
    gs_access_tree_free(&publication->access);
}

static void run_publication(void *context) {
    gs_bridge *bridge = context;
    model_publication *publication = &bridge->publication;
    const gs_mealy *machine = publication->machine;
    g_autofree gs_state_class *state_classes = g_new0(gs_state_class, machine->state_count);
    for (gs_state state = 0; state < machine->state_count; state++) {
        if (state % STATES_PER_TIME_CHECK == 0 && !yield_after_time_slice(publication))
            break;
        state_classes[state] = (gs_state_class)gs_hash_state_class(machine, state);
    }
    g_autofree double *energies = gs_fuzzer_energy_compute_energies(bridge->energy, state_classes);
    gs_shared_model_contents contents = {.alphabet = publication->alphabet,
                                         .machine = machine,
                                         .access_nodes = publication->access.nodes.at,
                                         .energies = energies,
                                         .state_classes = state_classes,
                                         .sampling_offset = gs_random_draw_fraction(&bridge->random),
                                         .on_progress = yield_after_time_slice,
                                         .context = publication};
    publish_file(bridge, bridge->model_path, &contents, &publication->fault);
    free_copies(publication);
}

static bool is_model_due(const gs_bridge *bridge, const gs_mealy *hypothesis, gint64 now_us) {
    bool has_changed =
        hypothesis != bridge->published_hypothesis || hypothesis->revision != bridge->published_revision;
    return hypothesis->state_count > 0 && now_us >= bridge->model_limiter.next_time_us &&
           (has_changed || now_us >= bridge->model_limiter.last_time_us + MAX_ENERGY_AGE_US);
}

static void prepare_publication(gs_bridge *bridge, gs_search *search, const gs_mealy *hypothesis,
                                const gs_access_tree *access, gint64 now_us) {
    model_publication *publication = &bridge->publication;
    bridge->published_hypothesis = hypothesis;
    bridge->published_revision = hypothesis->revision;
    gs_coroutine *coroutine =
        publication->coroutine ? publication->coroutine : gs_coroutine_create(run_publication, bridge);
    *publication = (model_publication){.coroutine = coroutine,
                                       .machine = gs_mealy_copy(hypothesis),
                                       .alphabet = search->target->alphabet,
                                       .start_time_us = now_us};
    if (!access) {
        gs_access_tree_build(&publication->access, hypothesis);
        return;
    }
    gs_resize(publication->access.nodes, hypothesis->state_count);
    memcpy(publication->access.nodes.at, access->nodes.at, hypothesis->state_count * sizeof(gs_access_node));
}

static bool publish_model(gs_bridge *bridge, gs_search *search, const gs_mealy *hypothesis,
                          const gs_access_tree *access, gs_fault *fault) {
    model_publication *publication = &bridge->publication;
    gint64 now_us = g_get_monotonic_time();
    if (!is_publishing(publication)) {
        if (!is_model_due(bridge, hypothesis, now_us))
            return true;
        prepare_publication(bridge, search, hypothesis, access, now_us);
        if (!gs_fuzzer_energy_collect_statistics(bridge->energy, &search->energies, &publication->access,
                                                 fault)) {
            free_copies(publication);
            return false;
        }
    }
    publication->slice_end_time_us = now_us + TIME_SLICE_US;
    gs_coroutine_resume(publication->coroutine);
    publication->busy_time_us += g_get_monotonic_time() - now_us;
    charge_limiter(&bridge->model_limiter, publication->start_time_us, publication->busy_time_us);
    return !gs_fault_is_set(&publication->fault) || gs_fault_set(fault, "%s", publication->fault.text);
}

static bool handle_progress(void *context, gs_oracle *oracle, const gs_mealy *hypothesis,
                            const gs_access_tree *access, bool is_final, gs_fault *fault) {
    gs_bridge *bridge = context;
    collect_findings(bridge, oracle->search.target);
    collect_interesting_inputs(bridge, &oracle->search);
    if (!publish_import_queue(bridge, is_final, fault))
        return false;
    if (!is_final)
        return publish_model(bridge, &oracle->search, hypothesis, access, fault);
    cancel_publication(&bridge->publication);
    /* The file can be large, and a fuzzer that is still running keeps its mapping. */
    remove(bridge->model_path);
    gs_fuzzer_energy_remove_file(bridge->energy);
    return true;
}

gs_engine_listener gs_bridge_get_listener(gs_bridge *bridge) {
    return (gs_engine_listener){handle_progress, bridge};
}
