#include "base/file.h"
#include "corpus_tools/encoding.h"
#include "learner/learner.h"
#include "oracle/corpus/corpus_oracle.h"
#include "targets/backends/simulated_backend.h"
#include "tests/support/machines.h"
#include "tests/support/process.h"

/* `up` increments a counter modulo state_count and outputs "top" on wraparound. `down` resets the counter. */
static gs_target *open_counter_target(uint32_t state_count) {
    gs_names *inputs = gs_names_create(), *outputs = gs_names_create_outputs();
    gs_names_intern(inputs, "up");
    gs_names_intern(inputs, "down");
    g_autoptr(gs_mealy) machine = gs_mealy_create(inputs, outputs);
    for (gs_state state = 0; state < state_count; state++) {
        gs_mealy_add_state(machine);
        gs_mealy_set(machine, state, 0, (state + 1) % state_count,
                     state + 1 == state_count ? gs_names_intern(outputs, "top") : GS_NONE);
        gs_mealy_set(machine, state, 1, 0, GS_NONE);
    }
    gs_names_unref(inputs);
    gs_names_unref(outputs);
    return gs_simulated_target_open(machine, &(gs_fault){});
}

static gs_oracle *create_oracle(gs_target *target, const char *chain, const char *encoding) {
    gs_fault fault = {};
    gs_oracle *oracle = gs_oracle_create(target, &(gs_oracle_options){.chain = chain}, &fault);
    if (!oracle || !gs_oracle_add_corpus(oracle, "corpus", encoding, &fault))
        fail_msg("%s", fault.text);
    return oracle;
}

static gs_mealy *create_silent_machine(gs_target *target) {
    gs_mealy *machine = gs_mealy_for(target);
    gs_mealy_add_state(machine);
    return machine;
}

/* Returns the next counterexample as text, or "finished". */
static const char *find_next_counterexample(gs_oracle *oracle, const gs_mealy *hypothesis) {
    gs_word word = {};
    gs_answer answer = GS_NOTHING_YET;
    while (answer == GS_NOTHING_YET)
        answer = gs_oracle_find(oracle, hypothesis, 1000, &word, &(gs_fault){});
    assert_int_not_equal(answer, GS_FAILED);
    g_autofree char *text = gs_alphabet_quote_word(oracle->search.target->alphabet, word.at, word.count);
    gs_word_free(&word);
    return answer == GS_FINISHED ? "finished" : gs_format_string("%s", text);
}

static void a_counterexample_is_the_shortest_prefix_that_differs(void **state) {
    (void)state;
    gs_write_text("corpus/a", "up down up up up down up");
    g_autoptr(gs_target) target = open_counter_target(3);
    g_autoptr(gs_oracle) oracle = create_oracle(target, "corpus", "text");
    g_autoptr(gs_mealy) hypothesis = create_silent_machine(target);
    assert_string_equal(find_next_counterexample(oracle, hypothesis), "up down up up up");
}

static void each_word_runs_once_and_refutes_later_hypotheses_without_running(void **state) {
    (void)state;
    gs_write_text("corpus/a", "up down");
    gs_write_text("corpus/same bytes", "up down");
    gs_write_text("corpus/same word", "up,down\n");
    gs_write_text("corpus/z", "up up");
    g_autoptr(gs_target) target = open_counter_target(3);
    g_autoptr(gs_oracle) oracle = create_oracle(target, "corpus", "text");
    g_autoptr(gs_mealy) hypothesis = create_silent_machine(target);
    assert_string_equal(find_next_counterexample(oracle, hypothesis), "finished");
    assert_int_equal(target->step_count, 4);
    gs_mealy_set(hypothesis, 0, 1, 0, gs_names_intern(target->outputs, "top"));
    assert_string_equal(find_next_counterexample(oracle, hypothesis), "up down");
    assert_int_equal(target->step_count, 4);
}

static void an_entry_added_later_is_checked_before_the_next_verdict(void **state) {
    (void)state;
    gs_write_text("corpus/first", "down");
    g_autoptr(gs_target) target = open_counter_target(4);
    g_autoptr(gs_oracle) oracle = create_oracle(target, "corpus", "text");
    g_autoptr(gs_mealy) hypothesis = create_silent_machine(target);
    const char *word = "up";
    for (int length = 1; length < 4; length++, word = gs_format_string("%s up", word)) {
        gs_write_text(gs_format_string("corpus/%d", length), word);
        assert_string_equal(find_next_counterexample(oracle, hypothesis), "finished");
    }
    gs_write_text("corpus/last", word);
    assert_string_equal(find_next_counterexample(oracle, hypothesis), word);
}

/* Learns from the corpus alone, and returns the hash of the counterexamples. */
static uint64_t learn_from_corpus(const gs_mealy *machine, const gs_words *words, size_t memory_limit_bytes) {
    gs_fault fault = {};
    g_autoptr(gs_target) target = gs_simulated_target_open(machine, &fault);
    g_autoptr(gs_oracle) oracle = create_oracle(target, "corpus", nullptr);
    g_autoptr(gs_learner) learner = gs_learner_create(target, "ttt", &fault);
    oracle->search.memory_limit_bytes = memory_limit_bytes;
    const gs_mealy *hypothesis = gs_learner_hypothesis(learner);
    gs_word word = {};
    uint64_t hash = 0;
    for (gs_answer answer;
         (answer = gs_oracle_find(oracle, hypothesis, 500, &word, &fault)) != GS_FINISHED;) {
        require(answer != GS_FAILED);
        if (answer == GS_COUNTEREXAMPLE) {
            hash = gs_hash_combine(hash, gs_word_hash(word.at, word.count));
            require(gs_learner_refine(learner, &word, &fault));
        }
    }
    json_t *statistics = gs_corpus_oracle_get_statistics(oracle);
    assert_int_equal(json_integer_value(json_object_get(statistics, "entries")), words->count);
    assert_int_equal(json_integer_value(json_object_get(statistics, "not_kept")),
                     memory_limit_bytes ? 0 : words->count);
    json_decref(statistics);
    for (size_t i = 0; memory_limit_bytes && i < words->count; i++) {
        gs_resize(word, 2 * words->at[i].count);
        gs_mealy_run_word(machine, 0, words->at[i].at, words->at[i].count, word.at);
        gs_mealy_run_word(hypothesis, 0, words->at[i].at, words->at[i].count, word.at + word.count / 2);
        assert_memory_equal(word.at, word.at + word.count / 2, word.count / 2 * sizeof *word.at);
    }
    gs_word_free(&word);
    return hash;
}

static void the_learned_model_matches_every_entry_regardless_of_file_order(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 6; seed++) {
        gs_random random = {seed};
        g_autoptr(gs_mealy) machine = gs_create_random_machine(&random, 150, 4, 2);
        g_autoptr(gs_target) target = gs_simulated_target_open(machine, &(gs_fault){});
        gs_words words = {};
        gs_resize(words, 60);
        for (size_t i = 0; i < words.count; i++)
            gs_generate_random_word(&random, 4, 200, &words.at[i]);
        uint64_t hashes[2];
        for (size_t is_reversed = 0; is_reversed < 2; is_reversed++) {
            gs_directory_remove("corpus");
            require(gs_directory_create("corpus", &(gs_fault){}));
            for (size_t n = 0; n < words.count; n++) {
                size_t i = is_reversed ? words.count - 1 - n : n;
                require(gs_word_save(target->alphabet, GS_ENCODING_FUZZ, words.at[i].at, words.at[i].count,
                                     gs_format_string("corpus/%zu", i), &(gs_fault){}));
            }
            hashes[is_reversed] = learn_from_corpus(machine, &words, 1 << 20);
        }
        assert_int_equal(hashes[0], hashes[1]);
        assert_int_not_equal(learn_from_corpus(machine, &words, 0), 0);
        gs_words_free(&words);
    }
}

static void count_slice(void *context, const gs_chain_stage *stage) {
    *(unsigned *)context += stage->kind != &gs_corpus_oracle;
}

/* The test simulates a learner that spends many steps on each counterexample and never refines the
 * hypothesis. */
static void an_entry_that_refutes_every_hypothesis_does_not_starve_other_oracles(void **state) {
    (void)state;
    enum { STATE_COUNT = 500 };
    g_autoptr(GString) entry = g_string_new(nullptr);
    for (int i = 0; i < STATE_COUNT; i++)
        g_string_append(entry, "up ");
    gs_write_text("corpus/a", entry->str);
    g_autoptr(gs_target) target = open_counter_target(STATE_COUNT);
    g_autoptr(gs_oracle) oracle = create_oracle(target, "corpus,w", "text");
    g_autoptr(gs_mealy) hypothesis = create_silent_machine(target);
    unsigned other_slice_count = 0, late_counterexample_count = 0;
    oracle->on_slice = count_slice;
    oracle->slice_context = &other_slice_count;
    gs_word word = {};
    for (int round = 0; round < 40; round++) {
        assert_int_equal(strlen(find_next_counterexample(oracle, hypothesis)), entry->len - 1);
        late_counterexample_count += other_slice_count > 0;
        gs_resize(word, 20000);
        require(gs_target_query(target, word.at, 10000, word.at + 10000, &(gs_fault){}));
    }
    assert_in_range(late_counterexample_count, 20, 39);
    gs_word_free(&word);
}

static void entries_become_seeds_and_reward_states_with_newly_covered_transitions(void **state) {
    (void)state;
    gs_write_text("corpus/a", "up up");
    gs_write_text("corpus/b", "up up down");
    g_autoptr(gs_target) target = open_counter_target(4);
    g_autoptr(gs_oracle) oracle = create_oracle(target, "corpus", "text");
    g_autoptr(gs_mealy) hypothesis = create_silent_machine(target);
    for (gs_state source_state = 0; source_state < 3; source_state++)
        gs_mealy_set(hypothesis, source_state, 0, gs_mealy_add_state(hypothesis), GS_NONE);
    assert_string_equal(find_next_counterexample(oracle, hypothesis), "finished");
    assert_int_equal(oracle->search.seeds.count, 2);
    const float expected_rewards[] = {0.5F, 0.5F, 1, 0};
    const uint32_t expected_hit_counts[] = {2, 2, 1, 0};
    for (gs_state state_index = 0; state_index < 4; state_index++) {
        assert_float_equal(gs_energy_table_get_statistics(&oracle->search.energies, state_index)->reward,
                           expected_rewards[state_index], 1e-6);
        assert_int_equal(gs_energy_table_get_statistics(&oracle->search.energies, state_index)->hit_count,
                         expected_hit_counts[state_index]);
    }
}

static void adding_a_corpus_fails_without_a_corpus_oracle(void **state) {
    (void)state;
    gs_write_text("corpus/a", "up");
    g_autoptr(gs_target) target = open_counter_target(2);
    gs_fault fault = {};
    g_autoptr(gs_oracle) oracle = gs_oracle_create(target, &(gs_oracle_options){.chain = "w"}, &fault);
    assert_false(gs_oracle_add_corpus(oracle, "corpus", "text", &fault));
    assert_contains(fault.text, "add \"corpus\" to --oracles");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(a_counterexample_is_the_shortest_prefix_that_differs),
        gs_scratch_test(each_word_runs_once_and_refutes_later_hypotheses_without_running),
        gs_scratch_test(an_entry_added_later_is_checked_before_the_next_verdict),
        gs_scratch_test(the_learned_model_matches_every_entry_regardless_of_file_order),
        gs_scratch_test(an_entry_that_refutes_every_hypothesis_does_not_starve_other_oracles),
        gs_scratch_test(entries_become_seeds_and_reward_states_with_newly_covered_transitions),
        gs_scratch_test(adding_a_corpus_fails_without_a_corpus_oracle),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
