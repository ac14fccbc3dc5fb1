#include "plugin/fuzzer_pool.h"

#include "base/file.h"
#include "base/install_prefix.h"
#include "base/libc/random.h"
#include "base/process_launcher.h"
#include "base/subprocess.h"
#include "base/system_error.h"
#include "base/text.h"
#include "base/vector.h"
#include "plugin/driver_linker.h"
#include "plugin/shared_model/paths.h"
#include "plugin/shared_model/pool_control.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAUSE_TIMEOUT_US = 80000,        /* lets the drivers finish their inputs */
    TERMINATION_TIMEOUT_US = 100000, /* lets afl-fuzz write its statistics */
    MIN_SCAN_INTERVAL_US = 500000,   /* between two scans of the corpus */
    MAX_LOG_BYTES = 1 << 20,         /* a larger log is truncated */
    LOG_TAIL_LINE_COUNT = 6,         /* quoted in a failure message */
};

/* afl-fuzz's timer runs only while a driver reports a hang, so these bound only that delay. */
static constexpr double MIN_AFL_TIMEOUT_MS = 20;
static constexpr double MAX_AFL_TIMEOUT_MS = 60000;

typedef enum shutdown_phase {
    SHUTDOWN_NONE,
    SHUTDOWN_PAUSING,
    SHUTDOWN_TERMINATING,
    SHUTDOWN_KILLED
} shutdown_phase;

typedef struct fuzzer_instance {
    GPid pid; /* 0 if not running */
    char *log_path, *corpus_directory;
} fuzzer_instance;

struct gs_fuzzer_pool {
    gs_fuzzer_pool_options options;
    char *target_directory, *run_directory, *program_path, *corpus_directory;
    GS_VECTOR(fuzzer_instance) instances;
    gs_pool_control *control; /* nullptr until gs_fuzzer_pool_start */
    shutdown_phase shutdown;
    gint64 shutdown_deadline_us; /* of the current phase */
    gint64 next_scan_time_us;
    uint64_t corpus_entry_count;
    gs_fault failure;
};

static bool is_afl(const gs_fuzzer_pool *pool) {
    return pool->options.kind == GS_FUZZER_AFL;
}

static char *build_run_path(const gs_fuzzer_pool *pool, const char *name) {
    return g_build_filename(pool->run_directory, name, nullptr);
}

gs_fuzzer_pool *gs_fuzzer_pool_create(const gs_fuzzer_pool_options *options, gs_fault *fault) {
    gs_fuzzer_pool *pool = g_new0(gs_fuzzer_pool, 1);
    pool->options = *options;
    pool->options.timeout_s = options->timeout_s > 0 ? options->timeout_s : GS_DEFAULT_FUZZER_TIMEOUT_S;
    pool->target_directory = g_canonicalize_filename(options->target_directory, nullptr);
    pool->run_directory = g_canonicalize_filename(options->run_directory, nullptr);
    pool->corpus_directory =
        build_run_path(pool, is_afl(pool) ? GS_AFL_OUTPUT_DIRECTORY : GS_LIBFUZZER_CORPUS_DIRECTORY);
    pool->program_path = is_afl(pool)
                             ? g_find_program_in_path("afl-fuzz")
                             : g_build_filename(pool->target_directory, GS_LIBFUZZER_PROGRAM, nullptr);
    if (pool->program_path)
        return pool;
    gs_fuzzer_pool_destroy(pool);
    gs_fault_set(
        fault,
        "afl-fuzz is not on PATH\n"
        "  Install AFL++ (Debian: apt-get install afl++), or pass --fuzzer libfuzzer or --fuzzer none.");
    return nullptr;
}

const char *gs_fuzzer_pool_get_corpus_directory(const gs_fuzzer_pool *pool) {
    return pool->corpus_directory;
}

bool gs_fuzzer_pool_create_directories(gs_fuzzer_pool *pool, gs_fault *fault) {
    g_autofree char *crash_directory = build_run_path(pool, GS_LIBFUZZER_CRASH_DIRECTORY);
    return gs_directory_create(pool->corpus_directory, fault) &&
           (is_afl(pool) || gs_directory_create(crash_directory, fault));
}

/* Startup */

static void configure_afl(const gs_fuzzer_pool *pool, const char *name, const char *seed,
                          GPtrArray *arguments, char ***environment) {
    /* The first two let afl-fuzz run without changes to the system configuration. Each must be known to
     * AFL++ 4.04c, which otherwise sleeps for 2 s. */
    static const char *const enabled_variables[] = {
        "AFL_SKIP_CPUFREQ",       "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES",
        "AFL_NO_AFFINITY",        "AFL_NO_UI",
        "AFL_AUTORESUME",         "AFL_FAST_CAL",
        "AFL_CUSTOM_MUTATOR_ONLY"};
    for (size_t i = 0; i < G_N_ELEMENTS(enabled_variables); i++)
        *environment = g_environ_setenv(*environment, enabled_variables[i], "1", TRUE);
    g_autofree char *mutator_path = gs_get_install_path("lib/greystate/afl-mutator.so");
    *environment = g_environ_setenv(*environment, "AFL_CUSTOM_MUTATOR_LIBRARY", mutator_path, TRUE);
    *environment = g_environ_setenv(*environment, "AFL_FORKSRV_INIT_TMOUT", "600000", FALSE);
    g_autofree char *seeds_directory = g_build_filename(pool->target_directory, GS_SEEDS_DIRECTORY, nullptr);
    g_autofree char *driver_path = g_build_filename(pool->target_directory, GS_AFL_PROGRAM, nullptr);
    g_autofree char *timeout_ms = g_strdup_printf(
        "%d", (int)CLAMP(pool->options.timeout_s * 1000, MIN_AFL_TIMEOUT_MS, MAX_AFL_TIMEOUT_MS));
    /* A hang has had the full timeout, so afl-fuzz need not confirm it with a longer one. */
    *environment = g_environ_setenv(*environment, "AFL_HANG_TMOUT", timeout_ms, TRUE);
    gs_append_arguments(arguments, "-i", seeds_directory, "-o", pool->corpus_directory, "-S", name, "-s",
                        seed, "-t", timeout_ms, "--", driver_path, nullptr);
}

/* Symbolizing a report takes longer than a shutdown may. The learner's replay has the symbols, and afl-fuzz
 * sets the same option. */
static void disable_symbolizer(char ***environment, const char *variable) {
    const char *user_options = g_environ_getenv(*environment, variable);
    g_autofree char *options = g_strjoin(":", "symbolize=0", user_options, nullptr);
    *environment = g_environ_setenv(*environment, variable, options, TRUE);
}

static void configure_libfuzzer(const gs_fuzzer_pool *pool, const char *seed, GPtrArray *arguments,
                                char ***environment) {
    *environment = g_environ_setenv(*environment, GS_KEEP_GOING_VARIABLE, "1", TRUE);
    disable_symbolizer(environment, "ASAN_OPTIONS");
    disable_symbolizer(environment, "UBSAN_OPTIONS");
    g_autofree char *seed_flag = g_strconcat("-seed=", seed, nullptr);
    g_autofree char *artifact_flag =
        g_strconcat("-artifact_prefix=", pool->run_directory, "/" GS_LIBFUZZER_CRASH_DIRECTORY "/", nullptr);
    g_autofree char *seeds_directory = g_build_filename(pool->target_directory, GS_SEEDS_DIRECTORY, nullptr);
    /* The mapped model file would count against the RSS limit. */
    gs_append_arguments(arguments, "-verbosity=0", "-rss_limit_mb=0", seed_flag, artifact_flag,
                        pool->corpus_directory, seeds_directory, nullptr);
}

/* afl-fuzz removes its shared memory only on a graceful shutdown. */
static int get_stop_signal(const gs_fuzzer_pool *pool) {
    return is_afl(pool) ? SIGTERM : SIGKILL;
}

static bool start_instance(gs_fuzzer_pool *pool, unsigned instance_number, gs_fault *fault) {
    g_autofree char *name = g_strdup_printf("instance%u", instance_number);
    /* libFuzzer treats seed 0 as unset. */
    g_autofree char *seed = g_strdup_printf(
        "%u", (unsigned)(gs_mix_bits(gs_hash_combine(pool->options.seed, instance_number)) >> 33) | 1);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) environment = g_get_environ();
    environment = g_environ_setenv(environment, GS_TARGET_VARIABLE, pool->target_directory, TRUE);
    environment = g_environ_setenv(environment, GS_RUN_VARIABLE, pool->run_directory, TRUE);
    environment = g_environ_setenv(environment, GS_NO_LEARNER_VARIABLE, "1", TRUE);
    char timeout_text[G_ASCII_DTOSTR_BUF_SIZE];
    g_autofree char *learner_options = g_strconcat(
        "--timeout=", g_ascii_dtostr(timeout_text, sizeof timeout_text, pool->options.timeout_s), nullptr);
    environment = g_environ_setenv(environment, GS_OPTIONS_VARIABLE, learner_options, TRUE);
    gs_append_arguments(arguments, pool->program_path, nullptr);
    if (is_afl(pool))
        configure_afl(pool, name, seed, arguments, &environment);
    else
        configure_libfuzzer(pool, seed, arguments, &environment);
    g_ptr_array_add(arguments, nullptr);

    gs_push(pool->instances,
            (fuzzer_instance){
                .log_path = g_strdup_printf("%s/" GS_FUZZER_DIRECTORY "/%s.log", pool->run_directory, name),
                .corpus_directory = is_afl(pool)
                                        ? g_build_filename(pool->corpus_directory, name, "queue", nullptr)
                                        : g_strdup(pool->corpus_directory)});
    fuzzer_instance *instance = &gs_last(pool->instances);
    int log_descriptor = open(instance->log_path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    if (log_descriptor < 0)
        return gs_fault_set_system_error(fault, errno, "cannot write %s", instance->log_path);
    /* A new process group, not a new session: the scheduler weights a session as a whole, regardless of
     * niceness. */
    gs_launch_options options = {.path = pool->program_path,
                                 .arguments = (char **)arguments->pdata,
                                 .environment = environment,
                                 .streams = {GS_NULL_DESCRIPTOR, log_descriptor, log_descriptor},
                                 .process_group = GS_NEW_PROCESS_GROUP,
                                 .parent_death_signal = get_stop_signal(pool),
                                 .niceness = pool->options.niceness};
    int error = gs_launch_process(&options, &instance->pid);
    close(log_descriptor);
    return !error ||
           gs_fault_set_system_error(fault, error, "cannot start the fuzzer %s", pool->program_path);
}

static bool create_control_file(gs_fuzzer_pool *pool, gs_fault *fault) {
    g_autofree char *path = build_run_path(pool, GS_POOL_CONTROL_FILE);
    static const gs_pool_control initial_control;
    if (!gs_file_write(path, &initial_control, sizeof initial_control, fault))
        return false;
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    void *mapping = descriptor < 0 ? MAP_FAILED
                                   : mmap(nullptr, sizeof *pool->control, PROT_READ | PROT_WRITE, MAP_SHARED,
                                          descriptor, 0);
    if (mapping == MAP_FAILED)
        gs_fault_set_system_error(fault, errno, "cannot map %s", path);
    else
        pool->control = mapping;
    if (descriptor >= 0)
        close(descriptor);
    return pool->control != nullptr;
}

/* A secondary afl-fuzz sleeps for 1 s at its start unless some peer has the marker of a main node. Several
 * instances must elect a real one, or they would not exchange their corpora. */
static bool update_main_node_marker(const gs_fuzzer_pool *pool, gs_fault *fault) {
    g_autofree char *directory = g_build_filename(pool->corpus_directory, "placeholder", nullptr);
    g_autofree char *path = g_build_filename(directory, "is_main_node", nullptr);
    gs_directory_remove(directory);
    return pool->options.instance_count > 1 ||
           (gs_directory_create(directory, fault) && gs_file_write(path, "", 0, fault));
}

bool gs_fuzzer_pool_start(gs_fuzzer_pool *pool, gs_fault *fault) {
    assert(!pool->control && pool->shutdown == SHUTDOWN_NONE);
    if (!gs_link_fuzzer_drivers(pool->target_directory, fault) || !create_control_file(pool, fault) ||
        (is_afl(pool) && !update_main_node_marker(pool, fault)))
        return false;
    for (unsigned instance_number = 1; instance_number <= pool->options.instance_count; instance_number++)
        if (!start_instance(pool, instance_number, fault))
            return false;
    return true;
}

/* Monitoring and reaping */

/* Returns the last LOG_TAIL_LINE_COUNT non-blank lines of log_path, without terminal escape sequences. */
static char *read_log_tail(const char *log_path) {
    gs_fault ignored_fault = {};
    g_autofree char *text = gs_file_read(log_path, nullptr, &ignored_fault);
    g_autoptr(GRegex) escape_pattern =
        g_regex_new("\x1b[[()][0-9;?]*[A-Za-z]|[\x0e\x0f]", G_REGEX_RAW, 0, nullptr);
    g_autofree char *plain_text =
        g_regex_replace_literal(escape_pattern, text ? text : "", -1, 0, "", 0, nullptr);
    g_auto(GStrv) lines = g_strsplit(plain_text ? plain_text : "", "\n", -1);
    GString *log_tail = g_string_new(nullptr);
    for (guint index = g_strv_length(lines), line_count = 0;
         index-- > 0 && line_count < LOG_TAIL_LINE_COUNT;) {
        if (!*g_strstrip(lines[index]))
            continue;
        g_autofree char *line = gs_text_make_printable(lines[index]);
        g_string_prepend(g_string_prepend(log_tail, line), "\n  ");
        line_count++;
    }
    return g_string_free(log_tail, FALSE);
}

/* afl-fuzz leaks these segments if it is killed before it starts the driver. */
static void remove_shared_memory_segments(pid_t creator_pid) {
    struct shm_info segment_info;
    int max_index = shmctl(0, SHM_INFO, (struct shmid_ds *)&segment_info);
    for (int index = 0; index <= max_index; index++) {
        struct shmid_ds status;
        int segment_id = shmctl(index, SHM_STAT, &status);
        if (segment_id >= 0 && status.shm_cpid == creator_pid && status.shm_perm.__key == IPC_PRIVATE)
            shmctl(segment_id, IPC_RMID, nullptr);
    }
}

/* Returns true if this call reaped instance. */
static bool reap_instance(fuzzer_instance *instance, int *wait_status) {
    if (!instance->pid || TEMP_FAILURE_RETRY(waitpid(instance->pid, wait_status, WNOHANG)) == 0)
        return false;
    if (WIFSIGNALED(*wait_status))
        remove_shared_memory_segments(instance->pid);
    instance->pid = 0;
    return true;
}

static void record_instance_failure(gs_fuzzer_pool *pool, const fuzzer_instance *instance, int wait_status) {
    g_autofree char *exit_description =
        WIFSIGNALED(wait_status) ? g_strdup_printf("was killed (%s)", g_strsignal(WTERMSIG(wait_status)))
                                 : g_strdup_printf("exited with status %d", WEXITSTATUS(wait_status));
    g_autofree char *log_tail = read_log_tail(instance->log_path);
    gs_fault_set(&pool->failure, "%s %s. The end of %s:%s", is_afl(pool) ? "afl-fuzz" : "libFuzzer",
                 exit_description, instance->log_path, log_tail);
}

static uint64_t count_directory_entries(const char *directory) {
    g_autoptr(GDir) entries = g_dir_open(directory, 0, nullptr);
    uint64_t count = 0;
    for (const char *name = nullptr; entries && (name = g_dir_read_name(entries));)
        count += *name != '.';
    return count;
}

/* Instances synchronize their corpora, so the largest entry count represents the pool. */
static void scan_instance_files(gs_fuzzer_pool *pool) {
    gint64 start_time_us = g_get_monotonic_time();
    if (start_time_us < pool->next_scan_time_us)
        return;
    pool->corpus_entry_count = 0;
    for (size_t i = 0; i < pool->instances.count; i++) {
        const fuzzer_instance *instance = &pool->instances.at[i];
        uint64_t entry_count =
            is_afl(pool) || i == 0 ? count_directory_entries(instance->corpus_directory) : 0;
        pool->corpus_entry_count = MAX(pool->corpus_entry_count, entry_count);
        struct stat log_status;
        if (instance->pid && stat(instance->log_path, &log_status) == 0 && log_status.st_size > MAX_LOG_BYTES)
            (void)!truncate(instance->log_path, 0);
    }
    gint64 interval_us = 100 * (g_get_monotonic_time() - start_time_us);
    pool->next_scan_time_us = start_time_us + MAX(MIN_SCAN_INTERVAL_US, interval_us);
}

/* Returns the number of instances that are still running. */
static unsigned reap_instances(gs_fuzzer_pool *pool) {
    unsigned running_count = 0;
    for (size_t i = 0; i < pool->instances.count; i++) {
        fuzzer_instance *instance = &pool->instances.at[i];
        int wait_status = 0;
        if (reap_instance(instance, &wait_status) && pool->shutdown < SHUTDOWN_TERMINATING)
            record_instance_failure(pool, instance, wait_status);
        running_count += instance->pid != 0;
    }
    return running_count;
}

static void signal_instances(const gs_fuzzer_pool *pool, int signal_number) {
    for (size_t i = 0; i < pool->instances.count; i++)
        if (pool->instances.at[i].pid)
            kill(pool->instances.at[i].pid, signal_number);
}

/* Reaps the instances that have exited, and advances the shutdown. Returns the number of the others. */
static unsigned update_instances(gs_fuzzer_pool *pool) {
    unsigned running_count = reap_instances(pool);
    gint64 now_us = g_get_monotonic_time();
    bool is_overdue = now_us >= pool->shutdown_deadline_us;
    if (pool->shutdown == SHUTDOWN_PAUSING && (is_overdue || pool->control->paused_count >= running_count)) {
        signal_instances(pool, get_stop_signal(pool));
        pool->shutdown = SHUTDOWN_TERMINATING;
        pool->shutdown_deadline_us = now_us + TERMINATION_TIMEOUT_US;
    } else if (pool->shutdown == SHUTDOWN_TERMINATING && is_overdue) {
        signal_instances(pool, SIGKILL);
        pool->shutdown = SHUTDOWN_KILLED;
    }
    if (pool->shutdown != SHUTDOWN_NONE && running_count == 0 && pool->control->pause_end_time_ms) {
        pool->control->pause_end_time_ms = 0;
        pool->next_scan_time_us = 0;
    }
    return running_count;
}

gs_fuzzer_pool_status gs_fuzzer_pool_poll_status(gs_fuzzer_pool *pool) {
    unsigned running_count = update_instances(pool);
    scan_instance_files(pool);
    return (gs_fuzzer_pool_status){.running_count = running_count,
                                   .execution_count = pool->control ? pool->control->execution_count : 0,
                                   .corpus_entry_count = pool->corpus_entry_count,
                                   .failure_message =
                                       gs_fault_is_set(&pool->failure) ? pool->failure.text : nullptr};
}

/* Shutdown */

void gs_fuzzer_pool_request_stop(gs_fuzzer_pool *pool) {
    if (!pool->control || pool->shutdown != SHUTDOWN_NONE)
        return;
    gint64 now_us = g_get_monotonic_time();
    pool->control->pause_end_time_ms = (uint64_t)now_us / 1000 + GS_MAX_PAUSE_MS;
    pool->shutdown = SHUTDOWN_PAUSING;
    pool->shutdown_deadline_us = now_us + PAUSE_TIMEOUT_US;
}

void gs_fuzzer_pool_stop(gs_fuzzer_pool *pool) {
    gs_fuzzer_pool_request_stop(pool);
    while (update_instances(pool) > 0)
        g_usleep(1000);
}

void gs_fuzzer_pool_destroy(gs_fuzzer_pool *pool) {
    if (!pool)
        return;
    gs_fuzzer_pool_stop(pool);
    for (size_t i = 0; i < pool->instances.count; i++) {
        g_free(pool->instances.at[i].log_path);
        g_free(pool->instances.at[i].corpus_directory);
    }
    gs_release(pool->instances);
    if (pool->control)
        munmap(pool->control, sizeof *pool->control);
    g_free(pool->target_directory);
    g_free(pool->run_directory);
    g_free(pool->program_path);
    g_free(pool->corpus_directory);
    g_free(pool);
}
