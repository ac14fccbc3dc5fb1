/* Each target needs one feature: the explorer finds its error within a step budget, and does not with that
 * feature disabled. No target's state space can be fully enumerated. */
#include "oracle/chain.h"
#include "oracle/explorer/explorer.h"
#include "targets/spec.h"
#include "tests/support/harnesses.h"

static bool run_bug_search(const char *disabled_features, uint64_t step_budget, bool is_isolated,
                           size_t memory_limit_bytes) {
    gs_fault fault = {};
    g_autoptr(gs_target) target =
        gs_target_open_spec(&(gs_target_spec){.path = "built", .is_isolated = is_isolated}, &fault);
    require(target);
    g_autoptr(gs_oracle) oracle = gs_oracle_create(target, &(gs_oracle_options){.chain = "explorer"}, &fault);
    require(oracle);
    oracle->search.memory_limit_bytes = memory_limit_bytes;
    gs_explorer *explorer = gs_oracle_get_instance(oracle, &gs_explorer_oracle);
    assert_true(gs_explorer_disable_features(explorer, disabled_features, &fault));
    while (target->work_units < step_budget && target->findings.count == 0)
        gs_explorer_run_bug_search(explorer, nullptr, 1000);
    assert_false(gs_target_is_stopped(target));
    assert_in_range(gs_explorer_get_entry_count(explorer), 1, memory_limit_bytes / 128);
    return target->findings.count > 0;
}

static void build_target(const char *declarations, const char *step_body) {
    gs_expect_status(gs_run_greystate("build", gs_write_harness("t", declarations, step_body), "-o", "built"),
                     0);
}

static void value_ranges_maximize_an_8_bit_counter_on_the_heap(void **state) {
    (void)state;
    build_target(
        "static struct { uint8_t at, noise[3]; } *s; void gs_init(void) { s = calloc(1, sizeof *s); }",
        "s->noise[2] += 77 + input; s->at = input == s->at * s->at / 5 % 3 ? s->at + 1 : 0;\n"
        "if (s->at > 60) gs_error(\"top\");");
    assert_true(run_bug_search("closure,aim", 500000, false, 1 << 30));
    assert_true(run_bug_search("closure,aim", 2000000, true, 1 << 30));
    assert_true(run_bug_search("closure,aim", 2000000, false, 1 << 13));
    assert_false(run_bug_search("closure,aim,extremes", 500000, false, 1 << 30));
}

static void a_hint_exposes_a_counter_that_is_obfuscated_in_memory(void **state) {
    (void)state;
    build_target("static unsigned key = 1, sealed = 1;",
                 "unsigned at = sealed ^ key; at = input == at * at / 5 % 3 ? at + 1 : 0;\n"
                 "key = key * 1664525 + 1013904223 + input; sealed = at ^ key; gs_hint(3, at); if (at > 60) "
                 "gs_error(\"top\");");
    assert_true(run_bug_search("closure", 1000000, false, 1 << 30));
}

static void pumping_repeats_a_cycle(void **state) {
    (void)state;
    build_target("static unsigned phase, laps = 1;",
                 "if (input != phase) { phase = 0; laps = 1; return; }\ngs_output(\"%u\", phase);\n"
                 "if (++phase == 3) { phase = 0; if ((laps += 1) > 150) gs_error(\"dizzy\"); }");
    assert_true(run_bug_search("closure,aim,extremes", 300000, false, 1 << 30));
    assert_false(run_bug_search("closure,aim,extremes,pump", 300000, false, 1 << 30));
}

static void directed_search_satisfies_an_equality_many_steps_after_the_counter_update(void **state) {
    (void)state;
    build_target(
        "static int room, count;",
        "if (room == 0 && input < 2) { count += input ? -3 : 7; gs_output(\"count %u\", input); return; }\n"
        "room = input == room * room / 5 % 3 || room == 0 ? room + 1 : 0; gs_output(\"room %d\", room);\n"
        "if (room == 9) { room = 0; if (count == 3001) gs_error(\"exact\"); }");
    assert_true(run_bug_search("closure", 300000, false, 1 << 30));
    assert_false(run_bug_search("closure,aim", 300000, false, 1 << 30));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(value_ranges_maximize_an_8_bit_counter_on_the_heap),
        gs_scratch_test(a_hint_exposes_a_counter_that_is_obfuscated_in_memory),
        gs_scratch_test(pumping_repeats_a_cycle),
        gs_scratch_test(directed_search_satisfies_an_equality_many_steps_after_the_counter_update),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
