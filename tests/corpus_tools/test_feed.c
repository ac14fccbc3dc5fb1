#include "corpus_tools/codec.h"
#include "corpus_tools/feed.h"
#include "tests/support/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Inputs 1 to 9, where input N has the index N - 1. */
static gs_alphabet *alphabet;
static gs_feed *feed;

static int set_up_feed(void **state) {
    alphabet = gs_alphabet_create();
    for (char name[] = "1"; *name <= '9'; ++*name)
        require(gs_alphabet_declare_input(alphabet, name, nullptr, 0, &(gs_fault){}));
    feed = gs_feed_create(alphabet);
    return gs_set_up_scratch_directory(state);
}

static int tear_down_feed(void **state) {
    gs_feed_destroy(feed);
    gs_alphabet_destroy(alphabet);
    return gs_tear_down_scratch_directory(state);
}

/* Returns the new entries, each in brackets. */
static const char *read_new_entries(void) {
    require(gs_feed_scan_sources(feed, &(gs_fault){}));
    const char *entries = "";
    gs_word word = {};
    while (gs_feed_read_entry(feed, &word)) {
        g_autofree char *text = gs_alphabet_quote_word(alphabet, word.at, word.count);
        entries = gs_format_string("%s[%s]", entries, text);
    }
    gs_word_free(&word);
    return entries;
}

static const char *get_add_error(const char *path, gs_encoding encoding) {
    gs_fault fault = {};
    assert_false(gs_feed_add_corpus(feed, path, encoding, &fault));
    return gs_format_string("%s", fault.text);
}

static void only_queues_crashes_and_hangs_are_read_from_an_afl_directory(void **state) {
    (void)state;
    gs_feed_watch_path(feed, "out");
    assert_string_equal(read_new_entries(), "");
    static const char *const ignored_paths[] = {"main/fuzzer_stats",       "main/plot_data",
                                                "main/.cur_input",         "main/queue/.state/x/id:0",
                                                "main/crashes/README.txt", "main/.synced/second",
                                                "second/fuzzer_setup",     "greystate/journal",
                                                "renamed/report.json",     "renamed/findings/a.fuzz"};
    for (size_t i = 0; i < G_N_ELEMENTS(ignored_paths); i++)
        gs_write_text(gs_format_string("out/%s", ignored_paths[i]), GS_MAGIC "\x08");
    gs_write_text("out/second/queue/id:000000", GS_MAGIC "\x05");
    gs_write_text("out/main/queue/id:000000", GS_MAGIC "\x04");
    gs_write_text("out/main/hangs/id:000000", GS_MAGIC "\x03");
    gs_write_text("out/main/crashes/id:000000", "\x02");
    gs_write_text("out/main/crashes.2024-01-01-00:00:00/id:000000", GS_MAGIC "\x01");
    assert_string_equal(read_new_entries(), "[2][3][4][5][6]");
}

static void findings_but_not_traces_are_read_from_a_run_directory(void **state) {
    (void)state;
    gs_write_text("run/report.json", "{}");
    gs_write_text("run/model.dot", "digraph {}");
    gs_write_text("run/findings/crash.txt", "3 / crash");
    gs_write_text("run/findings/crash.fuzz", GS_MAGIC "\x02");
    require(gs_feed_add_corpus(feed, "run", GS_ENCODING_UNSPECIFIED, &(gs_fault){}));
    require(gs_feed_add_corpus(feed, "run/findings", GS_ENCODING_UNSPECIFIED, &(gs_fault){}));
    assert_string_equal(read_new_entries(), "[3]");
}

static void a_file_is_tracked_while_it_is_written_trimmed_and_renamed(void **state) {
    (void)state;
    gs_write_text("queue/a", "");
    gs_feed_watch_path(feed, "queue");
    assert_string_equal(read_new_entries(), "");
    assert_int_equal(gs_feed_get_counts(feed)->file_counts[GS_FILE_EMPTY], 1);

    int descriptor = open("queue/a", O_WRONLY);
    assert_int_equal(write(descriptor, GS_MAGIC "\x01", 4), 4);
    assert_string_equal(read_new_entries(), "[2]");
    assert_int_equal(write(descriptor, "\x02\x03", 2), 2);
    assert_string_equal(read_new_entries(), "[2 3 4]");
    assert_int_equal(pwrite(descriptor, "\x04", 1, 3), 1);
    assert_string_equal(read_new_entries(), "[5 3 4]");
    close(descriptor);

    assert_int_equal(unlink("queue/a"), 0);
    assert_string_equal(read_new_entries(), "");
    gs_write_text("queue/a", GS_MAGIC "\x04\x03");
    assert_string_equal(read_new_entries(), "[5 4]");
    assert_int_equal(rename("queue/a", "queue/b"), 0);
    assert_string_equal(read_new_entries(), "");
    assert_int_equal(gs_feed_get_counts(feed)->entry_count, 4);
    assert_int_equal(gs_feed_get_counts(feed)->file_counts[GS_FILE_EMPTY], 0);
}

static void a_file_that_is_renamed_between_listing_and_reading_is_not_lost(void **state) {
    (void)state;
    gs_write_text("queue/a", GS_MAGIC "\x01");
    gs_feed_watch_path(feed, "queue");
    require(gs_feed_scan_sources(feed, &(gs_fault){}));
    assert_int_equal(rename("queue/a", "queue/b"), 0);
    assert_false(gs_feed_has_new_entry(feed));
    assert_string_equal(read_new_entries(), "[2]");
    assert_int_equal(gs_feed_get_counts(feed)->file_counts[GS_FILE_UNREADABLE], 0);
}

static void pipes_broken_links_and_oversized_files_are_counted_once(void **state) {
    (void)state;
    gs_write_text("corpus/good", "1 x 2");
    gs_write_text("corpus/huge", "1");
    require(truncate("corpus/huge", GS_MAX_ENTRY_BYTES + 1) == 0 && mkfifo("corpus/pipe", 0600) == 0 &&
            symlink("nowhere", "corpus/broken") == 0 && symlink(".", "corpus/loop") == 0);
    require(gs_feed_add_corpus(feed, "corpus", GS_ENCODING_TEXT, &(gs_fault){}));
    assert_string_equal(read_new_entries(), "[1 2]");
    assert_string_equal(read_new_entries(), "");
    assert_int_equal(gs_feed_get_counts(feed)->file_counts[GS_FILE_UNREADABLE], 2);
    assert_int_equal(gs_feed_get_counts(feed)->file_counts[GS_FILE_OVERSIZED], 1);
    assert_int_equal(gs_feed_get_counts(feed)->unknown_token_count, 1);
}

static void a_file_of_maximum_size_is_read_completely(void **state) {
    (void)state;
    gs_write_text("file", "1");
    require(truncate("file", GS_MAX_ENTRY_BYTES) == 0);
    gs_bytes bytes = {};
    assert_int_equal(gs_corpus_read_file(&(gs_corpus_file){"file", AT_FDCWD, "file", true}, &bytes),
                     GS_FILE_READ);
    assert_int_equal(bytes.count, GS_MAX_ENTRY_BYTES);
    gs_release(bytes);
}

static void a_wrong_encoding_is_rejected_and_the_correct_one_suggested(void **state) {
    (void)state;
    gs_write_text("fuzz/a", GS_MAGIC "\x01\x02\x03");
    gs_write_text("text/a", "1\n2\n9\n");
    gs_write_text("text/b", "3 4 \x91\x13 5");
    gs_write_text("bytes/a", "\x01\x02\x09\x04");
    gs_write_text("bytes/b", "\x03\x03\x05");
    for (gs_encoding correct_encoding = 0; correct_encoding <= GS_ENCODING_BYTES; correct_encoding++) {
        const char *name = gs_encoding_get_name(correct_encoding, nullptr);
        assert_true(gs_feed_add_corpus(feed, name, correct_encoding, &(gs_fault){}));
        for (gs_encoding wrong_encoding = 0; wrong_encoding < GS_ENCODING_COUNT; wrong_encoding++)
            if (wrong_encoding != correct_encoding)
                assert_contains(get_add_error(name, wrong_encoding),
                                gs_format_string("Use --encoding %s", name));
        if (correct_encoding != GS_ENCODING_FUZZ)
            assert_contains(get_add_error(name, GS_ENCODING_UNSPECIFIED),
                            gs_format_string("add --encoding %s", name));
    }
}

static void fuzzer_inputs_without_the_magic_prefix_require_the_encoding_option(void **state) {
    (void)state;
    gs_write_text("minimised", "\x03"
                               "00\x05\x81");
    assert_contains(get_add_error("minimised", GS_ENCODING_UNSPECIFIED), "needs --encoding");
    assert_contains(get_add_error("minimised", GS_ENCODING_TEXT), "use --encoding fuzz");
    assert_true(gs_feed_add_corpus(feed, "minimised", GS_ENCODING_FUZZ, &(gs_fault){}));
    assert_contains(get_add_error("missing", GS_ENCODING_FUZZ), "No such file");
}

static void the_encoding_of_an_empty_corpus_is_checked_at_its_first_entry(void **state) {
    (void)state;
    gs_write_text("live/a", "");
    gs_fault fault = {};
    require(gs_feed_add_corpus(feed, "live", GS_ENCODING_UNSPECIFIED, &fault));
    assert_string_equal(read_new_entries(), "");
    gs_write_text("live/a", "1 2 3");
    assert_false(gs_feed_scan_sources(feed, &fault));
    assert_contains(fault.text, "add --encoding text");
}

#define FEED_TEST(test) cmocka_unit_test_setup_teardown(test, set_up_feed, tear_down_feed)

int main(void) {
    const struct CMUnitTest tests[] = {
        FEED_TEST(only_queues_crashes_and_hangs_are_read_from_an_afl_directory),
        FEED_TEST(findings_but_not_traces_are_read_from_a_run_directory),
        FEED_TEST(a_file_is_tracked_while_it_is_written_trimmed_and_renamed),
        FEED_TEST(a_file_that_is_renamed_between_listing_and_reading_is_not_lost),
        FEED_TEST(pipes_broken_links_and_oversized_files_are_counted_once),
        FEED_TEST(a_file_of_maximum_size_is_read_completely),
        FEED_TEST(a_wrong_encoding_is_rejected_and_the_correct_one_suggested),
        FEED_TEST(fuzzer_inputs_without_the_magic_prefix_require_the_encoding_option),
        FEED_TEST(the_encoding_of_an_empty_corpus_is_checked_at_its_first_entry),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
