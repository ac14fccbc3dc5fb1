/* What a harness gets from the libraries that it links, with and without `greystate cc`. */
#include "tests/support/harnesses.h"

static const char *run_script(const char *script) {
    return gs_expect_status(gs_run_program("sh", "-ec", script), 0)->out;
}

/* A modulo-3 counter, whose input 1 crashes in the states 1 and 2, on two lines. */
static void write_counter_sources(void) {
    gs_write_text("counter.c", "int count, *volatile null_pointer;\n"
                               "int count_input(unsigned input) {\n"
                               "  if (input == 1 && count == 1) *null_pointer = 1;\n"
                               "  if (input == 1 && count == 2) *null_pointer = 1;\n"
                               "  return input == 0 ? count = (count + 1) % 3 : 0;\n}\n");
    gs_write_text("unused.c", "int rand(void); int draw(void) { return rand() % 2 ? rand() : 0; }\n");
    gs_write_harness("t", "int count_input(unsigned);", "gs_output(\"%d\", count_input(input));");
}

static const char *build_target(const char *arguments) {
    return run_script(gs_format_string("greystate build t.c -o built %s", arguments));
}

static json_int_t count_edges(void) {
    json_t *report = gs_parse_json(run_script("greystate replay built built/seeds --json"));
    return gs_json_get_integer(json_object_get(report, "edges"), "total");
}

static void expect_instrumented_counter(const char *arguments) {
    const char *summary = build_target(arguments);
    assert_contains(summary, "reset by snapshot");
    assert_null(strstr(summary, "No coverage"));
    assert_in_range(count_edges(), 6, 20);
    assert_contains(gs_run_greystate("run", "built", "a", "b")->err, "count_input at counter.c:3");
    assert_contains(gs_run_greystate("run", "built", "a", "a", "b")->err, "count_input at counter.c:4");
}

static void each_kind_of_library_has_coverage_locations_and_snapshots(void **) {
    write_counter_sources();
    run_script("greystate cc -O2 -c counter.c unused.c; ar rcs libstatic.a unused.o counter.o\n"
               "ar rcsT libthin.a counter.o; greystate cc -shared counter.o unused.o -o libshared.so\n"
               "strip libshared.so");
    static const char *const argument_lists[] = {"counter.o", "-- -L . -l static", "libthin.a",
                                                 "-- -L. -lshared libshared.so"};
    for (size_t i = 0; i < G_N_ELEMENTS(argument_lists); i++)
        expect_instrumented_counter(argument_lists[i]);
    json_t *report = gs_learn_without_fuzzer("built", "run");
    assert_string_equal(gs_json_get_string(report, "verdict"), "exhaustive");
    assert_int_equal(json_array_size(json_object_get(report, "findings")), 2);
}

static void the_dependencies_of_a_shared_library_are_instrumented(void **) {
    write_counter_sources();
    gs_write_text("outer.c",
                  "int count_input(unsigned); int forward(unsigned input) { return count_input(input); }");
    gs_write_harness("t", "int forward(unsigned);", "gs_output(\"%d\", forward(input));");
    run_script(
        "mkdir inner; greystate cc -shared counter.c -Wl,-soname,libcounter.so.1 -o inner/libcounter.so.1\n"
        "greystate cc -shared outer.c inner/libcounter.so.1 '-Wl,-rpath,$ORIGIN/inner' -o libouter.so");
    expect_instrumented_counter("libouter.so");
}

static void a_shared_library_keeps_its_private_symbols(void **) {
    gs_write_text("own.c", "[[gnu::visibility(\"hidden\")]] int atoi(const char *) { return 100; }\n"
                           "int level = 20; int get_level(void) { return level + atoi(\"\"); }");
    gs_write_harness(
        "t",
        "int level = 1, get_level(void); char text[] = \"2\"; int (*volatile parse)(const char *) = atoi;",
        "gs_output(\"%d %d\", level + parse(text), get_level());");
    run_script("greystate cc -std=c23 -shared own.c -o libown.so");
    assert_null(strstr(build_target("libown.so"), "No coverage"));
    assert_string_equal(run_script("greystate run built a"), "3 120\n");
}

static void a_whole_archive_keeps_its_constructors(void **) {
    gs_write_text("plugin.cc", "extern \"C\" int *registry; static int *value = registry = new int(7);");
    gs_write_harness("t", "int *registry;", "gs_output(\"%d\", registry ? *registry : 0);");
    run_script("greystate c++ -c plugin.cc; ar rcs libplugin.a plugin.o");
    assert_contains(build_target("-- -Wl,--whole-archive,libplugin.a,--no-whole-archive"),
                    "reset by snapshot");
    assert_string_equal(run_script("greystate run built a"), "7\n");
}

static void the_sanitizer_and_the_fuzzer_see_into_a_library(void **) {
    gs_write_text("parser.c", "#include <stdlib.h>\n#include <string.h>\n"
                              "int parse(const void *data, size_t size) { unsigned long key = 0;\n"
                              "  memcpy(&key, data, size < 8 ? size : 8); char *volatile block = malloc(4);\n"
                              "  if (key == 0x1badc0de5eed1e55) block[4] = 1;\n"
                              "  free(block); return 0; }");
    gs_write_text("t.c", "#include <greystate/harness.h>\nint parse(const void *, size_t);\n"
                         "const gs_input gs_inputs[] = {GS_MESSAGE(\"a\", \"12345678\"), {0}};\n"
                         "void gs_step(unsigned, const uint8_t *data, size_t size) { parse(data, size); }");
    run_script("greystate cc -O2 -shared parser.c -o libparser.so");
    build_target("libparser.so --sanitize");
    gs_process *process = gs_run_program("built/libfuzzer", "-max_total_time=100", "built/seeds");
    assert_contains(process->err, "heap-buffer-overflow");
}

static void objects_without_coverage_are_named(void **) {
    write_counter_sources();
    gs_write_text("raw.s", ".section .note.GNU-stack,\"\",@progbits\n.text\n.globl raw\nraw: ret\n");
    run_script(
        "gcc -fPIC -c counter.c -o native.o; greystate cc -c counter.c unused.c raw.s\n"
        "ar rcs libnative.a native.o; ar rcs libmixed.a native.o unused.o\n"
        "gcc -shared native.o -o libplain.so; greystate cc -shared native.o unused.o -o libpartial.so\n"
        "greystate cc -shared counter.o raw.o -o libassembly.so");
    static const char *const cases[][2] = {
        {"native.o", "native.o"},
        {"-- -L. -lnative", "libnative.a"},
        {"libmixed.a", "libmixed.a(native.o)"},
        {"-- -L. -lplain -Wl,-rpath,$PWD", "libplain.so"},
        {"$PWD/libpartial.so", "libpartial.so"},
        {"libassembly.so", "assembly in libassembly.so"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *summary = build_target(cases[i][0]);
        assert_contains(summary, gs_format_string("No coverage of %s.", cases[i][1]));
        assert_contains(summary, "No snapshots");
        const char *coverage = run_script("greystate replay built built/seeds");
        assert_contains(coverage, gs_format_string("no coverage of %s\n", cases[i][1]));
        assert_null(strchr(coverage, '%'));
        assert_string_equal(run_script("greystate run built a a"), "1\n2\n");
    }
}

static void a_library_that_another_one_loads_exists_once(void **) {
    write_counter_sources();
    gs_write_text("outer.c", "extern int count; int get_count(void) { return count; }");
    gs_write_harness("t", "int count_input(unsigned), get_count(void);",
                     "count_input(input); gs_output(\"%d\", get_count());");
    run_script("greystate cc -shared counter.c -o libcounter.so; gcc -fPIC -shared outer.c -L. -lcounter -o "
               "libouter.so");
    assert_contains(build_target("-- -L. -louter -lcounter -Wl,-rpath,$PWD"),
                    "No coverage of libouter.so, libcounter.so.");
    assert_string_equal(run_script("greystate run built a a"), "1\n2\n");
}

static void a_library_with_versioned_symbols_stays_dynamic(void **) {
    write_counter_sources();
    gs_write_text("versions.c", "__asm__(\".symver get_old, get@V1\"); int get_old(void) { return 1; }");
    gs_write_text("versions.map", "V1 { global: *; };");
    run_script(
        "greystate cc -shared counter.c versions.c -Wl,--version-script=versions.map -o libversions.so");
    build_target("$PWD/libversions.so");
    assert_string_equal(run_script("greystate run built a a"), "1\n2\n");
}

static void all_reasons_against_snapshots_are_listed_at_once(void **) {
    gs_write_text("clock.c", "long time(void *); _Thread_local int depth;\n"
                             "long read_clock(void) { __asm__(\"nop\"); return time(0) + depth++; }");
    gs_write_text("native.c", "int native_value;");
    gs_write_harness("t", "long read_clock(void); extern int native_value;",
                     "native_value = read_clock() + rand() + getpid() + __builtin_ia32_rdtsc();");
    run_script("greystate cc -c clock.c; gcc -fPIC -c native.c");
    const char *summary = build_target("clock.o native.o");
    static const char *const reasons[] = {"compiled elsewhere (native.o)", "thread-local variable depth",
                                          "rdtsc", "read_clock has inline assembly", "getpid, rand, time,"};
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        assert_contains(summary, reasons[i]);
}

static void unreachable_code_is_neither_counted_nor_resolved(void **) {
    gs_write_harness("t", "int missing(void); int main(void) { return missing(); }", "");
    assert_contains(build_target(""), "reset by snapshot");
    assert_int_equal(count_edges(), 1);
}

static void an_unknown_flag_gets_the_message_of_its_tool(void **) {
    gs_write_harness("t", "", "");
    gs_expect_error(gs_run_greystate("build", "t.c", "-o", "built", "--", "--no-such-flag"),
                    "unknown argument: '--no-such-flag'");
    gs_expect_error(gs_run_greystate("build", "t.c", "-o", "built", "--", "-Wl,--no-such-flag"),
                    "unrecognized option '--no-such-flag'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(each_kind_of_library_has_coverage_locations_and_snapshots),
        gs_scratch_test(the_dependencies_of_a_shared_library_are_instrumented),
        gs_scratch_test(a_shared_library_keeps_its_private_symbols),
        gs_scratch_test(a_whole_archive_keeps_its_constructors),
        gs_scratch_test(the_sanitizer_and_the_fuzzer_see_into_a_library),
        gs_scratch_test(objects_without_coverage_are_named),
        gs_scratch_test(a_library_that_another_one_loads_exists_once),
        gs_scratch_test(a_library_with_versioned_symbols_stays_dynamic),
        gs_scratch_test(all_reasons_against_snapshots_are_listed_at_once),
        gs_scratch_test(unreachable_code_is_neither_counted_nor_resolved),
        gs_scratch_test(an_unknown_flag_gets_the_message_of_its_tool),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
