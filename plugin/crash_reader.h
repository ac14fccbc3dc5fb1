/* Reads the crashes and hangs that the fuzzers of a run have seen, while they run or afterwards.
 *
 * The drivers' own records come first. Then come the inputs that only a fuzzer saved: afl-fuzz's crashes/,
 * hangs/, crashes.DATE/ and hangs.DATE/, and libFuzzer's artifacts. A reader returns an input once, unless a
 * driver saw it end in different findings. A new reader starts again from the first crash. */
#ifndef GS_PLUGIN_CRASH_READER_H
#define GS_PLUGIN_CRASH_READER_H

#include "targets/host/objects.h"
#include "targets/host/step_status.h"

#include <glib.h>
#include <stdint.h>

typedef struct gs_fuzzer_crash {
    const uint8_t *input; /* in the fuzz encoding */
    size_t input_size;
    size_t executed_size; /* with is_label_exact: the prefix of input that ends with the step that failed */
    /* GS_STEP_ASSUMED_TIMEOUT if the execution was ended before a step had the full timeout. That is no
     * finding unless a replay ends in one. */
    gs_step_status status;
    gs_build_variant variant; /* the build that the fuzzer ran */
    /* As the driver saw it, not escaped. Without is_label_exact it derives from the file name: crash:SIGABRT
     * for sig:06, which also represents gs_error and sanitizer reports; hang for hangs/; else crash. */
    const char *label;
    bool is_label_exact;
    uint64_t location;  /* an offset in the object of variant; 0 if unknown */
    const char *report; /* of a sanitizer or an assertion; nullptr if there is none */
} gs_fuzzer_crash;

typedef struct gs_crash_reader gs_crash_reader;

/* Everything under run_directory is always read, so fuzzer_directory is nullptr for the fuzzers of a
 * gs_fuzzer_pool. For the sidecar learner it is the first --corpus, which the plugin passes: afl-fuzz's
 * output directory, or libFuzzer's corpus, which has no crashes. Do not pass any other corpus, whose crashes
 * may be those of another target. Neither directory needs to exist yet. */
gs_crash_reader *gs_crash_reader_create(const char *run_directory, const char *fuzzer_directory);
/* A file that only a fuzzer saved does not name its build. Its variant is GS_VARIANT_COVERAGE by default, so
 * pass GS_VARIANT_SANITIZED if the target has a sanitizer build. */
void gs_crash_reader_set_default_variant(gs_crash_reader *reader, gs_build_variant variant);
/* Looks for new files, in the directories that have changed. Returns true if unread crashes are waiting. A
 * file that is still being written waits for a later scan. */
bool gs_crash_reader_scan(gs_crash_reader *reader);
/* Returns false if the scans so far have left no unread crash. The pointers in crash are borrowed until the
 * next call with reader. */
[[nodiscard]] bool gs_crash_reader_read_next(gs_crash_reader *reader, gs_fuzzer_crash *crash);
/* reader may be nullptr. */
void gs_crash_reader_destroy(gs_crash_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_crash_reader, gs_crash_reader_destroy)

#endif
