#include "learner/learner.h"
#include "oracle/chain.h"
#include "oracle/corpus/alphabet_extension.h"
#include "oracle/corpus/corpus_oracle.h"
#include "tests/support/process.h"

/* A line-based server. SUDO has no output and changes the reply to WHO, VERSION has a unique reply, and so
 * does each MODE x. WHO reflects the name from USER, PUT reflects a length, and an error reflects the
 * line. */
typedef struct line_server {
    gs_backend base;
    char user_name[32];
    bool is_root;
} line_server;

static void handle_line(line_server *self, const char *line, GString *reply) {
    g_autofree char *text = nullptr;
    if (g_str_has_prefix(line, "USER ") && line[5]) {
        g_strlcpy(self->user_name, line + 5, sizeof self->user_name);
        text = g_strdup("331");
    } else if (strcmp(line, "WHO") == 0) {
        text = *self->user_name && !self->is_root ? g_strdup_printf("200 %s", self->user_name)
                                                  : g_strdup(self->is_root ? "201" : "530");
    } else if (g_str_has_prefix(line, "PUT ")) {
        text = g_strdup_printf("stored %zu bytes", strlen(line + 4));
    } else if (strcmp(line, "SUDO") == 0 && *self->user_name) {
        self->is_root = true;
        return;
    } else if (g_str_has_prefix(line, "VERSION")) {
        text = g_strdup("200 v1");
    } else if (g_str_has_prefix(line, "MODE ") && strlen(line) == 6 && (uint8_t)line[5] >= 0x80) {
        text = g_strdup_printf("mode %d", (uint8_t)line[5]);
    } else {
        g_autofree char *ascii_line = g_str_to_ascii(g_utf8_validate(line, -1, nullptr) ? line : "?", "C");
        text = g_strdup_printf("500 '%s' is unknown", ascii_line);
    }
    g_string_append_printf(reply, reply->len ? "+%s" : "%s", text);
}

static void reset_server(gs_backend *backend) {
    *(line_server *)backend = (line_server){.base = *backend};
}

static size_t run_inputs(gs_backend *backend, const gs_symbol *inputs, size_t input_count,
                         const gs_symbol *expected, gs_symbol *outputs) {
    for (size_t i = 0; i < input_count; i++) {
        const gs_message *message = gs_alphabet_get_message(backend->target->alphabet, inputs[i]);
        g_auto(GStrv) lines = g_strsplit((const char *)message->data, "\n", -1);
        g_autoptr(GString) reply = g_string_new(nullptr);
        for (char **line = lines; *line; line++)
            if (**line)
                handle_line((line_server *)backend, *line, reply);
        bool has_crashed = strstr(reply->str, "'CRASH'") != nullptr;
        if (has_crashed)
            g_string_assign(reply, "crash");
        gs_symbol output = gs_target_intern_output(backend->target, reply->str, reply->len) |
                           (has_crashed ? GS_TERMINAL_FLAG : 0);
        if (outputs)
            outputs[i] = output;
        if (gs_should_stop_run(output, expected, i))
            return i + 1;
    }
    return input_count;
}

static void destroy_server(gs_backend *backend) {
    g_free(backend);
}

static gs_target *open_server(void) {
    static const gs_backend_ops ops = {.reset = reset_server, .run = run_inputs, .destroy = destroy_server};
    static const char *const inputs[][2] = {
        {"user", "USER bob\n"}, {"who", "WHO\n"}, {"put", "PUT abc\n"}, {"junk", "HUH\n"}};
    gs_alphabet *alphabet = gs_alphabet_create();
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++)
        require(gs_alphabet_declare_input(alphabet, inputs[i][0], inputs[i][1], strlen(inputs[i][1]),
                                          &(gs_fault){}));
    gs_target *target = gs_target_create(alphabet);
    gs_target_push_backend(target, g_malloc0(sizeof(line_server)), &ops);
    return target;
}

/* Learns the server from entries, one per line, and returns the names of the inputs added to the alphabet. */
static const char *learn_server(const char *entries, uint32_t expected_state_count) {
    g_auto(GStrv) lines = g_strsplit(entries, "\n", -1);
    for (size_t i = 0; lines[i]; i++)
        gs_write_text(gs_format_string("corpus/%03zu", i), lines[i]);
    gs_fault fault = {};
    g_autoptr(gs_target) target = open_server();
    g_autoptr(gs_oracle) oracle = gs_oracle_create(target, &(gs_oracle_options){.chain = "corpus,w"}, &fault);
    g_autoptr(gs_learner) learner = gs_learner_create(target, "ttt", &fault);
    require(oracle && learner && gs_oracle_add_corpus(oracle, "corpus", "text", &fault));
    gs_word word = {};
    for (gs_answer answer = GS_NOTHING_YET; answer != GS_FINISHED; gs_learner_update_hypothesis(learner)) {
        answer = gs_oracle_find(oracle, learner->hypothesis, 1000, &word, &fault);
        require(answer != GS_FAILED);
        for (size_t i = 0; answer == GS_COUNTEREXAMPLE && i < word.count; i++)
            require(word.at[i] < learner->hypothesis->input_count);
        require(answer != GS_COUNTEREXAMPLE || gs_learner_refine(learner, &word, &fault));
    }
    assert_int_equal(learner->hypothesis->state_count, expected_state_count);
    gs_word_free(&word);
    const char *names = "";
    for (gs_symbol input = target->alphabet->declared_count; input < gs_target_inputs(target); input++)
        names = gs_format_string("%s%s%s", names, *names ? " " : "", gs_target_input_name(target, input));
    return names;
}

static void a_message_with_a_new_output_is_minimized_and_added_once(void **state) {
    (void)state;
    assert_string_equal(learn_server("who:VERSION\\x20of\\xffyou\\n\nuser put:VERSIONS\\n who", 2),
                        "who:VERSION");
}

static void a_silent_message_that_reaches_a_new_state_extends_the_alphabet(void **state) {
    (void)state;
    assert_string_equal(learn_server("user put:\\nSUDO\\n\\n who", 3), "put:SUDO");
}

static void a_message_is_also_tested_in_the_default_contexts(void **state) {
    (void)state;
    assert_string_equal(learn_server("user who\nput:SUDO", 3), "put:SUDO");
}

static void a_message_that_crashes_becomes_an_input(void **state) {
    (void)state;
    assert_string_equal(learn_server("user junk:CRASH\\nWHO\\n who", 3), "junk:CRASH");
}

static void reflected_bytes_and_lengths_do_not_extend_the_alphabet(void **state) {
    (void)state;
    assert_string_equal(learn_server("user:USER\\x20alice\\n who user:USER\\x207\\n put who\n"
                                     "put:PUT\\x20\\n put:PUT\\x200123456789\\n put:PUT\\x20x\n"
                                     "who:WHOM\\n user:\\xc3\\xa9t\\xc3\\xa9\\x20x junk:5",
                                     2),
                        "");
}

static void concatenated_known_messages_do_not_extend_the_alphabet(void **state) {
    (void)state;
    assert_string_equal(
        learn_server("user:USER\\x20bob\\nWHO\\n who\nwho:WHO\\nEH\\nUSER\\x20al\\nWHO\\nPUT\\x20", 2), "");
}

static void a_new_message_is_extracted_from_between_known_messages(void **state) {
    (void)state;
    assert_string_equal(learn_server("who:WHO\\nVERSION\\nUSER\\x20bob\\n", 2), "who:VERSION");
}

static void a_new_message_is_extracted_from_between_reflected_messages(void **state) {
    (void)state;
    assert_string_equal(learn_server("who:EH\\nVERSION\\nOH\\n", 2), "who:VERSION");
}

static void alphabet_extension_stops_at_the_input_limit(void **state) {
    (void)state;
    const char *entries = "who";
    for (int i = 0; i < GS_MAX_EXTENSION_INPUT_COUNT + 8; i++)
        entries = gs_format_string("%s\nput:MODE\\x20\\x%02x", entries, 0x80 + i);
    g_auto(GStrv) names = g_strsplit(learn_server(entries, 2), " ", -1);
    assert_int_equal(g_strv_length(names), GS_MAX_EXTENSION_INPUT_COUNT);
}

static void an_alphabet_extension_aborts_the_final_drain(void **state) {
    (void)state;
    gs_write_text("corpus/late", "who:VERSION\\n");
    gs_fault fault = {};
    g_autoptr(gs_target) target = open_server();
    g_autoptr(gs_oracle) oracle = gs_oracle_create(target, &(gs_oracle_options){.chain = "corpus"}, &fault);
    g_autoptr(gs_learner) learner = gs_learner_create(target, "ttt", &fault);
    require(oracle && learner);
    gs_word word = {};
    assert_int_equal(gs_oracle_find(oracle, learner->hypothesis, 1000, &word, &fault), GS_FINISHED);
    require(gs_oracle_add_corpus(oracle, "corpus", "text", &fault));
    assert_false(gs_oracle_drain_stages(oracle, &word));
    assert_int_equal(gs_target_inputs(target), learner->hypothesis->input_count + 1);
    gs_word_free(&word);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(a_message_with_a_new_output_is_minimized_and_added_once),
        gs_scratch_test(a_silent_message_that_reaches_a_new_state_extends_the_alphabet),
        gs_scratch_test(a_message_is_also_tested_in_the_default_contexts),
        gs_scratch_test(a_message_that_crashes_becomes_an_input),
        gs_scratch_test(reflected_bytes_and_lengths_do_not_extend_the_alphabet),
        gs_scratch_test(concatenated_known_messages_do_not_extend_the_alphabet),
        gs_scratch_test(a_new_message_is_extracted_from_between_known_messages),
        gs_scratch_test(a_new_message_is_extracted_from_between_reflected_messages),
        gs_scratch_test(alphabet_extension_stops_at_the_input_limit),
        gs_scratch_test(an_alphabet_extension_aborts_the_final_drain),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
