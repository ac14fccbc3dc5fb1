/* Which code rules out snapshots, and which error labels a proof may call unreachable. */
#include "targets/build/build.h"
#include "targets/build/manifest.h"
#include "tests/support/harnesses.h"

static gs_manifest *build_source(const char *path) {
    gs_fault fault = {};
    char *flags[] = {"-mrdrnd", "-mrdseed", "-mrdpid", "-msse4.2"};
    gs_build_target_directory(&(gs_build_options){.sources = (char *const[]){(char *)path},
                                                  .source_count = 1,
                                                  .flags = flags,
                                                  .flag_count = G_N_ELEMENTS(flags)},
                              "built", &fault);
    assert_string_equal(fault.text, "");
    return gs_manifest_read("built", &fault);
}

static void processor_state_in_reachable_code_disables_snapshots(void **state) {
    (void)state;
    static const struct {
        const char *declarations, *statement, *expected_reason;
    } cases[] = {
        {"#include <immintrin.h>", "_rdrand32_step(&value)", "rdrand"},
        {"static void draw(void) { __builtin_ia32_rdseed32_step(&value); } void (*table[])(void) = {draw};",
         "table[0]()", "rdseed"},
        {"", "value = __builtin_ia32_rdtsc()", "rdtsc"},
        {"", "value = __builtin_ia32_rdpid()", "rdpid"},
        {"", "value = __builtin_readcyclecounter()", "readcyclecounter"},
        {"", "__builtin_ia32_ldmxcsr(0x1f80 + (input << 13))", "ldmxcsr"},
        {"", "value = (size_t)__builtin_frame_address(0)", "frameaddress"},
        {"#include <cpuid.h>", "__get_cpuid(1, &value, &value, &value, &value)", "inline assembly"},
        {"__asm__(\".text\\nraw: rdtsc\\nret\"); [[gnu::visibility(\"hidden\")]] int raw(void);",
         "value = raw()", "inline assembly"},
        {"[[gnu::section(\".text.raw\")]] const char raw[] = \"\\x0f\\x31\\xc3\";",
         "value = ((int (*)(void))raw)()", "machine code"},
        {"", "value = *(unsigned __seg_fs *)0x28", "segment register"},
        {"", "char local[4]; value = (size_t)local >> 12", "stack address"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(gs_manifest) manifest =
            build_source(gs_write_harness("t", gs_format_string("unsigned value;\n%s", cases[i].declarations),
                                          gs_format_string("%s;", cases[i].statement)));
        assert_contains(manifest->reset_reason, cases[i].expected_reason);
        assert_int_equal(manifest->reset_mode, GS_RESET_BY_FORK);
    }
}

static void unreachable_code_and_arithmetic_intrinsics_keep_snapshots(void **state) {
    (void)state;
    g_autoptr(gs_manifest) manifest = build_source(gs_write_harness(
        "t",
        "#include <cpuid.h>\n#include <x86intrin.h>\nthread_local int unused;\n"
        "int main(void) { unsigned n; __asm__(\"nop\"); _rdrand32_step(&n); return __rdtsc() + unused; }",
        "char local[input + 9], fixed[4] = \"a,b\"; strcpy(local, \"call void asm \\\"@main\");\n"
        "gs_output(\"%u %td %s\", _mm_crc32_u8(0, input), strchr(fixed, ',') - fixed, local);"));
    assert_contains(manifest->reset_reason, "All of the target's state");
    assert_int_equal(manifest->reset_mode, GS_RESET_BY_SNAPSHOT);
}

static void expect_error_labels(const char *path, const char *expected_labels) {
    g_autoptr(gs_manifest) manifest = build_source(path);
    g_autoptr(GString) labels = g_string_new(nullptr);
    for (gs_symbol i = 0; i < gs_names_get_count(manifest->error_labels); i++)
        g_string_append_printf(labels, "[%s]", gs_names_get(manifest->error_labels, i));
    assert_string_equal(labels->str, expected_labels);
}

static void error_labels_are_spelled_as_their_findings(void **state) {
    (void)state;
    expect_error_labels(
        gs_write_harness("t",
                         "#define FAIL(name) gs_error(\"bad \" #name)\nvoid not_gs_error(const char *) {}",
                         "/* gs_error(\"comment\"); */ not_gs_error(\"other\");\n"
                         "if (input == 3) FAIL(macro); if (input == 4) gs_error(\"100%% \\\"a\\\\b\\xff\");\n"
                         "if (input == 5) gs_error(\"code %u\", input);"),
        "[bad macro][100% \"a\\b\\xff]");
    gs_write_text("problem.c", "int inputs[] = {1}; enum { LAST = 12 };\nvoid calculate_output(int n) {\n"
                               "if (n == 1) __VERIFIER_error(010); if (n == 2) __VERIFIER_error(LAST); }");
    expect_error_labels("problem.c", "[error_8][error_12]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(processor_state_in_reachable_code_disables_snapshots),
        gs_scratch_test(unreachable_code_and_arithmetic_intrinsics_keep_snapshots),
        gs_scratch_test(error_labels_are_spelled_as_their_findings),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
