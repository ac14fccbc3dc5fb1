/* The compiler, the C dialects that it accepts, and what its flags must preserve. */
#include "targets/build/manifest.h"
#include "targets/build/symbolizer.h"
#include "targets/spec.h"
#include "tests/support/harnesses.h"

#include <sys/stat.h>

static void expect_outputs(const char *target, const char *expected_outputs) {
    assert_string_equal(gs_expect_status(gs_run_greystate("run", target, "a", "b"), 0)->out,
                        expected_outputs);
}

static gs_reset_mode read_reset_mode(const char *directory) {
    g_autoptr(gs_manifest) manifest = gs_manifest_read(directory, &(gs_fault){});
    require(manifest);
    return manifest->reset_mode;
}

static void the_default_standard_is_c23_and_a_flag_overrides_it(void **state) {
    (void)state;
    gs_write_harness("t", "", "gs_output(\"%ld\", __STDC_VERSION__);");
    assert_string_equal(gs_run_program("env", "CC=gcc", "greystate", "run", "t.c", "a")->out, "202311\n");
    gs_expect_status(gs_run_greystate("build", "t.c", "-o", "built", "--", "-std=c99"), 0);
    expect_outputs("built", "199901\n199901\n");
}

static void old_style_c_builds_without_flags(void **state) {
    (void)state;
    gs_write_harness(
        "t",
        "typedef enum { false, true } bool; static nullptr = 2; int scale();\n"
        "add(x, y) int x; char y; { return x + y; }\n"
        "static void unreachable() { gs_output(\"called\"); }\n"
        "int scale(int x) { return x * nullptr; }",
        "long address = \"text\"; char *text = address; int *word = text; void (*f)(int) = add;\n"
        "if (input) unreachable(); else gs_output(\"%d %s\", later(scale(add(true, 2))), text);\n"
        "}\nint later(int x) { return x + (int)sizeof(bool);");
    expect_outputs("t.c", "10 text\ncalled\n");
}

static void files_of_both_standards_link_together(void **state) {
    (void)state;
    gs_write_text("flags.h", "#if __STDC_VERSION__ < 202311L\ntypedef int bool;\n#endif\n"
                             "struct flags { bool first, second; }; struct flags shared;\n");
    gs_write_text("old.c", "#include \"flags.h\"\nvoid set(n) int n; { shared.second = n; }");
    gs_write_text("new.c", "int get_limit() { constexpr int limit = 7; return limit; }");
    gs_write_harness("t", "#include \"flags.h\"\nvoid set(int); int get_limit(void);",
                     "set(input); gs_output(\"%d %d\", shared.second, get_limit());");
    gs_expect_status(gs_run_greystate("build", "t.c", "old.c", "new.c", "-o", "built"), 0);
    expect_outputs("built", "0 7\n1 7\n");
}

static void a_compile_error_is_reported_in_the_standard_of_the_file(void **state) {
    (void)state;
    const char *const declarations[] = {"int twice(x) int x; { return 2 * x; }", "constexpr int limit = 1;"};
    for (size_t i = 0; i < G_N_ELEMENTS(declarations); i++) {
        gs_process *process =
            gs_run_greystate("run", gs_write_harness("t", declarations[i], "misspelled++;"), "a");
        gs_expect_error(process, "undeclared identifier 'misspelled'");
        assert_contains(process->err, "1 error generated");
    }
}

static void pointer_arithmetic_wraps(void **state) {
    (void)state;
    gs_write_harness("t", "char buffer[4], *start = buffer; size_t offset = -16;",
                     "gs_output(\"%d\", start + offset < start);");
    expect_outputs("t.c", "1\n1\n");
}

static void the_environment_selects_the_compiler(void **state) {
    (void)state;
    gs_write_harness("t", "#ifndef NAME\n#define NAME 0\n#endif", "gs_output(\"%d\", NAME);");
    expect_outputs("t.c", "0\n0\n");
    for (int name = 1; name <= 10; name *= 10) {
        gs_write_text("clang", gs_format_string("#!/bin/sh\nexec clang-22 -DNAME=%d \"$@\"\n", name));
        require(chmod("clang", 0755) == 0);
        assert_string_equal(gs_run_shell("GREYSTATE_CLANG=./clang greystate run t.c a")->out,
                            gs_format_string("%d\n", name));
    }
    gs_expect_error(gs_run_shell("GREYSTATE_CLANG=clang-0 greystate run t.c a"), "set GREYSTATE_CLANG");
    gs_expect_error(gs_run_shell("GREYSTATE_CLANG=echo greystate build t.c -o built"), "is not a clang");
}

static void renamed_stdio_functions_are_outputs_of_a_rers_problem(void **state) {
    (void)state;
    gs_write_text(
        "problem.c",
        "#define _GNU_SOURCE\n#include <stdarg.h>\n#include <stdio.h>\nint inputs[] = {1, 2, 3, 4, 5};\n"
        "static void print(const char *f, ...) { va_list a; va_start(a, f); vprintf(f, a); }\n"
        "void calculate_output(int n) { if (n == 1) printf(\"%d\\n\", 21);\n"
        "if (n == 2) fprintf(stderr, \"%d\\n\", n); if (n == 3) print(\"%d\\n\", 23);\n"
        "if (n == 4) fputs_unlocked(\"24\\n\", stdout); if (n == 5) putchar_unlocked('5'); }");
    gs_expect_status(
        gs_run_greystate("build", "problem.c", "-o", "built", "--", "-O2", "-D_FORTIFY_SOURCE=2"), 0);
    assert_string_equal(gs_run_greystate("run", "built", "1", "2", "3", "4", "5")->out,
                        "21\ninvalid_input\n23\n24\n5\n");
    assert_int_equal(read_reset_mode("built"), GS_RESET_BY_SNAPSHOT);
}

static void a_rers_problem_keeps_every_input(void **state) {
    (void)state;
    g_autoptr(GString) text = g_string_new("int printf(const char *, ...);\nint inputs[] = {");
    for (int i = 1; i <= 1500; i++)
        g_string_append_printf(text, "%d,", i);
    g_string_append(text, "};\nvoid calculate_output(int n) { printf(\"%d\\n\", -n); }");
    gs_write_text("problem.c", text->str);
    assert_string_equal(gs_run_greystate("run", "problem.c", "1", "1500")->out, "-1\n-1500\n");
}

/* Builds a harness in which input i executes statements[i], on line 100 + i, and expects each to be a finding
 * on its own line. */
static void expect_distinct_crash_sites(const char *const *statements, gs_symbol count, const char *flag) {
    g_autoptr(GString) text = g_string_new(
        "#include <greystate/harness.h>\n#include <assert.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
        "#include <string.h>\nint *p, *q, zero, other_zero; char buffer[4], *text = \"too long\";\n"
        "const gs_input gs_inputs[] = {");
    for (gs_symbol i = 0; i < count; i++)
        g_string_append_printf(text, "{\"%u\"},", i);
    g_string_append(
        text, "{}};\nvoid gs_step(unsigned input, const uint8_t *, size_t) { int value = 0;\n#line 100\n");
    for (gs_symbol i = 0; i < count; i++)
        g_string_append_printf(text, "if (input == %u) { %s; } else\n", i, statements[i]);
    g_string_append(text, "return;\ngs_output(\"%d\", value); }");
    gs_write_text("t.c", text->str);
    gs_expect_status(gs_run_greystate("build", "t.c", "-o", "built", "--", flag, "-D_FORTIFY_SOURCE=2"), 0);
    assert_int_equal(read_reset_mode("built"), GS_RESET_BY_SNAPSHOT);

    g_autoptr(gs_target) target =
        gs_target_open_spec(&(gs_target_spec){.path = "built", .is_isolated = true}, &(gs_fault){});
    require(target);
    g_autoptr(gs_symbolizer) symbolizer = gs_symbolizer_create("built");
    for (gs_symbol i = 0; i < count; i++) {
        gs_target_reset(target);
        gs_target_step(target, i);
        require(target->findings.count == i + 1);
        g_autofree char *location =
            gs_symbolizer_format_location(symbolizer, GS_VARIANT_FAST, target->findings.at[i].location);
        assert_string_equal(location ? location : statements[i],
                            gs_format_string("gs_step at t.c:%u", 100 + i));
    }
}

static void crash_sites_stay_distinct_at_every_optimization_level(void **state) {
    (void)state;
    const char *const loads[] = {"value = *p", "value = *q", "value = *p"};
    const char *const stores[] = {"*p = 1", "*p = 2"};
    const char *const divisions[] = {"value = 7 / zero", "value = 7 / other_zero"};
    const char *const calls[] = {"abort()",
                                 "abort()",
                                 "assert(zero)",
                                 "assert(zero)",
                                 "exit(1)",
                                 "exit(1)",
                                 "gs_error(\"x\")",
                                 "gs_error(\"x\")",
                                 "__builtin_trap()",
                                 "__builtin_trap()",
                                 "*(int *)0 = 1",
                                 "*(int *)0 = 1",
                                 "strlen(text) && memset(p, 0, strlen(text))",
                                 "memset(p, 0, strlen(text))"};
    expect_distinct_crash_sites(loads, G_N_ELEMENTS(loads), "-O1");
    expect_distinct_crash_sites(loads, G_N_ELEMENTS(loads), "-Oz");
    expect_distinct_crash_sites(stores, G_N_ELEMENTS(stores), "-O2");
    expect_distinct_crash_sites(divisions, G_N_ELEMENTS(divisions), "-O3");
    expect_distinct_crash_sites(calls, G_N_ELEMENTS(calls), "-O3");
}

static void a_crash_in_the_runtime_is_a_finding_at_its_call(void **state) {
    (void)state;
    const char *const calls[] = {"gs_output(\"%s\", (char *)p + 1)", "gs_output(\"%s\", (char *)q + 1)",
                                 "printf(\"%s\", (char *)p + 1)", "text = strdup((char *)p)",
                                 "strcpy(buffer, (char *)p)"};
    expect_distinct_crash_sites(calls, G_N_ELEMENTS(calls), "-O1");
}

static void a_fortify_failure_is_a_finding_at_its_call(void **state) {
    (void)state;
    const char *const overflows[] = {"strcpy(buffer, text)",
                                     "strcat(buffer, text)",
                                     "stpcpy(buffer, text)",
                                     "strncat(buffer, text, zero + 4)",
                                     "memcpy(buffer, text, zero + 5)",
                                     "memset(buffer, 1, zero + 5)",
                                     "sprintf(buffer, \"%d\", zero + 1000)",
                                     "snprintf(buffer, zero + 5, \"%d\", zero)"};
    expect_distinct_crash_sites(overflows, G_N_ELEMENTS(overflows), "-O2");
    gs_write_harness("u", "char buffer[4], *text = \"abc\"; size_t three = 3;",
                     "if (input) sprintf(buffer, \"%zu\", three + 100); else strncat(buffer, text, three);\n"
                     "gs_output(\"%s\", buffer);");
    gs_expect_status(gs_run_greystate("build", "u.c", "-o", "fits", "--", "-D_FORTIFY_SOURCE=3"), 0);
    expect_outputs("fits", "abc\n103\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(the_default_standard_is_c23_and_a_flag_overrides_it),
        gs_scratch_test(old_style_c_builds_without_flags),
        gs_scratch_test(files_of_both_standards_link_together),
        gs_scratch_test(a_compile_error_is_reported_in_the_standard_of_the_file),
        gs_scratch_test(pointer_arithmetic_wraps),
        gs_scratch_test(the_environment_selects_the_compiler),
        gs_scratch_test(renamed_stdio_functions_are_outputs_of_a_rers_problem),
        gs_scratch_test(a_rers_problem_keeps_every_input),
        gs_scratch_test(crash_sites_stay_distinct_at_every_optimization_level),
        gs_scratch_test(a_crash_in_the_runtime_is_a_finding_at_its_call),
        gs_scratch_test(a_fortify_failure_is_a_finding_at_its_call),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
