#include "targets/diagnostics/nondeterminism_text.h"

#include "base/text.h"
#include "targets/diagnostics/diagnostic_text.h"

#include <inttypes.h>

enum {
    MAX_MESSAGE_OUTPUTS = 5,
    MAX_MESSAGE_INPUTS = 40, /* a longer witness would displace the rest of the message */
    MAX_OUTPUT_LENGTH = 100, /* characters */
    MIN_REPEAT_COUNT = 20,
};

char *gs_diagnostics_format_repeat_command(const gs_target *target, const gs_word *word,
                                           uint32_t sample_count) {
    g_autofree char *repeat_option = g_strdup_printf("--repeat %u", MAX(sample_count, MIN_REPEAT_COUNT));
    return gs_diagnostics_format_command(target, repeat_option, word->at, word->count);
}

/* Appends `word` and the frequencies of its last output. The first follows "gave", and the others
 * `conjunction`. */
static void append_word_outputs(GString *text, const gs_target *target, const gs_word *word,
                                const gs_output_frequency *frequencies, size_t output_count,
                                const char *conjunction) {
    size_t prefix_length = word->count - 1;
    if (prefix_length) {
        g_autofree char *prefix =
            gs_diagnostics_format_word(target, word->at, MIN(prefix_length, MAX_MESSAGE_INPUTS));
        g_string_append_printf(text, "  after   %s%s\n", prefix,
                               prefix_length > MAX_MESSAGE_INPUTS ? " ..." : "");
    }
    g_autofree char *input = gs_diagnostics_format_word(target, word->at + prefix_length, 1);
    for (size_t i = 0; i < MIN(output_count, MAX_MESSAGE_OUTPUTS); i++) {
        g_autofree char *output =
            gs_text_make_printable(gs_target_output_name(target, frequencies[i].output & ~GS_TERMINAL_FLAG));
        if (i == 0)
            g_string_append_printf(text, "  input   %s  gave", input);
        else
            g_string_append_printf(text, "%*s  %-4s", 10 + (int)g_utf8_strlen(input, -1), "", conjunction);
        g_autofree char *truncated_output =
            g_utf8_substring(output, 0, MIN(g_utf8_strlen(output, -1), MAX_OUTPUT_LENGTH));
        uint32_t count = frequencies[i].count;
        g_string_append_printf(text, "  %s  (%u time%s)\n", truncated_output, count, count == 1 ? "" : "s");
    }
    if (output_count > MAX_MESSAGE_OUTPUTS)
        g_string_append_printf(text, "  and %zu other outputs\n", output_count - MAX_MESSAGE_OUTPUTS);
}

char *gs_diagnostics_format_random_witness(const gs_target *target, const gs_witness *witness) {
    const gs_output_histogram *histogram = &witness->histogram;
    GString *text = g_string_new("the target is not deterministic\n");
    append_word_outputs(text, target, &witness->word, histogram->frequencies.at, histogram->frequencies.count,
                        "and");
    g_autofree char *command =
        gs_diagnostics_format_repeat_command(target, &witness->word, histogram->total_count);
    g_string_append_printf(
        text, "  %s\n  See it again:  %s",
        histogram->frequencies.count * 2 > histogram->total_count
            ? "Its outputs never repeat. Likely causes: a counter, a nonce or the time in them. Leave that "
              "out\n"
              "  of gs_output, or reduce each response to its class with --classify REGEX."
            : "Likely causes: a random number generator, a clock, or state that outlives a reset.",
        command);
    return g_string_free(text, FALSE);
}

char *gs_diagnostics_format_repair_limit(const gs_target *target, unsigned repair_count) {
    g_autofree char *command = gs_diagnostics_format_repeat_command(target, &target->inconsistent_word, 0);
    return g_strdup_printf(
        "the target is not deterministic\n"
        "  Its outputs kept changing through %u repairs, although each was voted on.\n"
        "  Likely causes: state that outlives a reset, or another client of the same system.\n"
        "  The last word that changed:  %s",
        repair_count, command);
}

char *gs_diagnostics_format_conflict(const gs_history *history, const gs_conflict *conflict) {
    g_autofree char *command = gs_diagnostics_format_repeat_command(history->target, &conflict->word, 0);
    return g_strdup_printf(
        "The target is not deterministic: a word gave two different outputs, and the run ended "
        "before rare noise could be told from persistent state. The word:  %s",
        command);
}

char *gs_diagnostics_format_change(const gs_history *history) {
    const gs_change *change = history->change;
    GString *text =
        g_string_new("the target is not deterministic: it keeps state, and an output has changed\n");
    append_word_outputs(text, history->target, &change->word,
                        (const gs_output_frequency[]){change->earlier, change->later}, 2, "then");
    g_string_append_printf(
        text,
        "  The change was noticed after %" PRIu64 " resets. Rare noise does not explain it.\n"
        "  Likely causes: state that outlives a reset, such as a connection limit, a file left on disk,\n"
        "  another client of the same system, or a clock.\n",
        change->reset_count);
    if (history->has_restartable_server)
        g_string_append(
            text, "  Persistent state in the server's memory, such as a connection limit, is cleared by a\n"
                  "  restart: --fresh restarts the server for every word.\n");
    g_autofree char *command = gs_diagnostics_format_repeat_command(history->target, &change->word,
                                                                    gs_change_get_repeat_count(change));
    g_string_append_printf(
        text,
        "  Clear that state in the reset (gs_reset, --reset-line, or the command that starts the target),\n"
        "  or leave out the input that creates it. The run is kept: restore the state, and use --resume.\n"
        "  See it again:  %s",
        command);
    return g_string_free(text, FALSE);
}
