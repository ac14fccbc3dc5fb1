#include "engine/parallel/worker.h"

#include "base/file.h"
#include "engine/serialization.h"
#include "model/compare.h"
#include "oracle/explorer/explorer.h"
#include "targets/backends/stream/restart_tracker.h"
#include "targets/dictionary_reader.h"

#include <stddef.h>

enum {
    SLICE_STEPS = 1 << 14,       /* between polls of the channel */
    BACKOFF_STEPS = 1 << 16,     /* of bug search after a candidate, while the replica is known to be wrong */
    MAX_BACKLOG_BYTES = 1 << 22, /* unsent bytes above which only findings are sent */
    MAX_SEED_COUNT = 1 << 14,
};

#define TEXT_FIELD(name) {#name, offsetof(gs_target_spec, name)}
static const struct spec_field {
    const char *key;
    size_t offset;
} string_fields[] = {TEXT_FIELD(path),       TEXT_FIELD(exec_command),     TEXT_FIELD(connect_address),
                     TEXT_FIELD(input_list), TEXT_FIELD(classify_pattern), TEXT_FIELD(response_format),
                     TEXT_FIELD(reset_line), TEXT_FIELD(server_command)},
  boolean_fields[] = {TEXT_FIELD(is_black_box), TEXT_FIELD(is_isolated), TEXT_FIELD(use_fresh_process)};

static bool embed_file(GVariantBuilder *files, const char *directory, const char *name, gs_fault *fault) {
    g_autofree char *path = directory ? g_build_filename(directory, name, nullptr) : g_strdup(name);
    size_t size = 0;
    g_autofree char *bytes = gs_file_read(path, &size, fault);
    if (bytes)
        g_variant_builder_add(files, "(s@ay)", directory ? name : "file",
                              g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, bytes, size, 1));
    return bytes != nullptr;
}

/* A directory or FILE@LEVEL is sent as one plain file. */
static bool embed_dictionary(GVariantBuilder *files, const char *location, gs_fault *fault) {
    g_autoptr(GArray) entries = gs_dictionary_load(location, fault);
    g_autofree char *text = entries ? gs_dictionary_serialize(entries) : nullptr;
    if (text)
        g_variant_builder_add(files, "(s@ay)", "file",
                              g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, text, strlen(text), 1));
    return text != nullptr;
}

static bool embed_target_files(GVariantDict *setup, const gs_engine_config *config, gs_fault *fault) {
    const gs_target_spec *spec = &config->spec;
    g_auto(GVariantBuilder) files = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(say)"));
    if (spec->input_list && spec->input_list[0] == '@' &&
        !embed_dictionary(&files, spec->input_list + 1, fault))
        return false;
    if (config->identity.manifest ? !embed_file(&files, spec->path, GS_MANIFEST_FILE, fault) ||
                                        !embed_file(&files, spec->path, GS_FAST_OBJECT, fault) ||
                                        (config->identity.manifest->reset_mode == GS_RESET_BY_SNAPSHOT &&
                                         !embed_file(&files, spec->path, GS_COMPARISON_OBJECT, fault))
                                  : spec->path && !embed_file(&files, nullptr, spec->path, fault))
        return false;
    g_variant_dict_insert_value(setup, "files", g_variant_builder_end(&files));
    return true;
}

GVariant *gs_worker_build_setup_message(const gs_engine_config *config, bool is_exploring, uint64_t seed,
                                        size_t memory_limit_bytes, gs_fault *fault) {
    g_auto(GVariantDict) setup = G_VARIANT_DICT_INIT(nullptr);
    const char *spec = (const char *)&config->spec;
    for (size_t i = 0; i < G_N_ELEMENTS(string_fields); i++) {
        const char *text = *(const char *const *)(spec + string_fields[i].offset);
        if (text)
            g_variant_dict_insert(&setup, string_fields[i].key, "^ay", text);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(boolean_fields); i++)
        g_variant_dict_insert(&setup, boolean_fields[i].key, "b",
                              *(const bool *)(spec + boolean_fields[i].offset));
    g_variant_dict_insert(&setup, "timeout", "d", config->spec.timeout_s);
    if (is_exploring)
        g_variant_dict_insert(&setup, "explorer", "(ttmsms)", seed, memory_limit_bytes,
                              config->oracle_options.schedule, config->disabled_features);
    return !config->use_mpi || embed_target_files(&setup, config, fault) ? g_variant_dict_end(&setup)
                                                                         : nullptr;
}

typedef struct worker_state {
    gs_message_channel *learner_channel;
    char *temporary_directory; /* for the files in the setup message */
    gs_target *target;
    gs_oracle *oracle; /* if it explores */
    gs_mealy *replica;
    GVariant *pending_replica; /* the newest replica, not yet deserialised */
    gs_word word, outputs;
    GQueue received_messages;     /* of "(yv)", which arrived in the middle of a step */
    gs_cancellation cancellation; /* cancelled once the learner has said to quit */
    uint64_t reported_reset_count, reported_step_count, reported_test_count, backoff_end_work_units;
    gs_fault fault;
    bool should_quit;
} worker_state;

/* Writes `files` to a temporary directory, and updates the paths in `spec`. */
static bool extract_files(worker_state *self, GVariant *files, gs_target_spec *spec) {
    g_autoptr(GError) error = nullptr;
    if (!(self->temporary_directory = g_dir_make_tmp("greystate-XXXXXX", &error)))
        return gs_fault_set(&self->fault, "%s", error->message);
    for (gsize i = 0; i < g_variant_n_children(files); i++) {
        const char *name = nullptr;
        g_autoptr(GVariant) bytes = nullptr;
        g_variant_get_child(files, i, "(&s@ay)", &name, &bytes);
        bool is_single_file = strcmp(name, "file") == 0;
        g_autofree char *path =
            g_strconcat("@", self->temporary_directory, "/", name, is_single_file ? ".dot" : "", nullptr);
        if (!gs_file_write(path + 1, g_variant_get_data(bytes), g_variant_get_size(bytes), &self->fault))
            return false;
        if (spec->path)
            spec->path = is_single_file ? g_intern_string(path + 1) : self->temporary_directory;
        else
            spec->input_list = g_intern_string(path);
    }
    return true;
}

/* Queues the learner's messages, so that GS_MESSAGE_QUIT is obeyed in the middle of a query. */
static void receive_messages(void *context) {
    worker_state *self = context;
    gs_message_type type = GS_MESSAGE_QUIT;
    for (GVariant *body = nullptr;
         !self->should_quit && (body = gs_message_channel_receive(self->learner_channel, &type));
         g_variant_unref(body)) {
        self->should_quit = type == GS_MESSAGE_QUIT;
        g_queue_push_tail(&self->received_messages,
                          g_variant_ref_sink(g_variant_new("(yv)", (guint8)type, body)));
    }
    self->should_quit |= gs_message_channel_is_closed(self->learner_channel);
    self->cancellation.deadline_us = self->should_quit;
}

static void send_finding(void *context, const gs_target *target, const gs_finding *finding) {
    gs_message_channel_send(((worker_state *)context)->learner_channel, GS_MESSAGE_FINDING,
                            gs_serialize_finding(target, finding));
}

static void apply_setup(worker_state *self, GVariant *setup) {
    gs_target_spec spec = {.monitor = {&self->cancellation, receive_messages, send_finding, self}};
    for (size_t i = 0; i < G_N_ELEMENTS(string_fields); i++)
        g_variant_lookup(setup, string_fields[i].key, "^&ay", (char *)&spec + string_fields[i].offset);
    for (size_t i = 0; i < G_N_ELEMENTS(boolean_fields); i++) {
        gboolean flag = FALSE;
        g_variant_lookup(setup, boolean_fields[i].key, "b", &flag);
        *((bool *)&spec + boolean_fields[i].offset) = flag;
    }
    if (spec.connect_address)
        gs_mark_server_reached(spec.connect_address);
    g_variant_lookup(setup, "timeout", "d", &spec.timeout_s);
    spec.is_server_shared = spec.server_command != nullptr;
    g_autoptr(GVariant) files = g_variant_lookup_value(setup, "files", nullptr);
    if ((files && !extract_files(self, files, &spec)) ||
        !(self->target = gs_target_open_spec(&spec, &self->fault)))
        return;

    self->target->use_full_timeout = false;
    gs_oracle_options options = {.chain = gs_explorer_oracle.name};
    guint64 memory_limit_bytes = 0;
    const char *disabled_features = nullptr;
    if (!g_variant_lookup(setup, "explorer", "(ttm&sm&s)", &options.seed, &memory_limit_bytes,
                          &options.schedule, &disabled_features) ||
        !(self->oracle = gs_oracle_create(self->target, &options, &self->fault)))
        return;
    self->oracle->search.memory_limit_bytes = memory_limit_bytes;
    self->oracle->search.collects_interesting_inputs = true;
    gs_explorer *explorer = gs_oracle_get_instance(self->oracle, &gs_explorer_oracle);
    gs_explorer_disable_enumeration(explorer);
    if (disabled_features)
        gs_explorer_disable_features(explorer, disabled_features, &self->fault);
}

static void load_pending_replica(worker_state *self) {
    g_autoptr(GVariant) variant = g_steal_pointer(&self->pending_replica);
    g_autoptr(gs_mealy) machine = gs_deserialize_machine(variant);
    gs_target *target = self->target;
    if (machine)
        gs_alphabet_import_extensions(target->alphabet, machine->input_names);
    gs_mealy *replica =
        machine ? gs_mealy_translate(machine, target->alphabet->names, target->outputs, &self->fault)
                : nullptr;
    if (replica) {

        gs_mealy_destroy(self->replica);
        self->replica = replica;
    }
}

static void report_progress(worker_state *self) {
    uint64_t test_count = self->oracle ? self->oracle->search.test_count : 0;
    gs_message_channel_send(self->learner_channel, GS_MESSAGE_PROGRESS,
                            g_variant_new("(ttt)", self->target->reset_count - self->reported_reset_count,
                                          self->target->step_count - self->reported_step_count,
                                          test_count - self->reported_test_count));
    self->reported_reset_count = self->target->reset_count;
    self->reported_step_count = self->target->step_count;
    self->reported_test_count = test_count;
}

static void answer_query(worker_state *self) {
    gs_target *target = self->target;
    gs_reserve(self->outputs, self->word.count);
    gs_target_reset(target);
    gs_target_run_inputs(target, self->word.at, self->word.count, self->outputs.at);
    /* A response without outputs leaves the word to the learner's own instance. */
    bool is_abandoned = target->stop_reason == GS_STOP_INCONSISTENT;
    if (is_abandoned)
        target->stop_reason = GS_RUNNING;
    if (!gs_target_check_running(target, &self->fault))
        return;
    size_t output_count = is_abandoned ? 0 : self->word.count;
    while (gs_target_is_halted(target) && output_count > 1 && self->outputs.at[output_count - 1] == GS_HALTED)
        output_count--;
    g_autofree const char **names = g_new(const char *, output_count);
    for (size_t i = 0; i < output_count; i++)
        names[i] = gs_target_output_name(target, self->outputs.at[i]);
    report_progress(self);
    gs_message_channel_send(self->learner_channel, GS_MESSAGE_RESPONSE,
                            g_variant_new("(@asyt)", g_variant_new_strv(names, (gssize)output_count),
                                          (guint8)target->last_step.status, target->last_step.location));
}

static void handle_message(worker_state *self, gs_message_type type, GVariant *body) {
    if (gs_fault_is_set(&self->fault))
        return;
    if (type == GS_MESSAGE_SETUP) {
        apply_setup(self, body);
    } else if (type == GS_MESSAGE_MODEL) {
        g_clear_pointer(&self->pending_replica, g_variant_unref);
        self->pending_replica = g_variant_ref(body);
    } else if (gs_deserialize_word(body, gs_target_inputs(self->target), &self->word)) {
        if (type == GS_MESSAGE_QUERY)
            answer_query(self);
        else if (self->oracle && self->oracle->search.seeds.count < MAX_SEED_COUNT)
            gs_words_add(&self->oracle->search.seeds, self->word.at, self->word.count);
    }
}

static void send_word(worker_state *self, gs_message_type type, const gs_word *word) {
    if (gs_message_channel_get_backlog_bytes(self->learner_channel) < MAX_BACKLOG_BYTES)
        gs_message_channel_send(self->learner_channel, type, gs_serialize_word(word->at, word->count));
}

static void send_results(worker_state *self) {
    gs_words *interesting_inputs = &self->oracle->search.interesting_inputs;
    for (size_t i = 0; i < interesting_inputs->count; i++)
        send_word(self, GS_MESSAGE_INTERESTING_INPUT, &interesting_inputs->at[i]);
    gs_words_free(interesting_inputs);
    if (gs_message_channel_get_backlog_bytes(self->learner_channel) == 0)
        report_progress(self);
}

static void run_explorer_slice(worker_state *self) {
    gs_target *target = self->target;
    if (self->pending_replica)
        load_pending_replica(self);
    if (!self->replica || target->work_units < self->backoff_end_work_units) {
        gs_explorer_run_bug_search(gs_oracle_get_instance(self->oracle, &gs_explorer_oracle), self->replica,
                                   SLICE_STEPS);
    } else if (gs_oracle_find(self->oracle, self->replica, SLICE_STEPS, &self->word, &(gs_fault){}) ==
               GS_COUNTEREXAMPLE) {
        send_word(self, GS_MESSAGE_COUNTEREXAMPLE_CANDIDATE, &self->word);
        self->backoff_end_work_units = target->work_units + BACKOFF_STEPS;
    }
    if (target->stop_reason == GS_STOP_INCONSISTENT) {
        /* Each process shortens timeouts by its own measure, and the learner rechecks its own. */
        if (!gs_target_has_timed_out(target))
            send_word(self, GS_MESSAGE_INCONSISTENCY, &target->inconsistent_word);
        target->stop_reason = GS_RUNNING;
    } else if (target->stop_reason == GS_STOP_NEEDS_FRESH_PROCESS) {
        self->word.count = 0; /* the learner's instance needs one for the same word */
        gs_target_append_word(target, &self->word);
        send_word(self, GS_MESSAGE_COUNTEREXAMPLE_CANDIDATE, &self->word);
        g_clear_pointer(&self->oracle, gs_oracle_destroy);
        return;
    }
    if (gs_target_check_running(target, &self->fault))
        send_results(self);
}

void gs_worker_run_loop(gs_message_channel *learner_channel) {
    worker_state self = {.learner_channel = learner_channel};
    for (bool is_failure_reported = false; !self.should_quit;) {
        if (g_queue_is_empty(&self.received_messages))
            receive_messages(&self);
        g_autoptr(GVariant) message = g_queue_pop_head(&self.received_messages);
        g_autoptr(GVariant) body = nullptr;
        guint8 type = 0;
        if (message)
            g_variant_get(message, "(yv)", &type, &body);
        if (self.should_quit)
            break;
        if (body)
            handle_message(&self, type, body);
        else if (self.oracle && !gs_fault_is_set(&self.fault))
            run_explorer_slice(&self);
        else
            gs_message_channel_wait_any(&learner_channel, 1, -1);
        if (gs_fault_is_set(&self.fault) && !is_failure_reported && !self.should_quit) {
            is_failure_reported = true;
            gs_message_channel_send(learner_channel, GS_MESSAGE_WORKER_FAILURE,
                                    g_variant_new_take_string(g_utf8_make_valid(self.fault.text, -1)));
        }
    }
    gs_oracle_destroy(self.oracle);
    gs_target_destroy(self.target);
    gs_mealy_destroy(self.replica);
    g_clear_pointer(&self.pending_replica, g_variant_unref);
    if (self.temporary_directory)
        gs_directory_remove(self.temporary_directory);
    g_free(self.temporary_directory);
    gs_word_free(&self.word);
    gs_word_free(&self.outputs);
    g_queue_clear_full(&self.received_messages, (GDestroyNotify)g_variant_unref);
    gs_message_channel_send(learner_channel, GS_MESSAGE_QUIT, g_variant_new_boolean(TRUE));
    gs_message_channel_flush(learner_channel);
}
