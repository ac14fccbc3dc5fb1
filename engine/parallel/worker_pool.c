#include "engine/parallel/worker_pool.h"

#include "base/exit_status.h"
#include "base/install_prefix.h"
#include "base/process_launcher.h"
#include "base/system_error.h"
#include "engine/parallel/worker.h"
#include "engine/serialization.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_QUEUED_CANDIDATES = 16,
    MAX_QUEUED_WORDS = 1 << 14,
    MAX_BACKLOG_BYTES = 1 << 22, /* unsent bytes above which broadcasts skip a worker */
    MAX_RESTART_COUNT = 100,
    /* A worker replies at once unless it gets no processor time, and then a finding outranks the time limit.
     */
    QUIT_TIMEOUT_US = 5'000'000,
    QUIT_POLL_INTERVAL_MS = 10,
};

static_assert(GS_WORKER_SOCKET_FD == STDERR_FILENO + 1, "the number of extra_descriptor");

/* A worker ignores the signals that the learner does: SIGPIPE in the target, and SIGHUP under nohup. */
static bool spawn_process(gs_worker_pool *pool, gs_worker *worker) {
    int sockets[2];
    g_autofree char *program_path = gs_get_install_path("bin/greystate");
    int error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 ? 0 : errno;
    if (!error) {
        gs_launch_options options = {
            .path = program_path,
            .arguments = (char *[]){program_path, "worker", nullptr},
            .streams = {GS_INHERITED_DESCRIPTOR, GS_INHERITED_DESCRIPTOR, GS_INHERITED_DESCRIPTOR},
            .extra_descriptor = &sockets[1],
            .inherits_ignored_signals = true};
        error = gs_launch_process(&options, &worker->pid);
        close(sockets[1]);
        worker->channel = gs_message_channel_create_for_socket(sockets[0]);
    }
    if (error)
        gs_target_set_error(pool->target, "cannot start a worker: %s\n  Try fewer --jobs.",
                            g_strerror(error));
    return !error;
}

static void start_worker(gs_worker_pool *pool, gs_worker *worker) {
    *worker = (gs_worker){.query_index = GS_ABSENT};
    pool->started_count++;
    if (pool->config.use_mpi)
        worker->channel = gs_message_channel_create_for_rank(pool->started_count);
    else if (!spawn_process(pool, worker))
        return;
    gs_fault fault = {};
    GVariant *setup =
        gs_worker_build_setup_message(&pool->config, pool->is_exploring,
                                      gs_hash_combine(pool->config.oracle_options.seed, pool->started_count),
                                      pool->memory_limit_bytes, &fault);
    if (!setup) {
        gs_target_set_error(pool->target, "%s", fault.text);
        return;
    }
    gs_message_channel_send(worker->channel, GS_MESSAGE_SETUP, setup);
    if (pool->replica)
        gs_message_channel_send(worker->channel, GS_MESSAGE_MODEL, pool->replica);
}

/* Returns the wait status. */
static int stop_worker(gs_worker *worker) {
    int wait_status = 0;
    g_clear_pointer(&worker->channel, gs_message_channel_destroy);
    if (worker->pid > 0) {
        kill(worker->pid, SIGKILL);
        waitpid(worker->pid, &wait_status, 0);
    }
    worker->pid = 0;
    return wait_status;
}

gs_worker_pool *gs_worker_pool_create(const gs_engine_config *config, gs_target *target, bool is_exploring,
                                      size_t memory_limit_bytes) {
    gs_worker_pool *pool = g_new(gs_worker_pool, 1);
    *pool = (gs_worker_pool){.config = *config,
                             .target = target,
                             .is_exploring = is_exploring,
                             .memory_limit_bytes = memory_limit_bytes};
    while (pool->workers.count < config->job_count - (is_exploring || config->use_mpi) &&
           (config->use_mpi || !gs_target_is_stopped(target))) {
        gs_push(pool->workers, (gs_worker){});
        start_worker(pool, &gs_last(pool->workers));
    }
    return pool;
}

gs_worker_pool *gs_worker_pool_create_idle(const gs_engine_config *config) {
    gs_worker_pool *pool = g_new(gs_worker_pool, 1);
    *pool = (gs_worker_pool){.config = *config};
    for (unsigned rank = 1; rank < config->job_count; rank++)
        gs_push(pool->workers, (gs_worker){.channel = gs_message_channel_create_for_rank(rank)});
    return pool;
}

static void enqueue_word(gs_worker_pool *pool, gs_words *words, size_t max_count, GVariant *body) {
    if (words->count < max_count && gs_deserialize_word(body, gs_target_inputs(pool->target), &pool->word))
        gs_words_add(words, pool->word.at, pool->word.count);
}

static void handle_message(gs_worker_pool *pool, gs_message_type type, GVariant *body) {
    if (type == GS_MESSAGE_PROGRESS) {
        guint64 reset_count = 0, step_count = 0, test_count = 0;
        g_variant_get(body, "(ttt)", &reset_count, &step_count, &test_count);
        *(pool->is_exploring ? &pool->reset_count : &pool->target->reset_count) += reset_count;
        *(pool->is_exploring ? &pool->step_count : &pool->target->step_count) += step_count;
        pool->test_count += test_count;
    } else if (type == GS_MESSAGE_WORKER_FAILURE) {
        gs_target_set_error(pool->target, "%s", g_variant_get_string(body, nullptr));
    } else if (type == GS_MESSAGE_COUNTEREXAMPLE_CANDIDATE) {
        enqueue_word(pool, &pool->counterexample_candidates, MAX_QUEUED_CANDIDATES, body);
    } else if (type == GS_MESSAGE_INTERESTING_INPUT) {
        enqueue_word(pool, &pool->interesting_inputs, MAX_QUEUED_WORDS, body);
    } else if (type == GS_MESSAGE_FINDING) {
        gs_deserialize_finding(body, pool->target);
    } else if (type == GS_MESSAGE_INCONSISTENCY &&
               gs_deserialize_word(body, gs_target_inputs(pool->target), &pool->word)) {
        gs_target_report_inconsistency(pool->target, pool->word.at, pool->word.count);
    }
}

/* The target may have crashed the worker, so the replacement runs the target in a separate process. */
static void restart_worker(gs_worker_pool *pool, gs_worker *worker) {
    int wait_status = stop_worker(worker);
    if (!pool->exit_label)
        pool->exit_label = gs_format_exit_status(wait_status);
    pool->config.spec.is_isolated = pool->config.identity.manifest != nullptr;
    if (wait_status == W_EXITCODE(GS_EXIT_OUT_OF_MEMORY, 0))
        gs_target_set_error(pool->target, "a worker ran out of memory\n  " GS_OUT_OF_MEMORY_REMEDY);
    else if (pool->started_count > pool->workers.count + MAX_RESTART_COUNT)
        gs_target_set_error(
            pool->target,
            "workers keep dying\n  Likely cause: memory has run out. Lower --memory or --jobs.");
    else
        start_worker(pool, worker);
}

GVariant *gs_worker_pool_poll_response(gs_worker_pool *pool, uint32_t *query_index) {
    for (gs_worker *worker = pool->workers.at; worker < pool->workers.at + pool->workers.count; worker++) {
        gs_message_type type = GS_MESSAGE_QUIT;
        for (GVariant *body = nullptr;
             worker->channel && (body = gs_message_channel_receive(worker->channel, &type));) {
            if (type == GS_MESSAGE_RESPONSE) {
                *query_index = worker->query_index;
                worker->query_index = GS_ABSENT;
                return body;
            }
            handle_message(pool, type, body);
            g_variant_unref(body);
        }
        if (worker->channel && gs_message_channel_is_closed(worker->channel))
            restart_worker(pool, worker);
    }
    return nullptr;
}

void gs_worker_pool_wait_for_io(gs_worker_pool *pool, int timeout_ms) {
    g_autofree gs_message_channel **channels = g_new(gs_message_channel *, pool->workers.count);
    size_t channel_count = 0;
    for (size_t i = 0; i < pool->workers.count; i++)
        if (pool->workers.at[i].channel)
            channels[channel_count++] = pool->workers.at[i].channel;
    gs_message_channel_wait_any(channels, channel_count, timeout_ms);
}

static void broadcast_message(gs_worker_pool *pool, gs_message_type type, GVariant *body) {
    for (gs_worker *worker = pool->workers.at; worker < pool->workers.at + pool->workers.count; worker++)
        if (worker->channel && gs_message_channel_get_backlog_bytes(worker->channel) < MAX_BACKLOG_BYTES)
            gs_message_channel_send(worker->channel, type, body);
}

void gs_worker_pool_broadcast_model(gs_worker_pool *pool, const gs_mealy *hypothesis) {
    g_clear_pointer(&pool->replica, g_variant_unref);
    pool->replica = g_variant_ref_sink(gs_serialize_machine(hypothesis));
    broadcast_message(pool, GS_MESSAGE_MODEL, pool->replica);
}

void gs_worker_pool_broadcast_word(gs_worker_pool *pool, const gs_word *word) {
    g_autoptr(GVariant) variant = g_variant_ref_sink(gs_serialize_word(word->at, word->count));
    broadcast_message(pool, GS_MESSAGE_INTERESTING_INPUT, variant);
}

uint64_t gs_read_resident_bytes(pid_t pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/statm", pid);
    g_autofree char *text = nullptr;
    if (!g_file_get_contents(path, &text, nullptr, nullptr))
        return 0;
    char *cursor = text + strcspn(text, " ");
    guint64 resident_pages = g_ascii_strtoull(cursor, &cursor, 10),
            shared_pages = g_ascii_strtoull(cursor, nullptr, 10);
    return (resident_pages - shared_pages) * (uint64_t)sysconf(_SC_PAGESIZE);
}

uint64_t gs_worker_pool_get_resident_bytes(const gs_worker_pool *pool) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < pool->workers.count; i++)
        bytes += pool->workers.at[i].pid ? gs_read_resident_bytes(pool->workers.at[i].pid) : 0;
    return bytes;
}

/* A worker may have a last finding to send, and a rank must shut down gracefully. */
static void wait_for_quit_reply(gs_worker_pool *pool, gs_worker *worker, gint64 deadline_us) {
    gs_message_type type = GS_MESSAGE_SETUP;
    while (type != GS_MESSAGE_QUIT && !gs_message_channel_is_closed(worker->channel)) {
        g_autoptr(GVariant) body = gs_message_channel_receive(worker->channel, &type);
        if (!body && !pool->config.use_mpi && g_get_monotonic_time() >= deadline_us)
            return;
        if (!body)
            gs_message_channel_wait_any(&worker->channel, 1, QUIT_POLL_INTERVAL_MS);
        else if (pool->target && (type == GS_MESSAGE_FINDING || type == GS_MESSAGE_PROGRESS))
            handle_message(pool, type, body);
    }
}

void gs_worker_pool_stop(gs_worker_pool *pool) {
    for (size_t i = 0; i < pool->workers.count; i++)
        if (pool->workers.at[i].channel)
            gs_message_channel_send(pool->workers.at[i].channel, GS_MESSAGE_QUIT,
                                    g_variant_new_boolean(TRUE));
    gint64 deadline_us = g_get_monotonic_time() + QUIT_TIMEOUT_US;
    for (gs_worker *worker = pool->workers.at; worker < pool->workers.at + pool->workers.count; worker++) {
        if (worker->channel)
            wait_for_quit_reply(pool, worker, deadline_us);
        stop_worker(worker);
    }
}

void gs_worker_pool_destroy(gs_worker_pool *pool) {
    gs_release(pool->workers);
    gs_words_free(&pool->counterexample_candidates);
    g_free(pool->exit_label);
    gs_words_free(&pool->interesting_inputs);
    g_clear_pointer(&pool->replica, g_variant_unref);
    gs_word_free(&pool->word);
    g_free(pool);
}
