/* Helpers for tests that run real fuzzers. Call these from a gs_scratch_test. */
#ifndef GS_TESTS_SUPPORT_FUZZERS_H
#define GS_TESTS_SUPPORT_FUZZERS_H

#include "plugin/fuzzer_pool.h"
#include "plugin/model_writer.h"
#include "tests/support/process.h"

#define GS_AFL_MUTATOR GS_BUILD_DIR "/lib/greystate/afl-mutator.so"

/* The start of a command for afl-fuzz or one of its tools. More variables may follow. */
#define GS_AFL_ENV                                                                                           \
    "env", "AFL_NO_UI=1", "AFL_NO_AFFINITY=1", "AFL_SKIP_CPUFREQ=1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1"
#define GS_AFL_MUTATOR_ENV "AFL_CUSTOM_MUTATOR_LIBRARY=" GS_AFL_MUTATOR

/* Builds a harness into the directory "target". option may be nullptr. */
void gs_build_test_target(const char *source, const char *option);
/* Starts a pool on the directories "target" and "run". */
gs_fuzzer_pool *gs_start_test_fuzzers(gs_fuzzer_kind kind, unsigned instance_count, double timeout_s);
/* Returns the status of pool, and fails the test if an instance has failed. */
gs_fuzzer_pool_status gs_poll_test_fuzzers(gs_fuzzer_pool *pool);
size_t gs_count_files(const char *pattern);
/* Returns the path at index in the sorted matches of the glob pattern. */
const char *gs_get_matching_file(const char *pattern, size_t index);
/* Fails the test, showing the output of process, if it has exited. Returns true. */
bool gs_assert_running(gs_process *process);
/* Sends SIGINT to process, waits for it to exit, and returns it. */
gs_process *gs_interrupt_process(gs_process *process);

/* Writes GS_LEARNED_MODEL_FILE in the current directory, with shortest access sequences. */
void gs_publish_learned_model(const gs_alphabet *alphabet, const gs_mealy *machine, const double *energies);

#endif
