/* Which findings the store takes for one, and what a merged record keeps. */
#include "engine/findings/finding_store.h"
#include "engine/storage/finding_records.h"
#include "tests/support/check.h"

static const gs_finding_key fast_key = {"crash", GS_VARIANT_FAST, 16};
static const gs_finding_key other_fast_key = {"crash", GS_VARIANT_FAST, 32};
static const gs_finding_key coverage_key = {"crash", GS_VARIANT_COVERAGE, 16};
static const gs_finding_key sanitized_key = {"crash", GS_VARIANT_SANITIZED, 48};

static gs_finding_store *store;

static int create_store(void **) {
    store = gs_finding_store_create(nullptr);
    gs_alphabet *alphabet = gs_alphabet_create();
    require(gs_alphabet_declare_input(alphabet, "a", nullptr, 0, &(gs_fault){}));
    gs_finding_store_set_alphabet(store, alphabet);
    gs_alphabet_destroy(alphabet);
    return 0;
}

/* Recounts the store's totals. */
static int destroy_store(void **) {
    size_t distinct_count = 0, unreplayed_count = 0;
    for (size_t i = 0; i < store->records.count; i++) {
        distinct_count += store->records.at[i]->merged_index == GS_ABSENT;
        unreplayed_count += !store->records.at[i]->is_replayed;
    }
    assert_int_equal(store->distinct_count, distinct_count);
    assert_int_equal(store->unreplayed_count, unreplayed_count);
    gs_finding_store_destroy(store);
    return 0;
}

/* The finding's time is the number of earlier records. */
static gs_finding_record *add_finding(gs_finding_key key, size_t word_length, const char *source_location,
                                      const char *report) {
    gs_symbol inputs[16] = {};
    return gs_finding_store_add(
        store, key,
        &(gs_step_result){.status = GS_STEP_FINDING, .source_location = source_location, .report = report},
        store->alphabet, &(gs_word){.at = inputs, .count = word_length}, (double)store->records.count);
}

static void replay_finding(gs_finding_record *record, bool is_reproduced) {
    gs_finding_store_note_replay(store, record, &record->shortest_word,
                                 is_reproduced ? g_strsplit("crash", " ", -1) : nullptr);
}

static void equal_keys_are_one_finding_with_the_shortest_word(void **) {
    gs_finding_record *record = add_finding(fast_key, 5, nullptr, nullptr);
    assert_ptr_equal(add_finding(fast_key, 3, nullptr, "first report"), record);
    assert_ptr_equal(add_finding(fast_key, 4, nullptr, "second report"), record);
    assert_int_equal(record->shortest_word.count, 3);
    assert_string_equal(record->report, "first report");
    assert_true(record->first_seen_s < 1);
}

static void another_label_build_or_source_line_is_another_finding(void **) {
    add_finding(fast_key, 1, "f at t.c:1", nullptr);
    add_finding(other_fast_key, 1, "f at t.c:2", nullptr);
    add_finding(coverage_key, 1, nullptr, nullptr);
    add_finding((gs_finding_key){"other", GS_VARIANT_FAST, 16}, 1, "f at t.c:1", nullptr);
    gs_finding_store_locate_records(store);
    assert_int_equal(store->distinct_count, 4);
}

static void a_confirmed_word_is_shown_until_a_shorter_one_is_confirmed(void **) {
    gs_finding_record *record = add_finding(fast_key, 5, nullptr, nullptr);
    replay_finding(record, true);
    add_finding(fast_key, 3, nullptr, nullptr);
    assert_false(record->is_replayed);
    replay_finding(record, false);
    assert_true(record->is_confirmed);
    assert_int_equal(gs_finding_record_get_word(record)->count, 5);
    replay_finding(add_finding(fast_key, 2, nullptr, nullptr), true);
    assert_int_equal(gs_finding_record_get_word(record)->count, 2);
}

static void a_finding_that_does_not_recur_stays_unconfirmed(void **) {
    gs_finding_record *record = add_finding(fast_key, 5, nullptr, nullptr);
    replay_finding(record, false);
    assert_true(record->was_ever_replayed && !record->is_confirmed);
    assert_int_equal(store->distinct_count, 1);
}

static void a_merge_keeps_the_earlier_record_and_the_best_of_both(void **) {
    gs_finding_record *record = add_finding(sanitized_key, 5, nullptr, "report");
    replay_finding(add_finding(fast_key, 3, nullptr, nullptr), true);
    assert_ptr_equal(gs_finding_store_merge(store, record, fast_key), record);
    assert_int_equal(store->distinct_count, 1);
    assert_int_equal(record->variant, fast_key.variant);
    assert_int_equal(record->location, fast_key.location);
    assert_string_equal(record->report, "report");
    assert_true(record->is_confirmed && record->is_replayed);
    assert_int_equal(gs_finding_record_get_word(record)->count, 3);
    assert_ptr_equal(add_finding(sanitized_key, 9, nullptr, nullptr), record);
    assert_ptr_equal(add_finding(fast_key, 9, nullptr, nullptr), record);
}

static void records_of_one_source_line_merge_into_the_ordinary_build(void **) {
    gs_finding_record *record = add_finding(sanitized_key, 5, "f at t.c:1", nullptr);
    add_finding(fast_key, 4, "f at t.c:1", nullptr);
    add_finding(coverage_key, 2, "f at t.c:1", "report");
    gs_finding_store_locate_records(store);
    assert_int_equal(store->distinct_count, 1);
    assert_int_equal(record->variant, GS_VARIANT_FAST);
    assert_int_equal(record->shortest_word.count, 2);
    assert_string_equal(record->report, "report");
}

static void merged_keys_stay_merged_in_a_restored_store(void **) {
    gs_finding_record *record = add_finding(coverage_key, 5, nullptr, nullptr);
    add_finding(fast_key, 3, nullptr, nullptr);
    gs_finding_store_merge(store, record, fast_key);
    gs_finding_store *saved_store = store;
    create_store(nullptr);
    for (size_t i = 0; i < saved_store->records.count; i++) {
        g_autoptr(GVariant) variant =
            g_variant_ref_sink(gs_serialize_finding_record(saved_store, saved_store->records.at[i]));
        assert_true(gs_restore_finding_record(store, variant));
    }
    gs_finding_store_destroy(saved_store);
    assert_ptr_equal(add_finding(coverage_key, 9, nullptr, nullptr), store->records.at[0]);
    assert_ptr_equal(add_finding(fast_key, 9, nullptr, nullptr), store->records.at[0]);
    assert_int_equal(store->distinct_count, 1);
}

#define store_test(test) cmocka_unit_test_setup_teardown(test, create_store, destroy_store)

int main(void) {
    const struct CMUnitTest tests[] = {
        store_test(equal_keys_are_one_finding_with_the_shortest_word),
        store_test(another_label_build_or_source_line_is_another_finding),
        store_test(a_confirmed_word_is_shown_until_a_shorter_one_is_confirmed),
        store_test(a_finding_that_does_not_recur_stays_unconfirmed),
        store_test(a_merge_keeps_the_earlier_record_and_the_best_of_both),
        store_test(records_of_one_source_line_merge_into_the_ordinary_build),
        store_test(merged_keys_stay_merged_in_a_restored_store),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
