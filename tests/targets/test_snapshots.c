#include "tests/support/machines.h"
#include "tests/targets/built_targets.h"

static gs_target *open_built_target(const char *source, bool use_fresh_process) {
    if (!gs_path_exists("built"))
        gs_expect_status(gs_run_greystate("build", source, "-o", "built"), 0);
    return open_harness((gs_target_spec){.use_fresh_process = use_fresh_process});
}

/* The harness allocates and frees blocks of many sizes, and writes sparsely to a large array. */
static const char *write_allocating_harness(void) {
    return gs_write_harness(
        "t", "static char *blocks[7]; static unsigned turn, sizes[7]; static char large[1 << 22];",
        "unsigned slot = (turn = turn * 5 + input + 1) % 7, sum = 0;\n"
        "if (input == 0) { free(blocks[slot]); blocks[slot] = 0; sizes[slot] = 0; }\n"
        "if (input == 1) { blocks[slot] = realloc(blocks[slot], sizes[slot] = 1 + turn % 300);\n"
        "                  memset(blocks[slot], (int)turn, sizes[slot]); }\n"
        "if (input == 2) large[turn % 5 * 700001]++;\n"
        "for (int i = 0; i < 7; i++) for (unsigned j = 0; j < sizes[i]; j++) sum = sum * 3 + blocks[i][j];\n"
        "for (int i = 0; i < 5; i++) sum = sum * 7 + large[i * 700001];\n"
        "gs_output(\"%u\", sum % 1000);");
}

static void a_restored_snapshot_matches_a_fresh_process(void **state) {
    (void)state;
    enum { CHECKPOINT_COUNT = 8, ROUND_COUNT = 200, WORD_LENGTH = 6 };
    g_autoptr(gs_target) target = open_built_target(write_allocating_harness(), false);
    g_autoptr(gs_target) reference = open_built_target("t.c", true);
    assert_true(target->capabilities.can_restore && !reference->capabilities.can_restore);
    gs_random random = {1};
    gs_checkpoint *checkpoints[CHECKPOINT_COUNT] = {};
    gs_word word = {}, outputs = {};
    for (int round = 0; round < ROUND_COUNT; round++) {
        const gs_checkpoint *start = checkpoints[gs_random_draw_below(&random, CHECKPOINT_COUNT)];
        start ? gs_target_restore_checkpoint(target, start) : gs_target_reset(target);
        gs_generate_random_word(&random, 3, WORD_LENGTH, &word);
        gs_symbol suffix_outputs[WORD_LENGTH];
        gs_target_run_inputs(target, word.at, WORD_LENGTH, suffix_outputs);
        gs_checkpoint **slot = &checkpoints[gs_random_draw_below(&random, CHECKPOINT_COUNT)];
        *slot = gs_target_save_checkpoint(target, *slot);

        word.count = 0;
        gs_checkpoint_append_word(*slot, &word);
        gs_resize(outputs, word.count);
        assert_true(gs_target_query(reference, word.at, word.count, outputs.at, &(gs_fault){}));
        assert_string_equal(gs_target_output_name(target, suffix_outputs[WORD_LENGTH - 1]),
                            gs_target_output_name(reference, gs_last(outputs)));
        assert_in_range(gs_checkpoint_get_snapshot_size(*slot), 1,
                        64 << 10); /* only the dirty pages of the 4 MB */
    }
    assert_int_equal(target->step_count, ROUND_COUNT * WORD_LENGTH);
    for (int i = 0; i < CHECKPOINT_COUNT; i++)
        gs_checkpoint_destroy(checkpoints[i]);
    gs_word_free(&word);
    gs_word_free(&outputs);
}

static void two_handles_have_independent_state(void **state) {
    (void)state;
    g_autoptr(gs_target) first =
        open_built_target(gs_write_harness("t", "static int n;", "gs_output(\"%d\", ++n);"), false);
    g_autoptr(gs_target) second = open_built_target("t.c", false);
    gs_target_reset(first);
    gs_target_step(first, 0);
    gs_target_reset(second);
    assert_string_equal(gs_target_output_name(second, gs_target_step(second, 0)), "1");
    assert_string_equal(gs_target_output_name(first, gs_target_step(first, 0)), "2");
}

/* Input a changes the state, and input b prints it. */
static void expect_state_in_every_mode(const char *initial_output, const char *changed_output) {
    const gs_target_spec specs[] = {{}, {.is_isolated = true}, {.use_fresh_process = true}};
    for (size_t i = 0; i < G_N_ELEMENTS(specs); i++) {
        g_autoptr(gs_target) target = open_harness(specs[i]);
        assert_string_equal(query_letters(target, "abb"), changed_output);
        gs_checkpoint *checkpoint = gs_target_save_checkpoint(target, nullptr);
        assert_string_equal(query_letters(target, "b"), initial_output);
        gs_target_restore_checkpoint(target, checkpoint);
        assert_string_equal(run_letters(target, "b"), changed_output);
        gs_checkpoint_destroy(checkpoint);
    }
}

#define SET_ERANGE "if (input == 0) strtol(text, 0, 10);\n"
#define OVERFLOWING_TEXT "static const char *volatile text = \"99999999999999999999999\";\n"

static void errno_is_part_of_the_state(void **) {
    const char *declarations[] = {
        OVERFLOWING_TEXT "void gs_init(void) { errno = 5; }",
        OVERFLOWING_TEXT "void gs_init(void) { errno = 4; } void gs_reset(void) { getpid(); errno++; }",
        OVERFLOWING_TEXT "void gs_init(void) { getpid(); errno = 5; }"};
    for (size_t i = 0; i < G_N_ELEMENTS(declarations); i++) {
        build_harness(declarations[i], SET_ERANGE "gs_output(\"%d\", errno);");
        expect_state_in_every_mode("5", "34");
    }
    build_harness(OVERFLOWING_TEXT, SET_ERANGE "gs_output(\"%.7m\");");
    expect_state_in_every_mode("Success", "Numeric");
}

static void the_floating_point_environment_is_part_of_the_state(void **) {
    build_harness("#include <fenv.h>\nstatic volatile long double zero; void gs_reset(void) {}",
                  "if (input == 0) { fesetround(FE_UPWARD); zero = 0 * (1 / (1 / zero)); }\n"
                  "gs_output(\"%d %d\", fegetround() == FE_UPWARD, !!fetestexcept(FE_DIVBYZERO));");
    expect_state_in_every_mode("0 0", "1 1");
    build_harness("#include <xmmintrin.h>\nstatic volatile double zero, result;",
                  "if (input == 0) result = 1 / zero;\ngs_output(\"%x\", _mm_getcsr());");
    expect_state_in_every_mode("1f80", "1f84");
}

static gs_state_hash hash_state_after(gs_target *target, const char *word) {
    query_letters(target, word);
    gs_checkpoint *checkpoint = gs_target_save_checkpoint(target, nullptr);
    gs_state_hash hash = gs_checkpoint_hash_state(checkpoint);
    gs_checkpoint_destroy(checkpoint);
    return hash;
}

static void state_that_the_target_cannot_read_adds_no_concrete_state(void **) {
    build_harness(OVERFLOWING_TEXT "static volatile double zero;",
                  SET_ERANGE "free(malloc(input ? 16 : 600000000));\ngs_output(\"%f\", 1 / zero);");
    g_autoptr(gs_target) target = open_harness((gs_target_spec){});
    assert_int_equal(hash_state_after(target, "ab").low, hash_state_after(target, "").low);
    assert_false(gs_target_is_stopped(target));
}

static void a_large_state_needs_a_fresh_process_and_works_there(void **) {
    build_harness("static char *volatile block; static volatile char pages[20000][4096];",
                  "if (input == 0) { block = calloc(600, 1 << 20); block[9] += 1;\n"
                  "                  block = realloc(block, 700 << 20); gs_output(\"%d\", block[9]); }\n"
                  "if (input == 1) { for (int i = 0; i < 600; i++) if (!(block = malloc(1 << 20))) abort();\n"
                  "                  gs_output(\"1\"); }\n"
                  "if (input == 2) { for (int i = 0; i < 20000; i += 2) pages[i][0]++;\n"
                  "                  gs_output(\"%d\", pages[19998][0]); }");
    for (int use_fresh_process = 0; use_fresh_process < 2; use_fresh_process++) {
        g_autoptr(gs_target) target = open_harness(
            (gs_target_spec){.use_fresh_process = use_fresh_process, .timeout_s = GS_TEST_TIMEOUT_S});
        for (const char *const *word = (const char *const[]){"a", "b", "c", "c", nullptr}; *word; word++) {
            assert_string_equal(query_letters(target, *word), "1");
            gs_checkpoint_destroy(gs_target_save_checkpoint(target, nullptr));
            assert_int_equal(target->stop_reason,
                             use_fresh_process ? GS_RUNNING : GS_STOP_NEEDS_FRESH_PROCESS);
            target->stop_reason = GS_RUNNING;
        }
    }
}

static void a_block_of_several_megabytes_is_part_of_a_snapshot(void **) {
    build_harness("static char *pool;",
                  "if (!pool) pool = calloc(16, 1 << 20);\ngs_output(\"%d\", ++pool[1 << 23]);");
    g_autoptr(gs_target) target = open_harness((gs_target_spec){.timeout_s = GS_TEST_TIMEOUT_S});
    assert_string_equal(query_letters(target, "a"), "1");
    gs_checkpoint *checkpoint = gs_target_save_checkpoint(target, nullptr);
    for (int i = 0; i < 2; i++) {
        gs_target_restore_checkpoint(target, checkpoint);
        assert_string_equal(gs_target_output_name(target, gs_target_step(target, 0)), "2");
    }
    gs_checkpoint_destroy(checkpoint);
}

static void a_large_block_from_gs_init_is_reset_by_fork(void **) {
    build_harness("static char *pool; void gs_init(void) { pool = calloc(600, 1 << 20); }",
                  "pool[1 << 28] |= input == 0;\ngs_output(\"%d\", pool[1 << 28]);");
    expect_state_in_every_mode("0", "1");
}

static void the_allocator_fails_or_stalls_only_where_a_native_one_does(void **) {
    build_harness(
        "enum { COUNT = 600000 }; static void *blocks[COUNT]; static volatile size_t huge = 1UL << 60;",
        "if (input == 0) gs_output(\"%d\", !malloc(huge) && !malloc(-huge) && errno == ENOMEM);\n"
        "if (input == 1) { void *volatile block = malloc(1 << 27); free(block); free(block); }\n"
        "if (input < 2) return;\n"
        "for (int i = 0; i < COUNT; i++) blocks[i] = malloc(8);\n"
        "for (int i = 0; i < 2 * COUNT; i += 2) free(blocks[i % COUNT + i / COUNT]);\n"
        "for (int i = 1; i < COUNT; i++) blocks[0] = realloc(i > 1 ? blocks[0] : 0, 6 * i);\n"
        "gs_output(\"done\");");
    g_autoptr(gs_target) target = open_harness((gs_target_spec){.timeout_s = 10});
    assert_string_equal(query_letters(target, "a"), "1");
    expect_finding(target, "b", "crash:SIGABRT");
    assert_string_equal(query_letters(target, "c"), "done");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(a_restored_snapshot_matches_a_fresh_process),
        gs_scratch_test(two_handles_have_independent_state),
        gs_scratch_test(errno_is_part_of_the_state),
        gs_scratch_test(a_block_of_several_megabytes_is_part_of_a_snapshot),
        gs_scratch_test(the_floating_point_environment_is_part_of_the_state),
        gs_scratch_test(state_that_the_target_cannot_read_adds_no_concrete_state),
        gs_scratch_test(a_large_state_needs_a_fresh_process_and_works_there),
        gs_scratch_test(a_large_block_from_gs_init_is_reset_by_fork),
        gs_scratch_test(the_allocator_fails_or_stalls_only_where_a_native_one_does),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
