#include "targets/build/symbolizer.h"
#include "targets/spec.h"
#include "tests/support/harnesses.h"

/* Returns the source location of the finding that input causes in the directory "built". */
static const char *locate_finding(gs_symbol input, gs_build_variant variant) {
    gs_fault fault = {};
    g_autoptr(gs_target) target = gs_target_open_spec(
        &(gs_target_spec){
            .path = "built", .is_isolated = true, .use_coverage_build = variant == GS_VARIANT_COVERAGE},
        &fault);
    require(target);
    gs_target_reset(target);
    gs_target_step(target, input);
    require(target->findings.count == 1);
    g_autoptr(gs_symbolizer) symbolizer = gs_symbolizer_create("built");
    g_autofree char *text =
        gs_symbolizer_format_location(symbolizer, variant, target->findings.at[0].location);
    return gs_format_string("%s", text ? text : "(unknown)");
}

static void a_location_names_the_innermost_inlined_function(void **state) {
    (void)state;
    gs_write_harness("t",
                     "#line 100 \"in\\377/li\\377b.h\"\n"
                     "[[gnu::always_inline]] static inline void inner(void) { gs_error(\"inner\"); }\n"
                     "#line 200 \"t.c\"\n"
                     "[[gnu::always_inline, gnu::artificial]] static inline void wrapper(void) { abort(); }",
                     "if (input == 0) inner();\nif (input == 1) wrapper();\nif (input == 2) exit(3);");
    gs_expect_status(gs_run_greystate("build", "t.c", "-o", "built", "--", "-std=gnu23"), 0);
    assert_string_equal(locate_finding(0, GS_VARIANT_FAST), "inner at li\\xffb.h:100");
    assert_string_equal(locate_finding(1, GS_VARIANT_FAST), "gs_step at t.c:203");
    assert_string_equal(locate_finding(2, GS_VARIANT_FAST), "gs_step at t.c:204");
    assert_string_equal(locate_finding(2, GS_VARIANT_COVERAGE), "gs_step at t.c:204");
}

static void code_without_line_numbers_has_a_function_and_an_offset(void **state) {
    (void)state;
    gs_write_text("library.c", "void gs_error(const char *, ...); void fail(void) { gs_error(\"x\"); }");
    gs_expect_status(gs_run_program("clang-22", "-c", "-fPIC", "library.c"), 0);
    gs_write_harness("t", "void fail(void);", "fail();");
    gs_expect_status(gs_run_greystate("build", "t.c", "library.o", "-o", "built"), 0);
    assert_contains(locate_finding(0, GS_VARIANT_FAST), "fail+0x");

    g_autoptr(gs_symbolizer) symbolizer = gs_symbolizer_create("built");
    assert_null(gs_symbolizer_format_location(symbolizer, GS_VARIANT_FAST, 0));
    assert_null(gs_symbolizer_format_location(symbolizer, GS_VARIANT_FAST, 1U << 30));
    assert_null(gs_symbolizer_format_location(symbolizer, GS_VARIANT_SANITIZED, 0x1100));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(a_location_names_the_innermost_inlined_function),
        gs_scratch_test(code_without_line_numbers_has_a_function_and_an_offset),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
