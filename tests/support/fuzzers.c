#include "tests/support/fuzzers.h"

#include "base/file.h"
#include "oracle/energy.h"
#include "plugin/shared_model/paths.h"

#include <glob.h>
#include <signal.h>

void gs_build_test_target(const char *source, const char *option) {
    gs_write_text("harness.c", source);
    gs_expect_status(gs_run_greystate("build", "harness.c", "-o", "target", option), 0);
}

gs_fuzzer_pool *gs_start_test_fuzzers(gs_fuzzer_kind kind, unsigned instance_count, double timeout_s) {
    gs_fault fault = {};
    gs_fuzzer_pool_options options = {.kind = kind,
                                      .target_directory = "target",
                                      .run_directory = "run",
                                      .instance_count = instance_count,
                                      .timeout_s = timeout_s};
    gs_fuzzer_pool *pool = gs_fuzzer_pool_create(&options, &fault);
    require(pool && gs_fuzzer_pool_create_directories(pool, &fault) && gs_fuzzer_pool_start(pool, &fault));
    return pool;
}

gs_fuzzer_pool_status gs_poll_test_fuzzers(gs_fuzzer_pool *pool) {
    gs_fuzzer_pool_status status = gs_fuzzer_pool_poll_status(pool);
    assert_string_equal(status.failure_message ? status.failure_message : "", "");
    return status;
}

size_t gs_count_files(const char *pattern) {
    glob_t matches = {};
    size_t count = glob(pattern, 0, nullptr, &matches) == 0 ? matches.gl_pathc : 0;
    globfree(&matches);
    return count;
}

const char *gs_get_matching_file(const char *pattern, size_t index) {
    glob_t matches = {};
    require(glob(pattern, 0, nullptr, &matches) == 0 && index < matches.gl_pathc);
    const char *path = gs_format_string("%s", matches.gl_pathv[index]);
    globfree(&matches);
    return path;
}

/* cmocka truncates long messages, and a fuzzer prints its error last. */
static const char *get_tail(const char *text) {
    size_t size = strlen(text);
    return text + size - MIN(size, 450);
}

bool gs_assert_running(gs_process *process) {
    if (!gs_is_process_running(process))
        fail_msg("the process exited with status %d:\n%s\n%s", process->status, get_tail(process->out),
                 get_tail(process->err));
    return true;
}

gs_process *gs_interrupt_process(gs_process *process) {
    kill(process->pid, SIGINT);
    return gs_wait_for_exit(process);
}

void gs_publish_learned_model(const gs_alphabet *alphabet, const gs_mealy *machine, const double *energies) {
    g_autofree gs_state_class *state_classes = g_new(gs_state_class, machine->state_count);
    for (gs_state state = 0; state < machine->state_count; state++)
        state_classes[state] = (gs_state_class)gs_hash_state_class(machine, state);
    gs_access_tree access = {};
    gs_access_tree_build(&access, machine);
    gs_shared_model_contents contents = {.alphabet = alphabet,
                                         .machine = machine,
                                         .access_nodes = access.nodes.at,
                                         .energies = energies,
                                         .state_classes = state_classes};
    gs_fault fault = {};
    require(gs_directory_create(GS_FUZZER_DIRECTORY, &fault) &&
            gs_shared_model_publish(GS_LEARNED_MODEL_FILE, &contents, &fault));
    gs_access_tree_free(&access);
}
