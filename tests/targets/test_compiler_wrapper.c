/* `greystate cc` and `greystate c++` as compilers of any build system. */
#include "targets/build/embedded_code.h"
#include "tests/support/process.h"

static const char *run_script(const char *script) {
    return gs_expect_status(gs_run_program("sh", "-ec", script), 0)->out;
}

static guint count_modules(const char *path) {
    g_autoptr(Elf) elf = gs_elf_open(path, &(gs_fault){});
    require(elf);
    g_autoptr(GArray) modules = gs_list_embedded_modules(elf);
    return modules->len;
}

static void write_sources(void) {
    gs_write_text("answer.c", "int c = 40; int get_answer(void) { return c + 2; }\n");
    gs_write_text("main.c", "#include <stdio.h>\nint get_answer(void);\n"
                            "int main(void) { printf(\"%d\\n\", get_answer()); }\n");
}

static void messages_and_statuses_are_those_of_clang(void **) {
    write_sources();
    gs_write_text("broken.c", "int value = ;\n");
    static const char *const argument_lists[] = {"",
                                                 "--version",
                                                 "-dumpmachine",
                                                 "-print-file-name=libc.so",
                                                 "--no-such-flag answer.c",
                                                 "-c answer.c -o",
                                                 "-c broken.c",
                                                 "missing.c",
                                                 "-E -P answer.c",
                                                 "-MM main.c",
                                                 "-Werror -Wall -fsyntax-only answer.c",
                                                 "-Wl,--no-such-flag answer.c",
                                                 "-Werror -c answer.c -lm",
                                                 "-c -- answer.c",
                                                 "-c answer.c -o /dev/null"};
    for (size_t i = 0; i < G_N_ELEMENTS(argument_lists); i++) {
        gs_process *expected = gs_run_shell(gs_format_string("clang-22 %s", argument_lists[i]));
        gs_process *actual = gs_run_shell(gs_format_string("greystate cc %s", argument_lists[i]));
        assert_string_equal(actual->out, expected->out);
        assert_string_equal(actual->err, expected->err);
        assert_int_equal(actual->status, expected->status);
    }
}

static void every_way_to_name_an_output_embeds_the_code(void **) {
    write_sources();
    gs_write_text("arguments", "-c answer.c\n-o 'response file.o'\n");
    gs_write_text("raw.s", ".section .note.GNU-stack,\"\",@progbits\n.text\nnop\n");
    run_script("cc='greystate-cc -Werror -O2'\n"
               "$cc -c answer.c main.c raw.s -MD; test -s answer.d\n"
               "$cc @arguments\n"
               "$cc -x c -c - -ostdin.o < answer.c\n"
               "$cc -x c -c /dev/fd/7 --output=descriptor.o 7< answer.c\n"
               "$cc -flto -fno-pic -c answer.c -o lto.o\n"
               "$cc -r answer.o raw.o main.o -o partial.o\n"
               "$cc -shared -Wl,--no-undefined,--gc-sections lto.o -o libanswer.so; strip libanswer.so\n"
               "$cc main.c answer.o");
    static const struct {
        const char *path;
        guint module_count;
    } outputs[] = {{"answer.o", 1},     {"raw.o", 1},     {"response file.o", 1}, {"stdin.o", 1},
                   {"descriptor.o", 1}, {"partial.o", 3}, {"libanswer.so", 1},    {"a.out", 2}};
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++)
        assert_int_equal(count_modules(outputs[i].path), outputs[i].module_count);
    assert_string_equal(run_script("./a.out"), "42\n");
}

static void outputs_work_with_other_tools(void **) {
    write_sources();
    gs_process *process = gs_run_program("sh", "-ec",
                                         "greystate cc -c answer.c; ar rcs libanswer.a answer.o\n"
                                         "nm libanswer.a | grep -q ' D c$'; gcc main.c libanswer.a; ./a.out\n"
                                         "greystate cc -S answer.c; greystate cc main.c answer.s; ./a.out");
    assert_string_equal(process->err, "");
    assert_string_equal(process->out, "42\n42\n");
}

static void cmake_builds_a_cxx_project(void **) {
    gs_write_text("CMakeLists.txt", "cmake_minimum_required(VERSION 4.4)\nproject(example CXX)\n"
                                    "add_library(thrower SHARED thrower.cc)\nadd_executable(main main.cc)\n"
                                    "target_link_libraries(main thrower)\n");
    gs_write_text("thrower.cc", "void fail() { throw 3; }\n");
    gs_write_text("main.cc",
                  "void fail(); int main() { try { fail(); } catch (int) { return 0; } return 1; }\n");
    run_script("cmake -G Ninja -B out -DCMAKE_CXX_COMPILER=greystate-c++; ninja -C out; out/main\n"
               "greystate c++ main.cc thrower.cc; ./a.out");
    assert_int_equal(count_modules("out/libthrower.so"), 1);
}

static void autotools_and_libtool_build_both_kinds_of_library(void **) {
    write_sources();
    gs_write_text("configure.ac",
                  "AC_INIT([example], [1])\nAM_INIT_AUTOMAKE([foreign])\nLT_INIT\n"
                  "AC_CHECK_FUNCS([memcmp no_such_function])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n");
    gs_write_text("Makefile.am", "lib_LTLIBRARIES = libanswer.la\nlibanswer_la_SOURCES = answer.c\n"
                                 "libanswer_la_LDFLAGS = -export-symbols-regex ^get_\n"
                                 "bin_PROGRAMS = main\nmain_LDADD = libanswer.la\n");
    run_script("autoreconf -i");
    const char *log = run_script("./configure CC='greystate cc'");
    run_script("make");
    assert_contains(log, "checking for memcmp... yes");
    assert_contains(log, "checking for no_such_function... no");
    assert_string_equal(run_script("./main"), "42\n");
    assert_int_equal(count_modules(".libs/libanswer.so"), 1);
    assert_true(gs_path_exists(".libs/libanswer.a"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(messages_and_statuses_are_those_of_clang),
        gs_scratch_test(every_way_to_name_an_output_embeds_the_code),
        gs_scratch_test(outputs_work_with_other_tools),
        gs_scratch_test(cmake_builds_a_cxx_project),
        gs_scratch_test(autotools_and_libtool_build_both_kinds_of_library),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
