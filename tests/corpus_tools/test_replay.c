/* The corpus tools on a back end that assumes timeouts, and that fails between two words. */
#include "corpus_tools/output_directory.h"
#include "corpus_tools/reduce.h"
#include "corpus_tools/replay.h"
#include "corpus_tools/seeds.h"
#include "model/formats/formats.h"
#include "targets/backends/simulated_backend.h"
#include "tests/support/fuzzers.h"
#include "tests/support/harnesses.h"
#include "tests/support/machines.h"

#include <fcntl.h>

enum { INPUT_FAST, INPUT_SLOW, INPUT_HANG, INPUT_POISON };
enum { HANG_ENTRY_COUNT = 100 };

typedef struct fake_backend {
    gs_backend base;
    size_t full_timeout_count;
    bool is_poisoned; /* it crashes after the word */
} fake_backend;

static void reset_fake_backend(gs_backend *backend) {
    fake_backend *self = (fake_backend *)backend;
    gs_step_result result = {.status = GS_STEP_FINDING,
                             .output = gs_names_intern(backend->target->outputs, "crash"),
                             .source_location = "close at server.c:7",
                             .report = "double free"};
    if (self->is_poisoned)
        gs_target_record_finding(backend->target, &result, &(gs_word){(gs_symbol[]){INPUT_POISON}, 1, 0});
    self->is_poisoned = false;
}

static gs_symbol run_fake_step(fake_backend *self, gs_symbol input) {
    gs_target *target = self->base.target;
    self->is_poisoned |= input == INPUT_POISON;
    if (input != INPUT_HANG && (input != INPUT_SLOW || target->use_full_timeout))
        return GS_NONE;
    self->full_timeout_count += target->use_full_timeout;
    return gs_target_end_execution(
        target,
        (gs_step_result){.status = target->use_full_timeout ? GS_STEP_TIMEOUT : GS_STEP_ASSUMED_TIMEOUT,
                         .output = gs_names_intern(target->outputs, GS_HANG_LABEL)});
}

static size_t run_fake_backend(gs_backend *backend, const gs_symbol *inputs, size_t count,
                               const gs_symbol *expected, gs_symbol *outputs) {
    for (size_t i = 0; i < count; i++) {
        outputs[i] = run_fake_step((fake_backend *)backend, inputs[i]);
        if (gs_should_stop_run(outputs[i], expected, i))
            return i + 1;
    }
    return count;
}

static void destroy_fake_backend(gs_backend *backend) {
    g_free(backend);
}

typedef struct replay_fixture {
    gs_target *target;
    fake_backend *backend;
    gs_observer observer;
    gs_corpus_stream stream;
} replay_fixture;

static void set_up_fixture(replay_fixture *self) {
    static const gs_backend_ops ops = {
        .reset = reset_fake_backend, .run = run_fake_backend, .destroy = destroy_fake_backend};
    static const char *const paths[] = {"first", "second"};
    gs_fault fault = {};
    gs_write_text("m.dot", "digraph { p -> p [label=<fast|slow|hang|poison<br/>x>] }");
    g_autoptr(gs_mealy) model = gs_mealy_load("m.dot", &fault);
    require(model);
    self->target = gs_simulated_target_open(model, &fault);
    require(self->target);
    self->backend = g_new0(fake_backend, 1);
    gs_target_push_backend(self->target, &self->backend->base, &ops);
    self->observer = (gs_observer){.target = self->target, .may_assume_timeouts = true};
    self->stream = (gs_corpus_stream){
        .paths = paths, .path_count = 2, .encoding = GS_ENCODING_TEXT, .alphabet = self->target->alphabet};
}

static void tear_down_fixture(replay_fixture *self) {
    gs_observer_free(&self->observer);
    gs_target_destroy(self->target);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(replay_fixture, tear_down_fixture)

static void write_hang_corpus(void) {
    for (int i = 0; i < HANG_ENTRY_COUNT; i++)
        gs_write_text(gs_format_string("first/%d", i), "fast fast hang");
    gs_write_text("second/slow", "slow poison");
}

static void replay_shortens_repeated_hangs_but_verifies_each_witness(void **) {
    g_auto(replay_fixture) self = {};
    set_up_fixture(&self);
    write_hang_corpus();
    gs_fault fault = {};
    json_auto_t *report = gs_corpus_replay(&self.stream, &self.observer, nullptr, &fault);
    const json_t *hang = gs_find_reported_finding(report, "hang");
    assert_string_equal(gs_join_finding_inputs(hang), "fast fast hang");
    assert_int_equal(gs_json_get_integer(hang, "entries"), self.backend->full_timeout_count);
    assert_int_equal(gs_json_get_integer(report, "assumed_timeouts"),
                     HANG_ENTRY_COUNT - self.backend->full_timeout_count);
    assert_non_null(gs_find_reported_finding(report, "crash"));
}

static void replay_reports_a_crash_after_the_last_word(void **) {
    g_auto(replay_fixture) self = {};
    set_up_fixture(&self);
    gs_write_text("first", "fast");
    gs_write_text("second", "poison");
    gs_fault fault = {};
    json_auto_t *report = gs_corpus_replay(&self.stream, &self.observer, nullptr, &fault);
    const json_t *crash = gs_find_reported_finding(report, "crash");
    assert_string_equal(gs_json_get_string(crash, "file"), "second");
    assert_string_equal(gs_json_get_string(crash, "source_location"), "close at server.c:7");
    assert_string_equal(gs_json_get_string(crash, "report"), "double free");
}

static void minimization_keeps_a_slow_entry_among_hangs(void **) {
    g_auto(replay_fixture) self = {};
    set_up_fixture(&self);
    write_hang_corpus();
    gs_fault fault = {};
    gs_reduction_counts counts;
    assert_true(gs_output_directory_open(&(gs_output_directory){.path = "out"}, nullptr, &fault));
    assert_true(gs_corpus_reduce(&self.stream, &self.observer, "out", &counts, &fault));
    assert_int_equal(counts.kept_count, 2);
    assert_true(gs_path_exists("out/slow"));
}

static volatile sig_atomic_t signal_count;

static void cancel_after_ten_files(uint64_t done_count, uint64_t) {
    signal_count = done_count >= 10;
}

static void cancelled_export_leaves_the_directory_as_it_was(void **) {
    gs_fault fault = {};
    g_autoptr(gs_mealy) model = gs_create_random_machine(&(gs_random){1}, 50, 2, 2);
    g_autoptr(gs_target) target = gs_simulated_target_open(model, &fault);
    require(target);
    gs_cancellation cancellation = {.signal_count = &signal_count};
    for (int is_existing = 0; is_existing < 2; is_existing++) {
        gs_seed_export export = {.model = model,
                                 .alphabet = target->alphabet,
                                 .encoding = GS_ENCODING_TEXT,
                                 .monitor = {&cancellation, cancel_after_ten_files}};
        assert_false(gs_corpus_export(&export, "out", &fault));
        assert_true(export.seed_count >= 10);
        assert_int_equal(gs_path_exists("out"), is_existing);
        assert_int_equal(gs_count_files("out/*"), 0);
        assert_int_equal(g_mkdir_with_parents("out", 0777), 0);
    }
}

/* The kernel returns at most a page of this file from one read. */
static void short_read_does_not_end_a_file(void **) {
    const char *path = "/proc/self/smaps";
    gs_bytes bytes = {};
    assert_int_equal(gs_corpus_read_file(&(gs_corpus_file){path, AT_FDCWD, path, true}, &bytes),
                     GS_FILE_READ);
    assert_non_null(memmem(bytes.at, bytes.count, "[stack]", strlen("[stack]")));
    gs_release(bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(replay_shortens_repeated_hangs_but_verifies_each_witness),
        gs_scratch_test(replay_reports_a_crash_after_the_last_word),
        gs_scratch_test(minimization_keeps_a_slow_entry_among_hangs),
        gs_scratch_test(cancelled_export_leaves_the_directory_as_it_was),
        cmocka_unit_test(short_read_does_not_end_a_file),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
