#include "model/differences.h"
#include "tests/support/check.h"
#include "tests/support/machines.h"

enum { STATE_COUNT = 8, INPUT_COUNT = 3, OUTPUT_COUNT = 5 };

/* Computes the length of the shortest word for each first mismatch, by relaxation over all state pairs. */
static void compute_shortest_lengths(const gs_mealy *a, const gs_mealy *b,
                                     size_t lengths[INPUT_COUNT][OUTPUT_COUNT][OUTPUT_COUNT]) {
    size_t distances[STATE_COUNT][STATE_COUNT] = {
        {1}}; /* one more than the distance; 0 for a pair not reached */
    for (size_t length = 1; length <= STATE_COUNT * STATE_COUNT; length++)
        for (gs_state pair = 0; pair < STATE_COUNT * STATE_COUNT; pair++)
            for (gs_symbol input = 0;
                 distances[pair / STATE_COUNT][pair % STATE_COUNT] == length && input < INPUT_COUNT;
                 input++) {
                gs_edge left = gs_mealy_get_edge(a, pair / STATE_COUNT, input);
                gs_edge right = gs_mealy_get_edge(b, pair % STATE_COUNT, input);
                if (left.output == GS_MISSING_OUTPUT || right.output == GS_MISSING_OUTPUT)
                    continue;
                if (left.output == right.output && !distances[left.to][right.to])
                    distances[left.to][right.to] = length + 1;
                if (left.output != right.output && !lengths[input][left.output][right.output])
                    lengths[input][left.output][right.output] = length;
            }
}

static void remove_random_transition(gs_random *random, gs_mealy *machine) {
    gs_state state = gs_random_draw_below(random, STATE_COUNT);
    gs_mealy_set(machine, state, gs_random_draw_below(random, INPUT_COUNT), state, GS_MISSING_OUTPUT);
}

static void each_distinct_mismatch_gets_its_shortest_word(void **state) {
    (void)state;
    gs_random random = {1};
    size_t total_word_count = 0;
    for (int round = 0; round < 3000; round++) {
        g_autoptr(gs_mealy) a = gs_create_random_machine(&random, STATE_COUNT, INPUT_COUNT, OUTPUT_COUNT - 2);
        g_autoptr(gs_mealy) b = gs_mealy_copy(a);
        for (int change = 0; change < round % 3; change++)
            b->edges.at[gs_random_draw_below(&random, b->edges.count)].to =
                gs_random_draw_below(&random, STATE_COUNT);
        for (int removal = 0; removal < round % 7 * (round % 2); removal++)
            remove_random_transition(&random, removal % 2 ? a : b);
        size_t lengths[INPUT_COUNT][OUTPUT_COUNT][OUTPUT_COUNT] = {};
        const size_t zeros[INPUT_COUNT][OUTPUT_COUNT][OUTPUT_COUNT] = {};
        compute_shortest_lengths(a, b, lengths);
        gs_words words = {};
        gs_mealy_find_differences(a, b, SIZE_MAX, &words);
        for (size_t i = 0; i < words.count; i++) {
            gs_word word = words.at[i];
            gs_symbol left[STATE_COUNT * STATE_COUNT];
            gs_symbol right[STATE_COUNT * STATE_COUNT];
            gs_mealy_run_word(a, 0, word.at, word.count, left);
            gs_mealy_run_word(b, 0, word.at, word.count, right);
            assert_memory_equal(left, right, (word.count - 1) * sizeof *left);
            size_t *length = &lengths[gs_last(word)][left[word.count - 1]][right[word.count - 1]];
            assert_int_equal(word.count, *length);
            assert_true(i == 0 || words.at[i - 1].count <= word.count);
            *length = 0;
        }
        assert_memory_equal(lengths, zeros, sizeof zeros);
        total_word_count += words.count;
        gs_words_free(&words);
    }
    assert_true(total_word_count > 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_distinct_mismatch_gets_its_shortest_word)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
