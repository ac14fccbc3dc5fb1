/* The installation, relocated from the prefix that it was installed to. */
#include "tests/support/process.h"

#define PREFIX "moved here"

static const char client_source[] =
    "#include <greystate/greystate.h>\n"
    "#include <stdio.h>\n"
    "int main(int argc, char **argv) {\n"
    "    gs_fault fault = {0};\n"
    "    gs_target *target = gs_target_open(argv[argc - 1], &fault);\n"
    "    gs_learner *learner = target ? gs_learner_create(target, NULL, &fault) : NULL;\n"
    "    gs_oracle *oracle = learner ? gs_oracle_create(target, NULL, &fault) : NULL;\n"
    "    if (!oracle) return puts(fault.text), 1;\n"
    "    const gs_mealy *model = gs_learner_hypothesis(learner);\n"
    "    gs_word word = {0};\n"
    "    for (gs_answer answer; (answer = gs_oracle_find(oracle, model, 10000, &word, &fault)) != "
    "GS_FINISHED;)\n"
    "        if (answer == GS_FAILED || (answer == GS_COUNTEREXAMPLE && !gs_learner_refine(learner, &word, "
    "&fault)))\n"
    "            return puts(fault.text), 1;\n"
    "    printf(\"%u states\\n\", gs_mealy_states(model));\n"
    "    gs_word_free(&word), gs_oracle_destroy(oracle), gs_learner_destroy(learner), "
    "gs_target_destroy(target);\n"
    "}\n";

static void install_and_relocate(void) {
    gs_expect_status(gs_run_program("cmake", "--install", GS_BUILD_DIR, "--prefix", "first", "--strip"), 0);
    gs_expect_status(gs_run_program("mv", "first", PREFIX), 0);
}

static void the_installed_program_learns_an_installed_example_with_afl(void **state) {
    (void)state;
    install_and_relocate();
    gs_expect_status(gs_run_program("grep", "-rlF", "--exclude=*.a", GS_BUILD_DIR, PREFIX), 1);
    gs_expect_status(gs_run_shell("for part in '" GS_BUILD_DIR "'/lib/greystate/*; do"
                                  "  ls '" PREFIX "'/lib/greystate/\"${part##*/}\" || exit; done"),
                     0);
    gs_expect_status(gs_run_shell("XDG_CACHE_HOME=$PWD/cache PATH=/usr/bin:/bin '" PREFIX
                                  "/bin/greystate' learn"
                                  " '" PREFIX "/share/greystate/examples/turnstile.c' -o run --fuzzer afl"),
                     0);
    json_t *finding = json_array_get(json_object_get(gs_read_json("run/report.json"), "findings"), 0);
    assert_contains(json_string_value(json_object_get(finding, "label")), "free_ride");
    assert_contains(gs_read_text(PREFIX "/share/man/man1/greystate.1"), "greystate learn");
    assert_contains(gs_read_text(PREFIX "/share/bash-completion/completions/greystate"), "complete ");
}

static void library_exports_exactly_the_public_symbols(void **state) {
    (void)state;
    const char *exported_symbols =
        gs_run_shell("nm -D --defined-only -j '" GS_BUILD_DIR "/lib/libgreystate.so' | sort")->out;
    const char *declared_symbols =
        gs_run_shell("grep -o '\\bgs_[a-z_]*(' '" GS_SOURCE_DIR "/include/greystate/greystate.h'"
                     " | tr -d '(' | sort -u")
            ->out;
    assert_contains(declared_symbols, "gs_oracle_find\n");
    assert_string_equal(exported_symbols, declared_symbols);
}

static void cmake_project_builds_a_harness_and_tracks_header_dependencies(void **state) {
    (void)state;
    install_and_relocate();
    gs_write_text("project/CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(example C)\n"
                                            "find_package(greystate " GS_VERSION " REQUIRED)\n"
                                            "greystate_add_harness(ring SOURCES ring.c FLAGS -Iheaders -lm)\n"
                                            "add_executable(embedder embedder.c)\n"
                                            "target_link_libraries(embedder greystate::library)\n");
    gs_write_text("project/embedder.c", client_source);
    gs_write_text("project/ring.c",
                  "#include <greystate/harness.h>\n#include <size.h>\n"
                  "const gs_input gs_inputs[] = {{.name = \"tick\"}, {0}};\nstatic int at;\n"
                  "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
                  "    at = (at + 1) % SIZE;\n    gs_output(\"%d\", at);\n}\n");
    gs_write_text("project/headers/size.h", "#define SIZE 3\n");
    gs_expect_status(gs_run_shell("CC='" GS_CC
                                  "' cmake -S project -B out -G Ninja -DCMAKE_PREFIX_PATH=\"$PWD/" PREFIX
                                  "\""),
                     0);
    const char *build_and_learn_command = "cmake --build out >&2 && out/embedder out/ring.greystate";
    assert_string_equal(gs_expect_status(gs_run_shell(build_and_learn_command), 0)->out, "3 states\n");
    gs_write_text("project/headers/size.h", "#define SIZE 4\n");
    assert_string_equal(gs_expect_status(gs_run_shell(build_and_learn_command), 0)->out, "4 states\n");
}

static void pkg_config_flags_compile_and_link_a_client(void **state) {
    (void)state;
    install_and_relocate();
    gs_write_text("embedder.c", client_source);
    gs_write_text("toggle.dot",
                  "digraph { __start0 -> a; a -> b [label=\"x / 0\"]; b -> a [label=\"x / 1\"] }");
    gs_process *process =
        gs_run_shell("mv '" PREFIX "' prefix && export PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig &&"
                     " test -f $(pkg-config --variable=afl_mutator greystate) && " GS_CC
                     " embedder.c $(pkg-config --cflags --libs greystate) &&"
                     " LD_LIBRARY_PATH=prefix/lib ./a.out toggle.dot");
    assert_string_equal(gs_expect_status(process, 0)->out, "2 states\n");
}

static void the_debian_package_depends_on_its_tools_and_libraries(void **state) {
    (void)state;
    gs_expect_status(gs_run_program("cpack", "--config", GS_BUILD_DIR "/CPackConfig.cmake", "-B", "."), 0);
    const char *depends = gs_expect_status(gs_run_shell("dpkg-deb --field greystate_*.deb Depends"), 0)->out;
    assert_contains(depends, "clang-22, ");
    assert_contains(depends, "afl++, ");
    assert_contains(depends, "libjansson4");
    assert_contains(gs_run_shell("dpkg-deb --contents greystate_*.deb")->out, "./usr/bin/greystate-c++");
    assert_contains(gs_run_shell("dpkg-deb --contents greystate_*.deb")->out,
                    "./usr/lib/greystate/afl-mutator.so");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(the_installed_program_learns_an_installed_example_with_afl),
        gs_scratch_test(library_exports_exactly_the_public_symbols),
        gs_scratch_test(cmake_project_builds_a_harness_and_tracks_header_dependencies),
        gs_scratch_test(pkg_config_flags_compile_and_link_a_client),
        gs_scratch_test(the_debian_package_depends_on_its_tools_and_libraries),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
