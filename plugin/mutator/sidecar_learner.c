#include "plugin/mutator/sidecar_learner.h"

#include "plugin/shared_model/model_reader.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#define CLIENT_LOCK_FILE GS_FUZZER_DIRECTORY "/members.lock"
#define MONITOR_LOCK_FILE GS_FUZZER_DIRECTORY "/keeper.lock"
#define PROBE_LOCK_FILE GS_FUZZER_DIRECTORY "/looking.lock"
#define LEARNER_LOG_FILE GS_FUZZER_DIRECTORY "/learner.log"
#define REPORT_FILE "report.json"

enum {
    POLL_INTERVAL_MS = 20,
    DETACH_TIMEOUT_MS = 60000,  /* the last client's wait for the results */
    STARTUP_TIMEOUT_MS = 30000, /* the monitor's wait for the first report, if no client remains */
    STATUS_POLL_INTERVAL_MS = 200,
    STATUS_DESCRIPTOR = 3, /* in the monitor */
    LOG_TAIL_BYTES = 1024, /* quoted in a failure message */
};

static constexpr double MAX_TIMEOUT_S = 1e9;

static int open_run_file(const char *run_directory, const char *name, int flags) {
    gs_path path = gs_path_join(run_directory, name);
    return open(path.text, flags | O_CREAT | O_CLOEXEC, 0666);
}

static bool is_lock_held(const char *run_directory, const char *name) {
    int lock_descriptor = open_run_file(run_directory, name, O_RDWR);
    if (lock_descriptor < 0)
        return false;
    bool is_held = flock(lock_descriptor, LOCK_EX | LOCK_NB) != 0;
    close(lock_descriptor);
    return is_held;
}

/* A probe briefly holds CLIENT_LOCK_FILE, which a concurrent probe would mistake for a client. So
 * PROBE_LOCK_FILE serializes probes. */
static bool has_clients(const char *run_directory) {
    int probe_lock_descriptor = open_run_file(run_directory, PROBE_LOCK_FILE, O_RDWR);
    bool is_found =
        flock(probe_lock_descriptor, LOCK_EX) == 0 && is_lock_held(run_directory, CLIENT_LOCK_FILE);
    close(probe_lock_descriptor);
    return is_found;
}

static void sleep_poll_interval(void) {
    usleep(POLL_INTERVAL_MS * 1000);
}

/* Options */

static bool expand_options(wordexp_t *options) {
    const char *text = gs_environment_get_variable(GS_OPTIONS_VARIABLE);
    return wordexp(text ? text : "", options, WRDE_NOCMD) == 0;
}

/* The learner reports a value that is invalid. */
static double parse_seconds(const char *text) {
    static const char units[] = "smhd";
    static const double scales[] = {1, 60, 3600, 86400};
    char *suffix = nullptr;
    double number = strtod(text, &suffix);
    const char *unit = strchr(units, *suffix ? tolower((unsigned char)*suffix) : 's');
    return unit && number > 0 && number <= MAX_TIMEOUT_S / scales[unit - units]
               ? number * scales[unit - units]
               : 0;
}

double gs_parse_timeout_option(void) {
    static const char prefix[] = "--timeout=";
    wordexp_t options;
    if (!expand_options(&options))
        return 0;
    double timeout_s = 0;
    for (char **word = options.we_wordv; *word; word++) {
        if (strncmp(*word, prefix, strlen(prefix)) == 0)
            timeout_s = parse_seconds(*word + strlen(prefix));
        else if (strcmp(*word, "--timeout") == 0 && word[1])
            timeout_s = parse_seconds(word[1]);
    }
    wordfree(&options);
    return timeout_s;
}

/* Monitor */

/* Returns 0 if the file does not exist. */
static int64_t get_mtime_ns(const char *run_directory, const char *name) {
    gs_path path = gs_path_join(run_directory, name);
    struct stat status;
    return stat(path.text, &status) == 0 ? status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec : 0;
}

/* A campaign can end at a crash before its learner has started. */
static bool has_unreported_crashes(const char *run_directory) {
    int64_t record_time_ns = get_mtime_ns(run_directory, GS_CRASH_RECORD_DIRECTORY);
    return record_time_ns && record_time_ns >= get_mtime_ns(run_directory, REPORT_FILE);
}

[[noreturn]] static void exec_learner(const gs_sidecar_learner_config *config, const wordexp_t *options,
                                      pid_t monitor_pid) {
    const char *program = access(config->program_path, X_OK) == 0 ? config->program_path : "greystate";
    const char *fixed_arguments[] = {
        program, "learn",    config->target_directory, "-o",       config->run_directory, "--fuzzer",
        "none",  "--corpus", config->corpus_directory, "--resume", "--companion"};
    size_t fixed_count = sizeof fixed_arguments / sizeof *fixed_arguments;
    char **arguments = calloc(fixed_count + options->we_wordc + 1, sizeof *arguments);
    if (!arguments || prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != monitor_pid)
        _exit(2);
    memcpy(arguments, fixed_arguments, sizeof fixed_arguments);
    memcpy(arguments + fixed_count, options->we_wordv, options->we_wordc * sizeof *arguments);
    execvp(program, arguments);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n  Install greystate, or put it on PATH.\n", program,
            strerror(errno));
    _exit(2);
}

/* The monitor must not inherit the fuzzer's signal handlers, file descriptors or terminal. */
static void daemonize_monitor(int status_descriptor) {
    setsid();
    prctl(PR_SET_NAME, "greystate-keep");
    sigset_t empty_mask;
    sigemptyset(&empty_mask);
    sigprocmask(SIG_SETMASK, &empty_mask, nullptr);
    for (int signal_number = 1; signal_number < NSIG; signal_number++)
        signal(signal_number, SIG_DFL);
    dup2(status_descriptor, STATUS_DESCRIPTOR);
    fcntl(STATUS_DESCRIPTOR, F_SETFD, FD_CLOEXEC);
    closefrom(STATUS_DESCRIPTOR + 1);
    int null_descriptor = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int descriptor = STDIN_FILENO; null_descriptor >= 0 && descriptor <= STDERR_FILENO; descriptor++)
        dup2(null_descriptor, descriptor);
}

[[noreturn]] static void run_monitor(const gs_sidecar_learner_config *config, const wordexp_t *options,
                                     int status_descriptor) {
    daemonize_monitor(status_descriptor);
    if (flock(open_run_file(config->run_directory, MONITOR_LOCK_FILE, O_RDWR), LOCK_EX) != 0 ||
        (!has_clients(config->run_directory) && !has_unreported_crashes(config->run_directory)))
        _exit(0);
    int log_descriptor =
        open_run_file(config->run_directory, LEARNER_LOG_FILE, O_WRONLY | O_TRUNC | O_APPEND);
    if (log_descriptor >= 0) {
        dup2(log_descriptor, STDOUT_FILENO);
        dup2(log_descriptor, STDERR_FILENO);
    }
    int64_t previous_report_time_ns = get_mtime_ns(config->run_directory, REPORT_FILE);
    uint64_t startup_deadline_ms = gs_get_coarse_time_ms() + STARTUP_TIMEOUT_MS;
    pid_t monitor_pid = getpid();
    pid_t learner_pid = fork();
    if (learner_pid == 0)
        exec_learner(config, options, monitor_pid);
    int wait_status = W_EXITCODE(2, 0);
    while (learner_pid > 0 && waitpid(learner_pid, &wait_status, WNOHANG) == 0) {
        /* A learner that is terminated before its first report may import no crash. */
        bool may_terminate = get_mtime_ns(config->run_directory, REPORT_FILE) != previous_report_time_ns ||
                             !get_mtime_ns(config->run_directory, GS_CRASH_RECORD_DIRECTORY) ||
                             gs_get_coarse_time_ms() >= startup_deadline_ms;
        if (may_terminate && !has_clients(config->run_directory)) {
            kill(learner_pid, SIGTERM);
            waitpid(learner_pid, nullptr, 0);
            _exit(0);
        }
        sleep_poll_interval();
    }
    /* Exit status 1 is not a failure: it means that a property was violated. */
    bool has_failed = !WIFEXITED(wait_status) || WEXITSTATUS(wait_status) > 1;
    _exit(has_failed && write(STATUS_DESCRIPTOR, &wait_status, sizeof wait_status) < 0);
}

/* Client */

/* The monitor is a grandchild, so the fuzzer never reaps it when it waits for its own children. */
static bool spawn_monitor(gs_sidecar_learner *sidecar, const gs_sidecar_learner_config *config,
                          const wordexp_t *options) {
    int status_pipe[2];
    if (pipe2(status_pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    pid_t child_pid = fork();
    if (child_pid == 0) {
        pid_t monitor_pid = fork();
        if (monitor_pid == 0)
            run_monitor(config, options, status_pipe[1]);
        _exit(monitor_pid < 0);
    }
    close(status_pipe[1]);
    sidecar->status_descriptor = status_pipe[0];
    int wait_status = 1;
    while (child_pid > 0 && waitpid(child_pid, &wait_status, 0) < 0 && errno == EINTR) {
    }
    if (wait_status != 0)
        close(status_pipe[0]);
    return wait_status == 0;
}

static bool acquire_client_lock(gs_sidecar_learner *sidecar, const char *run_directory) {
    gs_path directory = gs_path_join(run_directory, GS_FUZZER_DIRECTORY);
    sidecar->run_directory = gs_path_make_absolute(run_directory);
    sidecar->lock_descriptor = gs_path_create_directories(directory.text)
                                   ? open_run_file(run_directory, CLIENT_LOCK_FILE, O_RDWR)
                                   : -1;
    return sidecar->lock_descriptor >= 0 && flock(sidecar->lock_descriptor, LOCK_SH) == 0;
}

bool gs_sidecar_learner_attach(gs_sidecar_learner *sidecar, const gs_sidecar_learner_config *config,
                               gs_fault *fault) {
    if (gs_environment_is_enabled(GS_NO_LEARNER_VARIABLE))
        return true;
    wordexp_t options;
    if (!expand_options(&options))
        return gs_fault_set(fault,
                            "cannot read " GS_OPTIONS_VARIABLE ": write the options as for a shell, with "
                            "special characters in quotes");
    sidecar->is_attached =
        acquire_client_lock(sidecar, config->run_directory) && spawn_monitor(sidecar, config, &options);
    if (!sidecar->is_attached) {
        gs_fault_set(fault,
                     "cannot start the learner in %s: %s\n  Set " GS_RUN_VARIABLE " to a directory that you "
                     "can write.",
                     config->run_directory, strerror(errno));
        if (sidecar->lock_descriptor >= 0)
            close(sidecar->lock_descriptor);
    }
    wordfree(&options);
    return sidecar->is_attached;
}

bool gs_sidecar_learner_check_status(gs_sidecar_learner *sidecar, gs_fault *fault) {
    if (!sidecar->is_attached || gs_get_coarse_time_ms() < sidecar->next_poll_time_ms)
        return true;
    sidecar->next_poll_time_ms = gs_get_coarse_time_ms() + STATUS_POLL_INTERVAL_MS;
    int wait_status = 0;
    if (read(sidecar->status_descriptor, &wait_status, sizeof wait_status) != sizeof wait_status)
        return true;
    char log_tail[LOG_TAIL_BYTES + 1] = "";
    int log_descriptor =
        WIFEXITED(wait_status) ? open_run_file(sidecar->run_directory.text, LEARNER_LOG_FILE, O_RDONLY) : -1;
    if (log_descriptor >= 0) {
        off_t size = lseek(log_descriptor, 0, SEEK_END);
        if (pread(log_descriptor, log_tail, LOG_TAIL_BYTES,
                  size > LOG_TAIL_BYTES ? size - LOG_TAIL_BYTES : 0) < 0)
            log_tail[0] = '\0';
        close(log_descriptor);
    }
    return gs_fault_set(
        fault,
        "the learner has stopped (%s), and fuzzing continues without it. See %s/" LEARNER_LOG_FILE "\n%s",
        WIFEXITED(wait_status) ? "it failed" : strsignal(WTERMSIG(wait_status)), sidecar->run_directory.text,
        log_tail);
}

/* The monitor of this client may not have taken its lock yet. It holds the status pipe until it exits. */
static bool has_monitor(const gs_sidecar_learner *sidecar) {
    struct pollfd request = {.fd = sidecar->status_descriptor};
    return poll(&request, 1, 0) == 0 || is_lock_held(sidecar->run_directory.text, MONITOR_LOCK_FILE);
}

void gs_sidecar_learner_detach(gs_sidecar_learner *sidecar) {
    if (!sidecar->is_attached)
        return;
    sidecar->is_attached = false;
    flock(sidecar->lock_descriptor, LOCK_UN);
    close(sidecar->lock_descriptor);
    uint64_t deadline_ms = gs_get_coarse_time_ms() + DETACH_TIMEOUT_MS;
    while (!has_clients(sidecar->run_directory.text) && has_monitor(sidecar) &&
           gs_get_coarse_time_ms() < deadline_ms)
        sleep_poll_interval();
    close(sidecar->status_descriptor);
}
