/* DIR/libfuzzer: the target and the mutator, behind libFuzzer's hooks. */
#include "plugin/driver/fatal_signals.h"
#include "plugin/driver/fork_client.h"
#include "plugin/entry/error_reporting.h"
#include "plugin/mutator/mutator.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define DEFAULT_RUN_DIRECTORY "greystate-run"

enum { MAX_DEFAULT_ARGUMENT_COUNT = 16 };

/* Defined only in an executable that was linked with the sanitizers. */
int __asan_report_present(void) __attribute__((weak));
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

__attribute__((used, aligned(64), section("__libfuzzer_extra_counters"))) static uint8_t slots[GS_SLOT_COUNT];

static struct {
    gs_executor executor;
    gs_mutator *mutator;
    gs_sidecar_learner sidecar;
    gs_finding_set findings;
    gs_path target_directory, run_directory;
    const char *artifact_prefix, *exact_artifact_path;
    bool is_fuzzing, should_continue_after_finding, use_fork_server;
    /* libFuzzer saves the input when its SIGABRT handler runs, but installs that only if the signal has none,
     * and after LLVMFuzzerInitialize. This holds the host's action until the first input, then libFuzzer's.
     */
    struct sigaction inactive_abort_action;
    bool has_swapped_abort_actions;
} driver;

/* Arguments */

/* Returns VALUE of the last -NAME=VALUE in arguments, or NULL. */
static const char *find_flag_value(char **arguments, const char *name) {
    const char *value = nullptr;
    size_t length = strlen(name);
    for (char **argument = arguments + 1; *argument; argument++)
        if (**argument == '-' && strncmp(*argument + 1, name, length) == 0 && (*argument)[length + 1] == '=')
            value = *argument + length + 2;
    return value;
}

static const char *find_first_path(char **arguments) {
    for (char **argument = arguments + 1; *argument; argument++)
        if (**argument != '-')
            return *argument;
    return nullptr;
}

/* Returns false if arguments make libFuzzer only run, merge or minimize inputs. */
static bool is_fuzzing_mode(char **arguments) {
    static const char *const non_fuzzing_flags[] = {"help",
                                                    "merge",
                                                    "merge_inner",
                                                    "set_cover_merge",
                                                    "cleanse_crash",
                                                    "minimize_crash",
                                                    "minimize_crash_internal_step"};
    for (size_t i = 0; i < sizeof non_fuzzing_flags / sizeof *non_fuzzing_flags; i++) {
        const char *value = find_flag_value(arguments, non_fuzzing_flags[i]);
        if (value && strcmp(value, "0") != 0)
            return false;
    }
    const char *run_limit = find_flag_value(arguments, "runs");
    const char *path = find_first_path(arguments);
    struct stat status;
    return !(run_limit && strcmp(run_limit, "0") == 0) &&
           (!path || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)));
}

/* The defaults come first, so the user's arguments override them. corpus_directory may be NULL. */
static void prepend_default_arguments(int *argument_count, char ***arguments, char *corpus_directory) {
    /* The entropic schedule is quadratic in the feature count, and takes two thirds of the time on large
     * targets. */
    static char *const default_flags[] = {"-max_len=1048576", "-detect_leaks=0", "-entropic=0"};
    static char *const signal_flags[] = {"-handle_segv=0", "-handle_bus=0", "-handle_ill=0", "-handle_fpe=0"};
    static char **new_arguments;
    new_arguments = calloc((size_t)*argument_count + MAX_DEFAULT_ARGUMENT_COUNT, sizeof *new_arguments);
    if (!new_arguments)
        gs_exit_with_error("out of memory");
    int index = 0;
    new_arguments[index++] = (*arguments)[0];
    for (size_t i = 0; i < sizeof default_flags / sizeof *default_flags; i++)
        new_arguments[index++] = default_flags[i];
    for (size_t i = 0; driver.is_fuzzing && i < sizeof signal_flags / sizeof *signal_flags; i++)
        new_arguments[index++] = signal_flags[i];
    /* libFuzzer's timeout covers a whole input, and ends the campaign. */
    if (driver.executor.timeout_s > 0)
        new_arguments[index++] = "-timeout=0";
    if (corpus_directory)
        new_arguments[index++] = corpus_directory;
    memcpy(new_arguments + index, *arguments + 1, (size_t)(*argument_count - 1) * sizeof *new_arguments);
    *argument_count += index - 1;
    *arguments = new_arguments;
}

/* Sidecar learner */

/* Waits until the sidecar learner has written its report. Exit handlers do not run after a crash, so it is
 * also called then. */
static void finish_campaign(void) {
    gs_crash_recorder_remove_in_flight_record(&driver.executor.recorder);
    gs_sidecar_learner_detach(&driver.sidecar);
}

static void attach_sidecar(const char *corpus_directory) {
    gs_path program_path = {""};
    gs_path path = gs_path_join(driver.target_directory.text, GS_LEARNER_PATH_FILE);
    FILE *file = fopen(path.text, "re");
    if (file) {
        program_path.text[fread(program_path.text, 1, sizeof program_path.text - 1, file)] = '\0';
        fclose(file);
    }
    gs_path absolute_corpus_directory = gs_path_make_absolute(corpus_directory);
    gs_sidecar_learner_config config = {program_path.text, driver.target_directory.text,
                                        driver.run_directory.text, absolute_corpus_directory.text};
    gs_fault fault = {};
    if (!gs_sidecar_learner_attach(&driver.sidecar, &config, &fault))
        gs_exit_with_error("%s", fault.text);
    atexit(finish_campaign);
    /* The child processes of -jobs and -fork use this learner. */
    setenv(GS_NO_LEARNER_VARIABLE, "1", 1);
    setenv(GS_RUN_VARIABLE, driver.run_directory.text, 1);
}

/* Findings */

/* The file name derives from finding_key, so that all instances and later campaigns keep one file per
 * finding. exact_path may be nullptr, and otherwise replaces that name. */
static void save_artifact(const gs_run_outcome *outcome, const char *exact_path, const uint8_t *data,
                          size_t size) {
    gs_path default_path;
    snprintf(default_path.text, sizeof default_path.text, "%s%s-%016" PRIx64, driver.artifact_prefix,
             gs_is_timeout(outcome->status) ? "timeout" : "crash", outcome->finding_key);
    const char *path = exact_path ? exact_path : default_path.text;
    FILE *file = fopen(path, exact_path ? "we" : "wxe");
    if (!file && errno == EEXIST)
        return;
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        gs_exit_with_error("cannot write %s: %s", path, strerror(errno));
    fprintf(stderr, "greystate: written to %s\n", path);
}

/* Makes libFuzzer print the stack, save the running input and exit. */
[[noreturn]] static void abort_campaign(void) {
    finish_campaign();
    if (driver.has_swapped_abort_actions)
        sigaction(SIGABRT, &driver.inactive_abort_action, nullptr);
    abort();
}

static void handle_fatal_signal(void) {
    if (driver.has_swapped_abort_actions)
        abort_campaign();
}

static void handle_first_finding(const gs_host *host) {
    const gs_executor *executor = &driver.executor;
    if (!executor->running_input) /* in gs_init, which makes gs_executor_open fail */
        return;
    fputs(host->report, stderr);
    gs_print_finding(host->output, host->output_size);
    if (driver.use_fork_server)
        return;
    /* libFuzzer saves nothing once a sanitizer has begun a report, and expects the sanitizer to terminate. */
    if (__asan_report_present && __asan_report_present()) {
        gs_run_outcome outcome = gs_run_outcome_from_host(host);
        save_artifact(&outcome, driver.exact_artifact_path, executor->running_input,
                      executor->running_input_size);
    }
    abort_campaign();
}

/* Startup */

static bool enable_tracing(gs_fault *fault) {
    gs_comparison_log *log = gs_comparison_log_create(nullptr, fault);
    return log && gs_executor_enable_tracing(&driver.executor, log, fault) &&
           gs_mutator_enable_tracing(driver.mutator, log, fault);
}

/* Outside fuzzing mode signals are not caught, so that a debugger stops at the fault. */
static bool open_target(gs_fault *fault) {
    gs_executor *executor = &driver.executor;
    gs_host_options options = {.on_finding = gs_abort_with_finding};
    if (driver.is_fuzzing) {
        options = (gs_host_options){
            .use_signal_handlers = true,
            .timeout_s = gs_parse_timeout_option(),
            .on_finding = driver.should_continue_after_finding ? nullptr : handle_first_finding};
        if (driver.should_continue_after_finding && options.timeout_s == 0)
            options.timeout_s = GS_DEFAULT_FUZZER_TIMEOUT_S;
        gs_install_fatal_signal_handlers(executor, handle_fatal_signal);
    }
    if (!gs_executor_open(executor, driver.run_directory.text, &options, fault) ||
        (driver.is_fuzzing && !gs_executor_start_recording(executor, driver.run_directory.text, fault)) ||
        (driver.is_fuzzing && !enable_tracing(fault)))
        return false;
    /* A harness that resets itself cannot continue after a finding, and only a parent can end a blocked step.
     */
    gs_reset_mode reset_mode = executor->host->reset_mode;
    driver.use_fork_server =
        reset_mode == GS_RESET_BY_FORK || (reset_mode == GS_RESET_BY_HARNESS && options.timeout_s > 0);
    return !driver.use_fork_server || gs_fork_client_start_server(executor, fault);
}

static void start_campaign(const char *corpus_directory) {
    attach_sidecar(corpus_directory);
    /* A target that is reset by snapshots calls no function that terminates a process. */
    if (driver.executor.host->reset_mode == GS_RESET_BY_HARNESS && !driver.use_fork_server)
        gs_crash_recorder_create_in_flight_record(&driver.executor.recorder);
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = SIG_DFL}, &driver.inactive_abort_action);
}

/* Hooks */

// NOLINTBEGIN(misc-use-internal-linkage): the fuzzer calls these
EXPORT int LLVMFuzzerInitialize(int *argument_count, char ***arguments) {
    bool is_fuzzing = driver.is_fuzzing = is_fuzzing_mode(*arguments);
    const char *run_directory = gs_environment_get_variable(GS_RUN_VARIABLE);
    const char *prefix = find_flag_value(*arguments, "artifact_prefix");
    driver.target_directory = gs_get_executable_directory();
    driver.run_directory = gs_path_make_absolute(run_directory ? run_directory : DEFAULT_RUN_DIRECTORY);
    driver.artifact_prefix = prefix ? prefix : "./";
    driver.exact_artifact_path = find_flag_value(*arguments, "exact_artifact_path");
    driver.should_continue_after_finding = is_fuzzing && gs_environment_is_enabled(GS_KEEP_GOING_VARIABLE);

    gs_fault fault = {};
    /* The mutator imports the learner's findings only in fuzzing mode. In other modes they would replace the
     * input being processed. */
    driver.mutator =
        gs_mutator_create(driver.target_directory.text, is_fuzzing ? driver.run_directory.text : nullptr,
                          LLVMFuzzerMutate, &fault);
    if (!driver.mutator || !open_target(&fault))
        gs_exit_with_error("%s", fault.text);

    /* The learner can read only a corpus that is on disk. */
    static gs_path default_corpus_directory;
    const char *corpus_directory = find_first_path(*arguments);
    default_corpus_directory = gs_path_join(driver.run_directory.text, GS_LIBFUZZER_CORPUS_DIRECTORY);
    if (is_fuzzing && !corpus_directory && !gs_path_create_directories(default_corpus_directory.text))
        gs_exit_with_error("cannot create %s: %s\n  Name a corpus directory.", default_corpus_directory.text,
                           strerror(errno));
    if (is_fuzzing)
        start_campaign(corpus_directory ? corpus_directory : default_corpus_directory.text);
    prepend_default_arguments(argument_count, arguments,
                              is_fuzzing && !corpus_directory ? default_corpus_directory.text : nullptr);
    return 0;
}

static void run_input(const uint8_t *data, size_t size, gs_run_outcome *outcome) {
    gs_executor *executor = &driver.executor;
    if (driver.use_fork_server) {
        if (size > GS_FORK_CLIENT_MAX_INPUT_BYTES)
            gs_exit_with_error("an input has %zu bytes: the limit is %d", size,
                               GS_FORK_CLIENT_MAX_INPUT_BYTES);
        if (!gs_fork_client_run_input(data, size, slots, outcome))
            gs_exit_with_error("the fork server has terminated");
        return;
    }
    gs_executor_wait_while_paused(executor);
    if (gs_file_watcher_has_changed(&executor->model_reader.watcher))
        gs_model_reader_reload(&executor->model_reader);
    outcome->finding_key = 0;
    if (!gs_executor_run_input(executor, data, size, slots))
        *outcome = gs_run_outcome_from_host(executor->host);
}

EXPORT int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (driver.is_fuzzing && !driver.has_swapped_abort_actions) {
        struct sigaction host_action = driver.inactive_abort_action;
        sigaction(SIGABRT, &host_action, &driver.inactive_abort_action);
        driver.has_swapped_abort_actions = true;
    }
    gs_run_outcome outcome;
    run_input(data, size, &outcome);
    if (!outcome.finding_key || outcome.status == GS_STEP_ASSUMED_TIMEOUT)
        return 0;
    if (!driver.should_continue_after_finding) {
        fprintf(stderr, "greystate: %s. For its stack: gdb --args %s/afl FILE\n", outcome.label,
                driver.target_directory.text);
        abort_campaign();
    }
    bool is_new = false;
    uint32_t slot = gs_finding_set_insert(&driver.findings, outcome.finding_key, &is_new);
    if (is_new) {
        gs_print_finding(outcome.label, strlen(outcome.label));
        save_artifact(&outcome, nullptr, data, size);
    }
    /* Setting the slot keeps the input in the corpus, where the learner reads it. */
    slots[slot] = 1;
    return 0;
}

static size_t mutate_input(gs_byte_view parent, gs_byte_view other, uint8_t *output, size_t capacity,
                           unsigned seed) {
    gs_report_sidecar_failure(&driver.sidecar);
    gs_mutator_mix_seed(driver.mutator, seed);
    return gs_mutator_mutate_input(driver.mutator, parent, other, output, capacity);
}

EXPORT size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    return mutate_input((gs_byte_view){data, size}, (gs_byte_view){}, data, capacity, seed);
}

EXPORT size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                        size_t other_size, uint8_t *output, size_t capacity, unsigned seed) {
    return mutate_input((gs_byte_view){data, size}, (gs_byte_view){other, other_size}, output, capacity,
                        seed);
}
// NOLINTEND(misc-use-internal-linkage)
