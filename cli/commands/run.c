#include "base/text.h"
#include "cli/finding_text.h"
#include "cli/target_options.h"
#include "cli/terminal/format.h"
#include "cli/terminal/progress.h"
#include "corpus_tools/finding_details.h"

#include <inttypes.h>
#include <stdio.h>

static uint64_t repeat_count = 1;

static const gs_option options[] = {
    {"repeat", "N", GS_OPTION_COUNT, &repeat_count,
     .help = "run the word N times; a step whose output varies shows each with its count"},
    {},
};

typedef struct histogram_entry {
    size_t step;
    gs_symbol output;
    uint64_t occurrence_count;
} histogram_entry;

typedef struct output_histogram {
    GS_VECTOR(histogram_entry) entries;
    gs_map entry_indices;      /* by step and output */
    uint64_t repetition_count; /* of the word, in `entries` */
} output_histogram;

static bool report_unknown_input(const gs_target *target, const char *name, gs_fault *fault) {
    enum { MAX_LISTED_INPUTS = 30 };
    g_autoptr(GString) input_names = g_string_new(nullptr);
    for (gs_symbol input = 0; input < MIN(gs_target_inputs(target), MAX_LISTED_INPUTS); input++)
        g_string_append_printf(input_names, " %s", gs_target_input_name(target, input));
    return gs_fault_set(fault, "the target has no input \"%s\"\n  Its inputs are:%s%s", name,
                        input_names->str, gs_target_inputs(target) > MAX_LISTED_INPUTS ? " ..." : "");
}

static void add_repetition(output_histogram *histogram, const gs_symbol *outputs, size_t step_count) {
    histogram->repetition_count++;
    for (size_t step = 0; step < step_count; step++) {
        uint64_t key = gs_pack_pair((uint32_t)step, outputs[step]);
        if (gs_map_get(&histogram->entry_indices, key) == GS_ABSENT) {
            gs_map_put(&histogram->entry_indices, key, (uint32_t)histogram->entries.count);
            gs_push(histogram->entries, (histogram_entry){step, outputs[step], 0});
        }
        histogram->entries.at[gs_map_get(&histogram->entry_indices, key)].occurrence_count++;
    }
}

/* Returns the number of valid outputs. The first repetition runs step by step, so that one that is
 * interrupted still has its outputs so far. */
static size_t run_word(gs_target *target, const gs_word *word, bool is_first, gs_symbol *outputs) {
    gs_target_reset(target);
    size_t chunk_size = is_first ? 1 : word->count, step_count = 0;
    for (; step_count < word->count; step_count += chunk_size) {
        if (repeat_count == 1)
            gs_progress_set_count(step_count, word->count);
        gs_target_run_inputs(target, word->at + step_count, chunk_size, outputs + step_count);
        if (gs_target_is_stopped(target))
            break;
    }
    return step_count;
}

static void count_outputs(gs_target *target, const gs_word *word, output_histogram *histogram,
                          gs_fault *fault) {
    gs_progress_start(repeat_count == 1 ? "running inputs" : "repeating the word");
    g_autofree gs_symbol *outputs = g_new(gs_symbol, word->count + 1);
    for (uint64_t repetition = 0; repetition < repeat_count && !gs_target_is_stopped(target); repetition++) {
        gs_progress_set_count(repetition, repeat_count);
        size_t step_count = run_word(target, word, repetition == 0, outputs);
        if (repetition == 0 || !gs_target_is_stopped(target))
            add_repetition(histogram, outputs, step_count);
    }
    /* A back end sees a failure after the last step when it resets. */
    if (gs_target_check_running(target, fault) && !gs_target_is_halted(target))
        gs_target_reset(target);
}

static int compare_histogram_entries(const void *left, const void *right) {
    const histogram_entry *a = left, *b = right;
    return a->step != b->step
               ? (a->step > b->step) - (a->step < b->step)
               : (a->occurrence_count < b->occurrence_count) - (a->occurrence_count > b->occurrence_count);
}

static void print_histogram(const gs_target *target, output_histogram *histogram) {
    if (histogram->entries.count)
        qsort(histogram->entries.at, histogram->entries.count, sizeof *histogram->entries.at,
              compare_histogram_entries);
    for (size_t i = 0; i < histogram->entries.count; i++) {
        g_autofree char *text =
            gs_text_make_printable(gs_target_output_name(target, histogram->entries.at[i].output));
        fputs(text, stdout);
        if (histogram->entries.at[i].occurrence_count < histogram->repetition_count)
            printf(" (%" PRIu64 " times)", histogram->entries.at[i].occurrence_count);
        fputs(i + 1 < histogram->entries.count &&
                      histogram->entries.at[i + 1].step == histogram->entries.at[i].step
                  ? "  |  "
                  : "\n",
              stdout);
    }
}

/* Prints to stderr, since stdout has one output a line. A finding is left out if its output says it all. */
static void print_findings(const gs_target *target, const gs_target_spec *spec,
                           const output_histogram *histogram) {
    g_autoptr(gs_symbolizer) symbolizer = gs_cli_create_symbolizer(spec);
    fflush(stdout);
    for (size_t i = 0; i < target->findings.count; i++) {
        const gs_finding *finding = &target->findings.at[i];
        json_auto_t *details = gs_finding_serialize_details(finding, target, symbolizer);
        bool is_output = gs_map_get(&histogram->entry_indices, gs_pack_pair((uint32_t)finding->word.count - 1,
                                                                            finding->label)) != GS_ABSENT;
        if (is_output && !finding->report && !json_object_get(details, "source_location"))
            continue;
        g_autofree char *label = gs_format_string_field(details, "label");
        g_autofree char *length_text = gs_format_count_with_noun((double)finding->word.count, "input");
        fprintf(stderr, "greystate: finding %s, after %s\n", label, length_text);
        gs_print_finding_details(stderr, details);
    }
}

static int execute_run_command(const gs_arguments *arguments, gs_fault *fault) {
    gs_arguments inputs = *arguments;
    gs_target_spec spec;
    gs_progress_start("opening the target");
    if (!gs_cli_parse_target(&inputs, &spec, fault))
        return GS_EXIT_ERROR;
    spec.is_isolated = spec.use_sanitizer_build = true;
    g_autoptr(gs_target) target = gs_cli_open_interruptible_target(&spec, fault);
    if (!target)
        return GS_EXIT_ERROR;
    gs_word word = {};
    for (int i = 0; i < inputs.count && !gs_fault_is_set(fault); i++) {
        gs_push(word, gs_alphabet_parse_input(target->alphabet, inputs.at[i]));
        if (gs_last(word) == GS_ABSENT)
            report_unknown_input(target, inputs.at[i], fault);
    }
    output_histogram histogram = {};
    if (!gs_fault_is_set(fault))
        count_outputs(target, &word, &histogram, fault);
    gs_progress_stop();
    print_histogram(target, &histogram);
    print_findings(target, &spec, &histogram);
    if (histogram.repetition_count > 0 && histogram.repetition_count < repeat_count)
        fprintf(stderr, "greystate: stopped after %" PRIu64 " of %" PRIu64 " repetitions\n",
                histogram.repetition_count, repeat_count);
    gs_release(histogram.entries);
    gs_map_free(&histogram.entry_indices);
    gs_word_free(&word);
    return gs_fault_is_set(fault) ? GS_EXIT_ERROR : GS_EXIT_SUCCESS;
}

static const gs_command command = {
    .name = "run",
    .usage = "TARGET [--repeat N] INPUT...",
    .summary = "Run one word, and print one output a line",
    .examples = "greystate run server.c user pass list\n"
                "greystate run tls.c --repeat 3000 hello key_exchange finished",
    .option_groups = {options, gs_target_options},
    .run = execute_run_command,
};
GS_REGISTER_COMMAND(command);
