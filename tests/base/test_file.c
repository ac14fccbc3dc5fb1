/* Writing through every type of file, and the causes and remedies in errors. */
#include "base/file.h"
#include "tests/support/fuzzers.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static bool (*const writers[])(const char *, const void *, size_t, gs_fault *) = {gs_file_write,
                                                                                  gs_file_write_unsynced};

static void write_text(size_t writer_index, const char *path, const char *text) {
    gs_fault fault = {};
    if (!writers[writer_index](path, text, strlen(text), &fault))
        fail_msg("%s", fault.text);
}

static struct stat get_link_status(const char *path) {
    struct stat status;
    assert_int_equal(lstat(path, &status), 0);
    return status;
}

static const char *read_available_text(int descriptor) {
    char buffer[64] = {};
    assert_true(read(descriptor, buffer, sizeof buffer - 1) >= 0);
    return gs_format_string("%s", buffer);
}

static void a_regular_file_is_replaced_atomically_and_keeps_its_mode(void **) {
    const char *path = gs_format_string("directory/%0255d", 0);
    for (size_t i = 0; i < G_N_ELEMENTS(writers); i++) {
        gs_write_text("directory/short", "old");
        assert_int_equal(rename("directory/short", path), 0);
        chmod(path, 0751);
        int descriptor = open(path, O_RDONLY);
        write_text(i, path, "new");
        assert_string_equal(read_available_text(descriptor), "old");
        close(descriptor);
        assert_string_equal(gs_read_text(path), "new");
        assert_int_equal(get_link_status(path).st_mode, S_IFREG | 0751);
        assert_string_equal(gs_run_shell("ls -A directory | wc -l")->out, "1\n");
    }
}

static void symbolic_links_are_followed_even_if_they_dangle(void **) {
    gs_expect_status(
        gs_run_shell("mkdir a b && ln -s ../b/second a/first && ln -s file b/second && ln -s b/new link"), 0);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(writers); i++) {
        if (i % 2 == 0)
            remove("b/file");
        write_text(i / 2, "a/first", gs_format_string("%zu", i));
        assert_string_equal(gs_read_text("b/file"), gs_format_string("%zu", i));
        assert_true(S_ISLNK(get_link_status("a/first").st_mode) &&
                    S_ISLNK(get_link_status("b/second").st_mode));
    }
    assert_true(gs_directory_create("link", &(gs_fault){}));
    assert_true(S_ISDIR(get_link_status("b/new").st_mode));
}

static void a_fifo_or_a_socket_receives_the_data(void **) {
    mkfifo("fifo", 0600);
    write_text(1, "fifo", "has no reader");
    int reader = open("fifo", O_RDONLY | O_NONBLOCK), sockets[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(writers); i++) {
        write_text(i, "fifo", "first");
        assert_string_equal(read_available_text(reader), "first");
        write_text(i, gs_format_string("/dev/fd/%d", sockets[0]), "second");
        assert_string_equal(read_available_text(sockets[1]), "second");
    }
    assert_true(S_ISFIFO(get_link_status("fifo").st_mode));
    close(reader);
    close(sockets[0]);
    close(sockets[1]);
}

static void write_model(void) {
    gs_write_text("model.dot", "digraph { __start0 -> s0; s0 -> s0 [label=\"a / x\"]; }\n");
}

static void export_appends_to_a_redirected_stdout_and_waits_for_a_reader(void **) {
    write_model();
    const char *expected = gs_run_greystate("export", "model.dot", "--format", "dot")->out;
    gs_expect_status(gs_run_shell("ln -s /dev/stdout stdout && { echo before; "
                                  "greystate export model.dot --format dot -o stdout; echo after; } >log"),
                     0);
    assert_string_equal(gs_read_text("log"), gs_format_string("before\n%safter\n", expected));
    mkfifo("fifo", 0600);
    assert_string_equal(
        gs_run_shell("greystate export model.dot --format dot -o fifo & sleep 0.3; cat fifo; wait")->out,
        expected);
    gs_expect_status(gs_run_shell("timeout -k 60 0.5 greystate export model.dot --format dot -o fifo"), 124);
}

static void a_resumed_run_writes_through_the_links_in_its_directory(void **) {
    write_model();
    gs_expect_status(gs_run_shell("greystate learn model.dot -o run && cd run && mv report.html .. && "
                                  "ln -s ../report.html . && ln -sf ../dangling.dot model.dot && "
                                  "rm report.json && mkfifo report.json && cd .. && : >report.html && "
                                  "greystate learn model.dot -o run --resume && "
                                  "test -L run/report.html -a -L run/model.dot -a -p run/report.json"),
                     0);
    assert_contains(gs_read_text("report.html"), "<html");
    assert_contains(gs_read_text("dangling.dot"), "a / x");
}

static void an_error_names_its_cause_and_remedy(void **) {
    write_model();
    gs_expect_status(gs_run_shell("mkdir directory && ln -s loop loop"), 0);
    static const char *const cases[][2] = {
        {"directory", "Is a directory\n  Name a file"},
        {"model.dot/file", "Not a directory\n  A component of the path is a file"},
        {"missing/file", "No such file or directory\n  Create the directory missing"},
        {"loop", "Too many levels of symbolic links"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        gs_expect_error(gs_run_greystate("export", "model.dot", "--format", "dot", "-o", cases[i][0]),
                        cases[i][1]);
    gs_fault fault = {};
    assert_null(gs_file_read("directory", nullptr, &fault));
    assert_contains(fault.text, "Is a directory");
    gs_write_text("output", "old");
    assert_contains(
        gs_run_shell("(ulimit -f 0; greystate export model.dot --format dot -o output) 2>&1 | cat")->out,
        "File too large\n  Raise the file size limit");
    assert_string_equal(gs_read_text("output"), "old");
    assert_int_equal(gs_count_files(".greystate-*"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(a_regular_file_is_replaced_atomically_and_keeps_its_mode),
        gs_scratch_test(symbolic_links_are_followed_even_if_they_dangle),
        gs_scratch_test(a_fifo_or_a_socket_receives_the_data),
        gs_scratch_test(export_appends_to_a_redirected_stdout_and_waits_for_a_reader),
        gs_scratch_test(a_resumed_run_writes_through_the_links_in_its_directory),
        gs_scratch_test(an_error_names_its_cause_and_remedy),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
