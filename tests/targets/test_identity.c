#include "targets/identity.h"
#include "tests/support/harnesses.h"

static const char *compute_digest(gs_target_spec spec, bool use_format_1) {
    g_auto(gs_identity) identity = {};
    require(gs_identity_compute(&spec, &identity, &(gs_fault){}));
    return gs_format_string("%s", use_format_1 ? identity.format_1_digest : identity.digest);
}

static const char *hash_command(const char *command) {
    return compute_digest((gs_target_spec){.exec_command = command, .input_list = "a,b"}, false);
}

static void run_script(const char *script) {
    gs_expect_status(gs_run_shell(script), 0);
}

static void append_line(const char *path) {
    g_autofree char *quoted_path = g_shell_quote(path);
    run_script(gs_format_string("echo >> %s", quoted_path));
}

/* Expects the digest of command to follow changed_path, and not the files "log" and "data.json". */
static void expect_dependency(const char *command, const char *changed_path) {
    const char *digest = hash_command(command);
    run_script("echo line >> log; echo {} >> data.json");
    if (strcmp(hash_command(command), digest) != 0)
        fail_msg("the digest of `%s` changed with a data file", command);
    append_line(changed_path);
    if (strcmp(hash_command(command), digest) == 0)
        fail_msg("the digest of `%s` did not change with %s", command, changed_path);
}

static void a_program_is_identified_behind_any_wrapper(void **state) {
    (void)state;
    run_script("mkdir d && cp /bin/cat d/x && printf '#!/bin/sh\\nexec \"$(dirname \"$0\")/x\" \"$@\"\\n' > "
               "d/start &&"
               "chmod +x d/start && echo 'cd d; ./x' > plain");
    const char *const commands[] = {
        "d/x log",
        "sh -c 'd/x data.json'",
        "bash -ec \"sh -c 'exec d/x'\"",
        "env X=1 d/x --log=log",
        "cd d && ./x ../log",
        "env -C d ./x",
        "timeout -s KILL 5 d/x log",
        "cat | d/x 2>>log | tee log",
        "PATH=d:$PATH x",
        "P=d; \"$P/x\" > log",
        "d/start log",
        "sh plain log",
        "cat --child=d/x",
        "cat d/?",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        expect_dependency(commands[i], "d/x");
}

static void scripts_and_their_modules_are_identified(void **state) {
    (void)state;
    gs_write_text("script", "import sys, helper\nopen('log', 'a')\n");
    gs_write_text("helper.py", "from package import (first,\n  second)\n");
    gs_write_text("package/__init__.py", "");
    gs_write_text("package/__main__.py", "from . import second\n");
    gs_write_text("package/second.py", "");
    gs_write_text("library/installed.py", "");
    gs_write_text("main.js", "require('./part');\n");
    gs_write_text("part.js", "");
    gs_write_text("server.ini", "");
    const char *const cases[][2] = {
        {"python3 script log", "script"},
        {"python3 -u -W ignore script data.json", "package/second.py"},
        {"python3 -m helper log", "helper.py"},
        {"python3 -um package log", "package/second.py"},
        {"python3 -c 'import helper' log", "helper.py"},
        {"PYTHONPATH=library python3 -m installed", "library/installed.py"},
        {"awk -f script log", "script"},
        {"./node main log", "part.js"},
        {"cat --settings=server.ini log", "server.ini"},
    };
    run_script("cp /bin/cat node");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_dependency(gs_format_string("PATH=/usr/bin:/bin; %s", cases[i][0]), cases[i][1]);
}

static void libraries_are_identified(void **state) {
    (void)state;
    gs_write_text("library.c", "int get_answer(void) { return ANSWER; }");
    gs_write_text("main.c", "int get_answer(void); int main(void) { return get_answer(); }");
    gs_write_harness("t", "int get_answer(void);", "gs_output(\"%d\", get_answer());");
    run_script(
        "clang-22 -DANSWER=1 -shared -fPIC library.c -o libanswer.so && clang-22 main.c -L. -lanswer -o x &&"
        "greystate build t.c -o built -- -L. -lanswer -Wl,-rpath,\"$PWD\"");
    const char *digest = compute_digest((gs_target_spec){.path = "built"}, false);
    expect_dependency("LD_LIBRARY_PATH=. ./x", "libanswer.so");
    assert_string_not_equal(compute_digest((gs_target_spec){.path = "built"}, false), digest);

    const char *digests[2] = {};
    for (int answer = 0; answer < 2; answer++) {
        run_script(gs_format_string("clang-22 -DANSWER=%d -c -fPIC library.c && ar r libstatic.a library.o &&"
                                    "greystate build t.c -o built -- -L. -lstatic",
                                    answer));
        digests[answer] = compute_digest((gs_target_spec){.path = "built"}, false);
    }
    assert_string_not_equal(digests[0], digests[1]);
}

static void only_the_meaning_of_a_command_counts(void **state) {
    (void)state;
    run_script("cp /bin/cat x");
    g_autofree char *directory = g_get_current_dir();
    const char *digest = hash_command("./x 'a b' log");
    assert_string_equal(hash_command("  \"./x\"  a\\ b  ./log"), digest);
    assert_string_equal(hash_command(gs_format_string("%s/x \"a b\" %s/log", directory, directory)), digest);
    assert_string_equal(hash_command("$PWD/x a' 'b log"), digest);
    assert_string_not_equal(hash_command("./x a b log"), digest);
    assert_string_not_equal(hash_command("X=1 ./x 'a b' log"), digest);
    assert_string_not_equal(hash_command("./x 'a b' > log"), hash_command("./x 'a b' '>' log"));
    assert_string_not_equal(hash_command("sh -c 'read a b; echo $a'"),
                            hash_command("sh -c 'read a b; echo $b'"));
}

/* The expected values are from the journals that release 0.1.0 wrote. */
static void format_1_digests_are_those_of_the_first_release(void **state) {
    (void)state;
    gs_write_text("echo.sh", "#!/bin/sh\nwhile read line; do echo \"$line\"; done\n");
    gs_write_text("problem.c", "int inputs[] = {1};\nvoid __VERIFIER_error(int n) {}\n"
                               "void calculate_output(int n) { __VERIFIER_error(N); }\n");
    run_script("chmod +x echo.sh && greystate build problem.c -o built -- -DN=1");
    assert_string_equal(
        compute_digest((gs_target_spec){.exec_command = "./echo.sh x", .input_list = "a,b"}, true),
        "87f29548925b95ca");
    assert_string_equal(compute_digest((gs_target_spec){.path = "built"}, true),
                        "adb779260098492c612273f664cacdf150ca7d57169cfbb9617734bbe658da10");
}

static void dictionary_directories_and_levels_are_identified(void **state) {
    (void)state;
    gs_target_spec spec = {.exec_command = "cat", .input_list = "@tokens"};
    gs_write_text("tokens/a", "1");
    const char *digest = compute_digest(spec, false);
    gs_write_text("tokens/a", "2");
    assert_string_not_equal(compute_digest(spec, false), digest);
    gs_write_text("inputs", "a=\"1\"\nb@2=\"2\"\n");
    spec.input_list = "@inputs@1";
    digest = compute_digest(spec, false);
    spec.input_list = "@inputs@2";
    assert_string_not_equal(compute_digest(spec, false), digest);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(a_program_is_identified_behind_any_wrapper),
        gs_scratch_test(scripts_and_their_modules_are_identified),
        gs_scratch_test(libraries_are_identified),
        gs_scratch_test(dictionary_directories_and_levels_are_identified),
        gs_scratch_test(only_the_meaning_of_a_command_counts),
        gs_scratch_test(format_1_digests_are_those_of_the_first_release),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
