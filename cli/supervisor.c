#include "cli/supervisor.h"

#include "base/exit_status.h"
#include "base/system_error.h"
#include "cli/command.h"
#include "cli/ltl_options.h"
#include "cli/page/html_report.h"
#include "cli/terminal/screen.h"
#include "engine/engine.h"
#include "engine/parallel/message_channel.h"
#include "engine/restart.h"
#include "engine/serialization.h"
#include "engine/storage/run_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLL_INTERVAL_MS = 100,
    FUZZER_START_DELAY_US = 200000, /* a shorter run starts no fuzzer */
    SAVE_INTERVAL_US = 1000000,     /* between writes of report.json */
    MAX_RESTART_COUNT = 3,
    FUZZER_STOP_TIMEOUT_US = 1000000,
    FORCE_KILL_INTERRUPT_COUNT = 3, /* at this interrupt_count, the learner gets SIGKILL */
};

/* The exit statuses of the learner's process. No sanitizer uses them. */
typedef enum learner_status {
    LEARNER_SUCCEEDED = 40,
    LEARNER_FOUND_VIOLATION,
    LEARNER_FAILED,
} learner_status;

typedef struct supervisor {
    gs_supervisor_config *config;
    gs_run_directory run_directory;
    gs_screen *screen;
    json_t *report;
    gs_mealy *model;
    gint64 start_time_us, next_save_time_us;
    bool has_started_fuzzers, has_stopped_fuzzers;
    char *fresh_process_reason; /* from the last learner, if it asked for a restart */
    char *fuzzer_failure;
    gs_fault *fault;
} supervisor;

static const volatile sig_atomic_t *interrupt_count;

static void install_signal_handlers(void) {
    interrupt_count = gs_catch_interrupt_signals();
    signal(SIGPIPE, SIG_IGN);
}

static void send_report(void *channel, const json_t *report) {
    gs_message_channel_send(channel, GS_MESSAGE_REPORT,
                            g_variant_new_take_string(json_dumps(report, JSON_COMPACT)));
}

static void request_fuzzer_stop(void *context) {
    gs_message_channel *channel = context;
    gs_message_channel_send(channel, GS_MESSAGE_STOP_FUZZERS, g_variant_new_boolean(TRUE));
    gint64 deadline_us = g_get_monotonic_time() + FUZZER_STOP_TIMEOUT_US;
    while (!gs_message_channel_is_closed(channel) && g_get_monotonic_time() < deadline_us) {
        g_autoptr(GVariant) reply = gs_message_channel_receive(channel, &(gs_message_type){});
        if (reply)
            break;
        gs_message_channel_wait_any(&channel, 1, POLL_INTERVAL_MS);
    }
}

/* Runs in a new process group, so that Ctrl-C reaches neither the target nor the workers. */
[[noreturn]] static void run_learner_child(gs_engine_config engine_config, int socket_fd, pid_t parent_pid) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent_pid)
        _exit(1);
    setpgid(0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){});
    gs_message_channel *channel = gs_message_channel_create_for_socket(socket_fd);
    engine_config.signal_count = interrupt_count;
    engine_config.hooks = (gs_engine_hooks){
        send_report, engine_config.fuzzer_corpus_directory ? request_fuzzer_stop : nullptr, channel};
    const gs_result *result = gs_engine_run(&engine_config);
    if (result->fresh_process_reason)
        gs_message_channel_send(
            channel, GS_MESSAGE_RESTART,
            g_variant_new_take_string(g_utf8_make_valid(result->fresh_process_reason, -1)));
    if (result->model)
        gs_message_channel_send(channel, GS_MESSAGE_MODEL, gs_serialize_machine(result->model));
    send_report(channel, result->report);
    gs_message_channel_flush(channel);
    _exit(gs_fault_is_set(&result->fault) ? LEARNER_FAILED
          : result->is_property_violated  ? LEARNER_FOUND_VIOLATION
                                          : LEARNER_SUCCEEDED);
}

static bool has_initial_report(const supervisor *self) {
    return json_object_get(self->report, "format") != nullptr;
}

static void poll_fuzzers(supervisor *self) {
    gs_fuzzer_pool *fuzzers = self->config->fuzzers;
    if (!fuzzers || !has_initial_report(self))
        return;
    if (!self->has_started_fuzzers && !self->has_stopped_fuzzers && !*interrupt_count &&
        g_get_monotonic_time() - self->start_time_us > FUZZER_START_DELAY_US) {
        gs_fault fault = {};
        self->has_started_fuzzers = true;
        if (!gs_fuzzer_pool_start(fuzzers, &fault))
            self->fuzzer_failure = g_utf8_make_valid(fault.text, -1);
    }
    gs_fuzzer_pool_status status =
        self->has_started_fuzzers ? gs_fuzzer_pool_poll_status(fuzzers) : (gs_fuzzer_pool_status){};
    if (status.failure_message && !self->fuzzer_failure)
        self->fuzzer_failure = g_utf8_make_valid(status.failure_message, -1);
    const char *status_text = self->fuzzer_failure        ? "died"
                              : status.running_count      ? "running"
                              : self->has_started_fuzzers ? "stopped"
                                                          : "not started";
    json_object_set_new(self->report, "fuzzer",
                        json_pack("{ss ss sI sI ss*}", "name", self->config->fuzzer_name, "status",
                                  status_text, "runs", (json_int_t)status.execution_count, "corpus",
                                  (json_int_t)status.corpus_entry_count, "failure", self->fuzzer_failure));
}

static void stop_fuzzers(supervisor *self) {
    if (self->has_started_fuzzers && !self->has_stopped_fuzzers)
        gs_fuzzer_pool_stop(self->config->fuzzers);
    self->has_stopped_fuzzers = true;
    poll_fuzzers(self);
}

static void handle_message(supervisor *self, gs_message_channel *channel, gs_message_type message_type,
                           GVariant *body) {
    if (message_type == GS_MESSAGE_STOP_FUZZERS) {
        stop_fuzzers(self);
        gs_message_channel_send(channel, GS_MESSAGE_STOP_FUZZERS, body);
        return;
    }
    if (message_type == GS_MESSAGE_RESTART) {
        self->fresh_process_reason = g_variant_dup_string(body, nullptr);
        return;
    }
    if (message_type == GS_MESSAGE_MODEL) {
        gs_mealy_destroy(self->model);
        self->model = gs_deserialize_machine(body);
        return;
    }
    json_t *report_update = json_loads(g_variant_get_string(body, nullptr), 0, nullptr);
    if (self->fuzzer_failure)
        json_array_append_new(json_object_get(report_update, "notes"),
                              json_sprintf("Learning went on without the fuzzer: %s", self->fuzzer_failure));
    json_object_update_new(self->report, report_update);
    if (has_initial_report(self) && !json_object_get(self->report, "findings"))
        json_object_set_new(self->report, "findings", json_array());
}

/* A resumed run keeps its previous report.json until the learner has a model again. */
static void save_report(supervisor *self) {
    if (has_initial_report(self) &&
        (!self->run_directory.is_resumed || json_object_get(self->report, "energy")))
        gs_run_directory_write_report(&self->run_directory, self->report, self->fault);
}

/* forwarded_count is the interrupt_count from before the fork, which the learner has inherited. */
static int monitor_learner(supervisor *self, pid_t learner_pid, gs_message_channel *channel,
                           sig_atomic_t forwarded_count) {
    bool has_forwarded_fault = false;
    while (!gs_message_channel_is_closed(channel)) {
        gs_message_channel_wait_any(&channel, 1, POLL_INTERVAL_MS);
        gs_message_type message_type = GS_MESSAGE_REPORT;
        for (GVariant *body = nullptr; (body = gs_message_channel_receive(channel, &message_type));
             g_variant_unref(body))
            handle_message(self, channel, message_type, body);
        sig_atomic_t signal_count = *interrupt_count;
        if (forwarded_count != signal_count || gs_fault_is_set(self->fault) > has_forwarded_fault)
            kill(learner_pid, signal_count >= FORCE_KILL_INTERRUPT_COUNT ? SIGKILL : SIGTERM);
        forwarded_count = signal_count;
        has_forwarded_fault = gs_fault_is_set(self->fault);
        poll_fuzzers(self);
        if (json_object_get(self->report, "seconds"))
            gs_screen_update(self->screen, self->report);
        if (g_get_monotonic_time() >= self->next_save_time_us && !self->fresh_process_reason) {
            save_report(self);
            self->next_save_time_us = g_get_monotonic_time() + SAVE_INTERVAL_US;
        }
    }
    int wait_status = 0;
    waitpid(learner_pid, &wait_status, 0);
    return wait_status;
}

/* Runs one learner process until it exits. Returns its wait status, or -1 if it cannot be started. */
static int run_learner(supervisor *self, const gs_engine_config *engine_config) {
    int sockets[2];
    pid_t parent_pid = getpid();
    fflush(nullptr);
    sig_atomic_t inherited_count = *interrupt_count;
    pid_t learner_pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 ? fork() : -1;
    if (learner_pid < 0) {
        gs_fault_set_system_error(self->fault, errno, "cannot start the learner");
        return -1;
    }
    close(sockets[learner_pid ? 1 : 0]);
    if (learner_pid == 0)
        run_learner_child(*engine_config, sockets[1], parent_pid);
    g_autoptr(gs_message_channel) channel = gs_message_channel_create_for_socket(sockets[0]);
    return monitor_learner(self, learner_pid, channel, inherited_count);
}

/* Drops what the last learner said about the end of the run. */
static void reopen_report(supervisor *self) {
    static const char *const final_keys[] = {"error", "properties", "assumptions", "unreachable",
                                             "unreachable_by_alphabet"};
    for (size_t i = 0; i < G_N_ELEMENTS(final_keys); i++)
        json_object_del(self->report, final_keys[i]);
    json_object_update_new(self->report,
                           json_pack("{ss ss}", "verdict", "incomplete", "stopped_by", "running"));
}

/* Resumes the run from the journal: with the target in a separate process if the learner crashes, and with a
 * new process for every word if it asks for that. */
static learner_status run_learner_with_restarts(supervisor *self) {
    gs_engine_config engine_config = self->config->engine_config;
    g_autofree char *restart_reason = nullptr;
    for (int restart_count = 0;; restart_count++) {
        gint64 attempt_start_time_us = g_get_monotonic_time();
        int wait_status = run_learner(self, &engine_config);
        if (wait_status < 0)
            return LEARNER_FAILED;
        g_autofree char *fresh_process_reason = g_steal_pointer(&self->fresh_process_reason);
        int exit_status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0;
        if (exit_status == GS_EXIT_OUT_OF_MEMORY) {
            gs_fault_set(self->fault, "the learner ran out of memory\n  " GS_OUT_OF_MEMORY_REMEDY
                                      " Then go on with --resume.");
            return LEARNER_FAILED;
        }
        bool has_ended = exit_status >= LEARNER_SUCCEEDED && exit_status <= LEARNER_FAILED;
        bool can_restart = restart_count < MAX_RESTART_COUNT && !engine_config.use_mpi &&
                           *interrupt_count < FORCE_KILL_INTERRUPT_COUNT;
        if (has_ended && !(fresh_process_reason && can_restart))
            return (learner_status)exit_status;
        g_autofree char *exit_status_text = gs_format_exit_status(wait_status);
        if (!can_restart) {
            gs_fault_set(self->fault,
                         "the learner's process ended early (%s)\n  The run is kept: go on with --resume%s.",
                         exit_status_text,
                         engine_config.identity.manifest
                             ? ", and add --fresh if the target damages its own process"
                             : "");
            return LEARNER_FAILED;
        }
        reopen_report(self);
        engine_config.spec.is_isolated = engine_config.identity.manifest != nullptr;
        g_free(restart_reason);
        engine_config.restart_reason = restart_reason =
            fresh_process_reason
                ? gs_engine_config_use_fresh_process(&engine_config, fresh_process_reason)
                : g_strdup_printf(
                      "The learner's process died (%s), and was resumed with the target kept apart from it.",
                      exit_status_text);
        gs_engine_config_deduct_time(&engine_config, attempt_start_time_us);
    }
}

static void finalize_run(supervisor *self, learner_status outcome) {
    stop_fuzzers(self);
    gs_screen_destroy(self->screen);
    const char *error = json_string_value(json_object_get(self->report, "error"));
    if (error)
        gs_fault_set(self->fault, "%s", error);
    if (!has_initial_report(self)) {
        gs_run_directory_roll_back(&self->run_directory);
        return;
    }
    if (gs_fault_is_set(self->fault))
        gs_report_set_failure(self->report, self->fault);
    if (self->model &&
        !gs_html_report_write(self->run_directory.path, self->report, self->model, self->fault))
        gs_report_set_failure(self->report, self->fault);
    if (!gs_run_directory_write_last_report(&self->run_directory, self->report, self->fault))
        gs_report_set_failure(self->report, self->fault);
    if (outcome == LEARNER_FAILED && !self->model)
        return;
    const json_t *properties = json_object_get(self->report, "properties");
    if (properties) {
        gs_cli_print_ltl_results(properties);
        gs_cli_warn_unused_outputs(properties);
    }
    gs_screen_print_summary(stdout, self->report, self->run_directory.path);
}

int gs_supervisor_run(gs_supervisor_config *config, gs_fault *fault) {
    supervisor self = {.config = config, .fault = fault};
    install_signal_handlers();
    if (!gs_run_directory_acquire(&self.run_directory, config->engine_config.run_directory,
                                  config->should_resume, fault))
        return GS_EXIT_ERROR;
    self.report = json_object();
    self.screen = gs_screen_create(stderr);
    self.start_time_us = g_get_monotonic_time();
    self.next_save_time_us = self.start_time_us + SAVE_INTERVAL_US / 2;
    learner_status outcome = !config->fuzzers || gs_fuzzer_pool_create_directories(config->fuzzers, fault)
                                 ? run_learner_with_restarts(&self)
                                 : LEARNER_FAILED;
    finalize_run(&self, outcome);
    json_decref(self.report);
    gs_mealy_destroy(self.model);
    g_free(self.fuzzer_failure);
    return gs_fault_is_set(fault)               ? GS_EXIT_ERROR
           : outcome == LEARNER_FOUND_VIOLATION ? GS_EXIT_DISAGREEMENT
                                                : GS_EXIT_SUCCESS;
}
