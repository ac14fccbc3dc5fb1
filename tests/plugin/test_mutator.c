#include "base/file.h"
#include "corpus_tools/encoding.h"
#include "oracle/chain.h"
#include "plugin/bridge.h"
#include "plugin/model_writer.h"
#include "plugin/mutator/mutator.h"
#include "plugin/shared_model/state_statistics.h"
#include "targets/backends/simulated_backend.h"
#include "tests/support/fuzzers.h"
#include "tests/support/machines.h"
#include "tests/support/process.h"

enum { OUTPUT_CAPACITY = 1 << 17, MUTANT_COUNT = 2000, LOCK_DEPTH = 100, LOCK_INPUT_COUNT = 6 };

static uint8_t output_buffer[OUTPUT_CAPACITY];
static const gs_byte_view empty_input;

/* If has_payloads is set, the even-numbered inputs have a payload. The caller destroys the result. */
static gs_alphabet *publish_target(uint32_t input_count, bool has_payloads) {
    gs_fault fault = {};
    gs_alphabet *alphabet = gs_alphabet_create();
    for (uint32_t i = 0; i < input_count; i++)
        require(gs_alphabet_declare_input(alphabet, gs_format_string("i%u", i),
                                          has_payloads && i % 2 == 0 ? "GET a\r\n" : nullptr,
                                          has_payloads && i % 2 == 0 ? 7 : 0, &fault));
    gs_encoded_inputs tokens = {};
    gs_push(tokens, (gs_encoded_input){0, g_string_new("XYZZY")});
    require(gs_directory_create(GS_FUZZER_DIRECTORY, &fault));
    require(gs_shared_model_publish(
        GS_TARGET_MODEL_FILE, &(gs_shared_model_contents){.alphabet = alphabet, .tokens = &tokens}, &fault));
    gs_encoded_inputs_free(&tokens);
    return alphabet;
}

/* high_energy_state has about as much energy as all other states together. */
static void publish_model(const gs_alphabet *alphabet, const gs_mealy *machine, gs_state high_energy_state) {
    g_autofree double *energies = g_new(double, machine->state_count);
    for (gs_state state = 0; state < machine->state_count; state++)
        energies[state] = state == high_energy_state ? machine->state_count : 1;
    gs_publish_learned_model(alphabet, machine, energies);
}

static gs_mutator *create_mutator(uint64_t seed) {
    gs_fault fault = {};
    gs_mutator *mutator = gs_mutator_create(".", ".", nullptr, &fault);
    require(mutator);
    gs_mutator_mix_seed(mutator, seed);
    return mutator;
}

/* In each state one input advances, and the next input ends the run with terminal_output. The last state is
 * the sink. */
static gs_mealy *publish_lock(const char *terminal_output, gs_state high_energy_state) {
    gs_alphabet *alphabet = publish_target(LOCK_INPUT_COUNT, false);
    gs_names *outputs = gs_names_create_outputs();
    gs_mealy *lock = gs_mealy_create(alphabet->names, outputs);
    for (gs_state state = 0; state <= LOCK_DEPTH; state++)
        gs_mealy_add_state(lock);
    for (gs_symbol input = 0; input < LOCK_INPUT_COUNT; input++)
        gs_mealy_set(lock, LOCK_DEPTH, input, LOCK_DEPTH, GS_HALTED);
    for (gs_state state = 0; state < LOCK_DEPTH; state++) {
        gs_symbol key = (gs_symbol)(gs_mix_bits(state) % LOCK_INPUT_COUNT);
        gs_mealy_set(lock, state, key, (state + 1) % LOCK_DEPTH, gs_names_intern(outputs, "click"));
        gs_mealy_set(lock, state, (key + 1) % LOCK_INPUT_COUNT, LOCK_DEPTH,
                     gs_names_intern(outputs, terminal_output));
    }
    publish_model(alphabet, lock, high_energy_state);
    gs_names_unref(outputs);
    gs_alphabet_destroy(alphabet);
    return lock;
}

typedef struct mutant_statistics {
    unsigned terminated_count, reached_count; /* mutants that end the run; that visit goal_state */
    size_t step_count, rejected_count;
} mutant_statistics;

static mutant_statistics run_mutants(const gs_mealy *lock, gs_state goal_state) {
    gs_mutator *mutator = create_mutator(1);
    mutant_statistics statistics = {};
    for (int i = 0; i < MUTANT_COUNT; i++) {
        size_t size =
            gs_mutator_mutate_input(mutator, empty_input, empty_input, output_buffer, OUTPUT_CAPACITY);
        gs_state state = 0;
        bool is_reached = false;
        for (size_t offset = GS_MAGIC_SIZE; offset < size && state != LOCK_DEPTH; offset++) {
            gs_state next_state = gs_mealy_get_edge(lock, state, output_buffer[offset]).to;
            statistics.step_count++;
            statistics.rejected_count += next_state == state;
            state = next_state;
            is_reached |= state == goal_state;
        }
        statistics.terminated_count += state == LOCK_DEPTH;
        statistics.reached_count += is_reached;
    }
    gs_mutator_destroy(mutator);
    return statistics;
}

static void mutants_start_from_access_sequences_by_energy(void **state) {
    (void)state;
    g_autoptr(gs_mealy) deep_goal_lock = publish_lock("error", LOCK_DEPTH - 1);
    unsigned high_energy_count = run_mutants(deep_goal_lock, LOCK_DEPTH - 1).reached_count;
    g_autoptr(gs_mealy) shallow_goal_lock = publish_lock("error", 0);
    unsigned low_energy_count = run_mutants(shallow_goal_lock, LOCK_DEPTH - 1).reached_count;
    assert_true(low_energy_count > 0);
    assert_true(high_energy_count > MUTANT_COUNT / 10);
    assert_true(high_energy_count > 2 * low_energy_count);
}

static void mutants_rarely_contain_terminal_input(void **state) {
    (void)state;
    g_autoptr(gs_mealy) lock = publish_lock("error", 0);
    assert_in_range(run_mutants(lock, 0).terminated_count, 1, MUTANT_COUNT / 10);
}

/* Four in five of the inputs that do not end the run are rejected. */
static void mutants_mostly_avoid_rejected_inputs(void **state) {
    (void)state;
    g_autoptr(gs_mealy) lock = publish_lock("error", 0);
    mutant_statistics statistics = run_mutants(lock, 0);
    assert_in_range(statistics.rejected_count, 1, statistics.step_count * 3 / 5);
}

static void mutants_never_contain_known_hang(void **state) {
    (void)state;
    g_autoptr(gs_mealy) lock = publish_lock("hang", 0);
    assert_int_equal(run_mutants(lock, 0).terminated_count, 0);
}

static void each_mutant_is_charged_to_its_start_state(void **state) {
    (void)state;
    g_autoptr(gs_mealy) lock = publish_lock("hang", 40);
    gs_state_statistics *shared = gs_state_statistics_map(GS_STATE_STATISTICS_FILE, true);
    mutant_statistics statistics = run_mutants(lock, 0);
    uint64_t selection_count = 0, spent_steps = 0;
    for (gs_state i = 0; i < LOCK_DEPTH; i++) {
        selection_count += shared->states[i].selection_count;
        spent_steps += shared->states[i].spent_steps;
    }
    assert_int_equal(selection_count, MUTANT_COUNT);
    assert_int_equal(spent_steps, statistics.step_count);
    assert_true(shared->states[40].selection_count > 20 * shared->states[41].selection_count);
    gs_state_statistics_unmap(shared);
}

/* The model lacks a counter, which one transition raises and another lowers, and a guard in another state
 * that needs its exact value. */
static void loops_pass_a_guard_on_a_counter_that_the_model_lacks(void **state) {
    (void)state;
    enum { STATE_COUNT = 40, INPUT_COUNT = 16, GUARD_STATE = 17, GUARD_INPUT = 9, GUARD_VALUE = 23 };
    gs_alphabet *alphabet = publish_target(INPUT_COUNT, false);
    gs_names *outputs = gs_names_create_outputs();
    g_autoptr(gs_mealy) machine = gs_mealy_create(alphabet->names, outputs);
    for (gs_state i = 0; i < STATE_COUNT; i++)
        gs_mealy_add_state(machine);
    for (gs_state i = 0; i < STATE_COUNT; i++) {
        gs_symbol output = gs_names_intern(outputs, gs_format_string("o%u", i));
        gs_mealy_set(machine, i, 0, (i + 1) % STATE_COUNT, output);
        gs_mealy_set(machine, i, 1, (i * 7 + 3) % STATE_COUNT, output);
    }
    publish_model(alphabet, machine, GUARD_STATE);
    gs_names_unref(outputs);
    gs_alphabet_destroy(alphabet);
    gs_mutator *mutator = create_mutator(1);
    unsigned pass_count = 0;
    for (int i = 0; i < MUTANT_COUNT; i++) {
        size_t size =
            gs_mutator_mutate_input(mutator, empty_input, empty_input, output_buffer, OUTPUT_CAPACITY);
        gs_state position = 0;
        int counter = 0;
        bool has_passed = false;
        for (size_t offset = GS_MAGIC_SIZE; offset < size; offset++) {
            uint8_t input = output_buffer[offset];
            has_passed |= position == GUARD_STATE && input == GUARD_INPUT && counter == GUARD_VALUE;
            counter += (position == 30 && input == 1) - 2 * (position == 5 && input == 0);
            position = gs_mealy_get_edge(machine, position, input).to;
        }
        pass_count += has_passed;
    }
    gs_mutator_destroy(mutator);
    assert_in_range(pass_count, 10, MUTANT_COUNT);
}

static size_t fill_random_bytes(gs_random *random, uint8_t *bytes, size_t capacity) {
    size_t size = gs_random_draw_below(random, capacity);
    for (size_t i = 0; i < size; i++)
        bytes[i] =
            gs_random_draw_one_in(random, 8) ? GS_PAYLOAD_DELIMITED : (uint8_t)gs_random_draw_u64(random);
    return size;
}

/* An allocation of exactly capacity bytes lets ASan detect an overflow. */
static void mutate_random_input(gs_mutator *mutator, gs_random *random, gs_alphabet *alphabet) {
    uint8_t parent[300];
    uint8_t other[300];
    gs_byte_view parent_input = {parent, fill_random_bytes(random, parent, sizeof parent)};
    gs_byte_view other_input = {other, fill_random_bytes(random, other, sizeof other)};
    size_t capacity = GS_MAGIC_SIZE + gs_random_draw_log_uniform(random, 13) - 1;
    g_autofree uint8_t *mutant = g_malloc(capacity);
    size_t size = gs_mutator_mutate_input(mutator, parent_input, other_input, mutant, capacity);
    assert_in_range(size, GS_MAGIC_SIZE, capacity);
    assert_true(gs_has_magic(mutant, size));
    if (!alphabet)
        return;
    /* Only complete records are unchanged by decoding and encoding. */
    g_autoptr(gs_word_reader) reader = gs_word_reader_create(alphabet);
    g_autoptr(GString) reencoded = g_string_new(nullptr);
    gs_word word = {};
    gs_fault fault = {};
    gs_word_reader_decode(reader, GS_ENCODING_FUZZ, mutant, size, &word);
    require(gs_word_encode(alphabet, GS_ENCODING_FUZZ, word.at, word.count, reencoded, &fault));
    assert_int_equal(reencoded->len, size);
    assert_memory_equal(reencoded->str, mutant, size);
    gs_alphabet_clear_transients(alphabet);
    gs_word_free(&word);
}

static void arbitrary_bytes_yield_complete_records_within_capacity(void **state) {
    (void)state;
    gs_random random = {1};
    for (uint64_t iteration = 0; iteration < 24; iteration++) {
        uint32_t input_count = iteration % 4 ? 1 + gs_random_draw_below(&random, 9) : 300;
        gs_alphabet *alphabet = publish_target(input_count, iteration % 3);
        g_autoptr(gs_mealy) machine =
            gs_create_random_machine(&random, 1 + gs_random_draw_below(&random, 30), input_count, 3);
        remove(GS_LEARNED_MODEL_FILE);
        if (iteration % 5)
            publish_model(alphabet, machine, 0);
        gs_mutator *mutator = create_mutator(iteration);
        for (int i = 0; i < 300; i++)
            mutate_random_input(mutator, &random, alphabet);
        gs_mutator_destroy(mutator);
        gs_alphabet_destroy(alphabet);
    }
}

static void corrupt_model_file_does_not_crash_mutator(void **state) {
    (void)state;
    gs_random random = {2};
    gs_alphabet *alphabet = publish_target(4, true);
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&random, 12, 4, 3);
    publish_model(alphabet, machine, 0);
    gs_alphabet_destroy(alphabet);
    gs_fault fault = {};
    size_t size = 0;
    g_autofree char *original = gs_file_read(GS_LEARNED_MODEL_FILE, &size, &fault);
    for (uint64_t iteration = 0; iteration < 100; iteration++) {
        g_autofree char *corrupted = g_memdup2(original, size);
        for (int i = 0; i < 4; i++)
            corrupted[gs_random_draw_below(&random, 700)] = (char)gs_random_draw_u64(&random);
        remove(GS_LEARNED_MODEL_FILE);
        gs_write_bytes(GS_LEARNED_MODEL_FILE, corrupted,
                       iteration % 10 ? size : gs_random_draw_below(&random, size));
        gs_mutator *mutator = create_mutator(iteration);
        for (int i = 0; i < 30; i++)
            mutate_random_input(mutator, &random, nullptr);
        gs_mutator_destroy(mutator);
    }
}

static void in_place_and_out_of_place_mutation_match_for_equal_seeds(void **state) {
    (void)state;
    gs_alphabet_destroy(publish_target(5, true));
    gs_mutator *first = create_mutator(7);
    gs_mutator *second = create_mutator(7);
    static uint8_t in_place_buffer[512];
    size_t size = 0;
    for (int i = 0; i < MUTANT_COUNT; i++) {
        size_t expected_size = gs_mutator_mutate_input(first, (gs_byte_view){in_place_buffer, size},
                                                       empty_input, output_buffer, sizeof in_place_buffer);
        size = gs_mutator_mutate_input(second, (gs_byte_view){in_place_buffer, size}, empty_input,
                                       in_place_buffer, sizeof in_place_buffer);
        assert_int_equal(size, expected_size);
        assert_memory_equal(in_place_buffer, output_buffer, size);
    }
    gs_mutator_destroy(first);
    gs_mutator_destroy(second);
}

static bool has_mutant_containing(gs_byte_view parent, const void *substring, size_t substring_size) {
    gs_mutator *mutator = create_mutator(3);
    bool is_found = false;
    for (int i = 0; i < 20 * MUTANT_COUNT && !is_found; i++)
        is_found =
            memmem(output_buffer,
                   gs_mutator_mutate_input(mutator, parent, empty_input, output_buffer, OUTPUT_CAPACITY),
                   substring, substring_size);
    gs_mutator_destroy(mutator);
    return is_found;
}

static void cycle_is_repeated_hundreds_of_times(void **state) {
    (void)state;
    gs_alphabet_destroy(publish_target(20, false));
    uint8_t pumped[3 * 200];
    for (size_t i = 0; i < sizeof pumped; i++)
        pumped[i] = (uint8_t)(5 + i % 3);
    assert_true(has_mutant_containing((gs_byte_view){pumped, 3}, pumped, sizeof pumped));
}

static void token_replaces_command(void **state) {
    (void)state;
    gs_alphabet_destroy(publish_target(2, true));
    assert_true(has_mutant_containing(empty_input, "\xfeXYZZY\r\n\xfe", 9));
    assert_true(has_mutant_containing(empty_input, "\xfeXYZZY a\r\n\xfe", 11));
}

static void trimming_removes_whole_symbols_and_keeps_required_record(void **state) {
    (void)state;
    gs_alphabet_destroy(publish_target(4, true));
    static const char required_record[] = "\x02\xfePUT\x01\x03\xfe";
    static const char input[] = GS_MAGIC "\x01\x03\x02\xfe"
                                         "DEL\xfe\x01\x02\xfePUT\x01\x03\xfe\x03\x03\x01\x01\x03";
    gs_mutator *mutator = create_mutator(0);
    size_t best_size = sizeof input - 1;
    for (bool has_candidate =
             gs_mutator_start_trim(mutator, (gs_byte_view){(const uint8_t *)input, best_size});
         has_candidate;) {
        size_t size = gs_mutator_get_trim_candidate(mutator, output_buffer, OUTPUT_CAPACITY);
        assert_true(size < best_size);
        bool is_accepted = memmem(output_buffer, size, required_record, sizeof required_record - 1);
        best_size = is_accepted ? size : best_size;
        has_candidate = gs_mutator_advance_trim(mutator, is_accepted);
    }
    assert_int_equal(best_size, GS_MAGIC_SIZE + sizeof required_record - 1);
    gs_mutator_destroy(mutator);
}

/* Returns true if the next mutant equals word and was produced by operator_name. */
static bool is_next_mutant(gs_mutator *mutator, const char *operator_name, const char *word) {
    size_t size = gs_mutator_mutate_input(mutator, empty_input, empty_input, output_buffer, OUTPUT_CAPACITY);
    return strcmp(gs_mutator_get_operator_name(mutator), operator_name) == 0 && size == strlen(word) &&
           memcmp(output_buffer, word, size) == 0;
}

static bool is_among_next_mutants(gs_mutator *mutator, const char *operator_name, const char *word) {
    for (int i = 0; i < 100; i++)
        if (is_next_mutant(mutator, operator_name, word))
            return true;
    return false;
}

static void bridge_publishes_findings_and_interesting_inputs_to_mutator(void **state) {
    (void)state;
    gs_alphabet_destroy(publish_target(4, false));
    gs_random random = {4};
    gs_fault fault = {};
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&random, 5, 4, 2);
    g_autoptr(gs_target) target = gs_simulated_target_open(machine, &fault);
    g_autoptr(gs_oracle) oracle = gs_oracle_create(target, nullptr, &fault);
    require(oracle);
    g_autoptr(gs_bridge) bridge = gs_bridge_create(".");
    gs_engine_listener listener = gs_bridge_get_listener(bridge);
    gs_mutator *mutator = create_mutator(0);

    gs_symbol symbols[] = {3, 1, 2, 1};
    gs_target_record_finding(target,
                             &(gs_step_result){.status = GS_STEP_FINDING, .output = GS_NONE, .location = 1},
                             &(gs_word){symbols, 4, 4});
    gs_words_add(&oracle->search.interesting_inputs, symbols + 1, 2);
    require(listener.notify_progress(listener.context, oracle, machine, nullptr, false, &fault));
    assert_true(oracle->search.collects_interesting_inputs);
    assert_int_equal(oracle->search.interesting_inputs.count, 0);
    assert_true(gs_path_exists(GS_LEARNED_MODEL_FILE));
    gs_wait_until(is_next_mutant(mutator, "finding", GS_MAGIC "\3\1\2\1"));
    assert_true(is_among_next_mutants(mutator, "discovery", GS_MAGIC "\1\2"));

    gs_target_record_finding(target,
                             &(gs_step_result){.status = GS_STEP_FINDING, .output = GS_NONE, .location = 1},
                             &(gs_word){symbols, 2, 2});
    require(listener.notify_progress(listener.context, oracle, machine, nullptr, true, &fault));
    gs_wait_until(is_next_mutant(mutator, "finding", GS_MAGIC "\3\1"));
    assert_false(is_among_next_mutants(mutator, "discovery", GS_MAGIC "\1\2"));
    gs_mutator_destroy(mutator);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(mutants_start_from_access_sequences_by_energy),
        gs_scratch_test(mutants_rarely_contain_terminal_input),
        gs_scratch_test(mutants_mostly_avoid_rejected_inputs),
        gs_scratch_test(mutants_never_contain_known_hang),
        gs_scratch_test(each_mutant_is_charged_to_its_start_state),
        gs_scratch_test(loops_pass_a_guard_on_a_counter_that_the_model_lacks),
        gs_scratch_test(arbitrary_bytes_yield_complete_records_within_capacity),
        gs_scratch_test(corrupt_model_file_does_not_crash_mutator),
        gs_scratch_test(in_place_and_out_of_place_mutation_match_for_equal_seeds),
        gs_scratch_test(cycle_is_repeated_hundreds_of_times),
        gs_scratch_test(token_replaces_command),
        gs_scratch_test(trimming_removes_whole_symbols_and_keeps_required_record),
        gs_scratch_test(bridge_publishes_findings_and_interesting_inputs_to_mutator),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
