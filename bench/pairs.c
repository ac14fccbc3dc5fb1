/* Compares pairs of a learner and an oracle chain on a directory of models. docs/black-box.md describes the
 * columns. */
#include "base/file.h"
#include "base/text.h"
#include "learner/learner.h"
#include "model/compare.h"
#include "model/formats/formats.h"
#include "oracle/chain.h"
#include "targets/backends/simulated_backend.h"
#include "targets/wrappers/cache.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SLICE_STEPS = 1 << 16 };

static char **pairs;
static char *csv_path, *baseline_path, *analysis_name;
static int seed_count = 5, first_seed = 1;
static gint64 max_cost = 100000000;
static gboolean run_until_satisfied;

static const GOptionEntry options[] = {
    {"pair", 0, 0, G_OPTION_ARG_STRING_ARRAY, &pairs, "repeatable; an empty side is the default",
     "LEARNER:ORACLE,..."},
    {"seeds", 0, 0, G_OPTION_ARG_INT, &seed_count, "runs of each pair on each model (5)", "N"},
    {"first-seed", 0, 0, G_OPTION_ARG_INT, &first_seed, "the seed of the first run (1)", "N"},
    {"analysis", 0, 0, G_OPTION_ARG_STRING, &analysis_name, "binary, linear or exponential", "NAME"},
    {"own-stop", 0, 0, G_OPTION_ARG_NONE, &run_until_satisfied,
     "go on until the oracles are satisfied, though the model is right", nullptr},
    {"most-cost", 0, 0, G_OPTION_ARG_INT64, &max_cost, "give a run up after this many resets and steps", "N"},
    {"baseline", 0, 0, G_OPTION_ARG_FILENAME, &baseline_path,
     "costs to compare with: tab-separated, with the file's name first and its cost fourth", "FILE"},
    {"csv", 0, 0, G_OPTION_ARG_FILENAME, &csv_path, "write a row for each run", "FILE"},
    {},
};

typedef struct run_result {
    bool is_exact;
    uint32_t state_count, round_count;
    uint64_t reset_count, step_count, testing_steps;
    double apfd, seconds;
} run_result;

/* Results of one pair on one model, over all seeds. */
typedef struct model_summary {
    int exact_count;
    double median_cost, max_cost, testing_steps, apfd, seconds;
} model_summary;

static double get_target_cost(const gs_target *target) {
    return (double)(target->reset_count + target->step_count);
}

static void learn_model(gs_learner *learner, gs_oracle *oracle, const gs_mealy *reference_model,
                        run_result *result, gs_fault *fault) {
    gs_target *target = learner->target;
    const gs_mealy *hypothesis = learner->hypothesis;
    gs_word counterexample = {};
    double discovery_cost_sum = 0; /* sum over states of the cost at their discovery */
    gs_learner_update_hypothesis(learner);
    for (gs_answer answer = GS_COUNTEREXAMPLE;
         answer != GS_FINISHED && !gs_fault_is_set(fault) && get_target_cost(target) < (double)max_cost;) {
        if (answer == GS_COUNTEREXAMPLE) {
            discovery_cost_sum += get_target_cost(target) * (hypothesis->state_count - result->state_count);
            result->state_count = hypothesis->state_count;
            result->round_count++;
            result->is_exact = gs_mealy_is_equivalent(hypothesis, reference_model, nullptr);
            if (result->is_exact && !run_until_satisfied)
                break;
        }
        uint64_t start_step_count = target->step_count;
        answer = gs_oracle_find(oracle, hypothesis, SLICE_STEPS, &counterexample, fault);
        result->testing_steps += target->step_count - start_step_count;
        if (answer == GS_COUNTEREXAMPLE)
            gs_learner_refine(learner, &counterexample, fault);
    }
    result->reset_count = target->reset_count;
    result->step_count = target->step_count;
    result->apfd = 1 - discovery_cost_sum / (get_target_cost(target) * result->state_count) +
                   1 / (2 * get_target_cost(target));
    gs_word_free(&counterexample);
}

static bool run_pair(const gs_mealy *model, const char *pair, int seed, run_result *result, gs_fault *fault) {
    gint64 start_time_us = g_get_monotonic_time();
    g_autofree char *name = g_strndup(pair, strcspn(pair, ":"));
    const char *chain = pair + strlen(name) + (strchr(pair, ':') != nullptr);
    g_autoptr(gs_target) target = gs_simulated_target_open(model, fault);
    gs_analysis_strategy analysis = GS_BINARY_SEARCH;
    if (!target || !gs_analysis_parse_strategy(analysis_name, &analysis, fault))
        return false;
    gs_target_push_cache(target);
    const gs_algorithm *algorithm = gs_algorithm_find(*name ? name : nullptr, target, fault);
    g_autoptr(gs_oracle) oracle = gs_oracle_create(
        target, &(gs_oracle_options){.chain = *chain ? chain : nullptr, .seed = (uint64_t)seed}, fault);
    if (!algorithm || !oracle)
        return false;
    g_autoptr(gs_learner) learner = gs_learner_create_unstarted(target, algorithm, analysis);
    learn_model(learner, oracle, model, result, fault);
    result->seconds = (double)(g_get_monotonic_time() - start_time_us) / G_USEC_PER_SEC;
    return !gs_fault_is_set(fault);
}

static int compare_doubles(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static void append_field(GString *csv, const char *text) {
    g_autoptr(GString) field = g_string_new(text);
    g_string_replace(field, "\"", "\"\"", 0);
    g_string_append_printf(csv, "\"%s%s\",", strspn(text, "=+-@") ? "'" : "", field->str);
}

static bool measure_pair(const gs_mealy *model, const char *name, const char *pair, model_summary *summary,
                         GString *csv, gs_fault *fault) {
    g_autofree double *costs = g_new(double, (size_t)seed_count);
    for (int i = 0; i < seed_count; i++) {
        run_result result = {};
        if (!run_pair(model, pair, first_seed + i, &result, fault))
            return false;
        costs[i] = (double)(result.reset_count + result.step_count);
        summary->exact_count += result.is_exact;
        summary->testing_steps += (double)result.testing_steps / seed_count;
        summary->apfd += result.apfd / seed_count;
        summary->seconds += result.seconds / seed_count;
        append_field(csv, name);
        append_field(csv, pair);
        g_string_append_printf(csv, "%d,%d,%u,%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%.4f,%.4f\n",
                               first_seed + i, result.is_exact, result.state_count, result.round_count,
                               result.reset_count, result.step_count, result.testing_steps, result.apfd,
                               result.seconds);
    }
    qsort(costs, (size_t)seed_count, sizeof *costs, compare_doubles);
    summary->median_cost = (costs[(seed_count - 1) / 2] + costs[seed_count / 2]) / 2;
    summary->max_cost = costs[seed_count - 1];
    return true;
}

/* Returns 0 if baseline has no row for name. */
static double find_baseline_cost(const char *baseline, const char *name) {
    g_auto(GStrv) lines =
        g_strsplit(g_str_has_prefix(baseline, "\xef\xbb\xbf") ? baseline + 3 : baseline, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "\t", -1);
        if (g_strv_length(fields) >= 4 && strcmp(g_strstrip(fields[0]), name) == 0)
            return g_ascii_strtod(fields[3], nullptr);
    }
    return 0;
}

/* Results of one pair, summed over all models. */
typedef struct pair_score {
    int exact_count, baseline_count;
    double testing_step_sum, normalized_testing_step_sum, apfd_sum, log_cost_sum, log_ratio_sum;
} pair_score;

static bool benchmark_model(const char *path, const char *baseline, pair_score *scores, GString *csv,
                            gs_fault *fault) {
    g_autoptr(gs_mealy) model = gs_mealy_load(path, fault);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *printable_name = gs_text_make_printable(name);
    g_autofree model_summary *summaries = g_new0(model_summary, g_strv_length(pairs));
    double baseline_cost = find_baseline_cost(baseline, name);
    double max_testing_steps = 0;
    for (size_t i = 0; pairs[i]; i++) {
        model_summary *summary = &summaries[i];
        if (!model || !measure_pair(model, name, pairs[i], summary, csv, fault))
            return false;
        max_testing_steps = MAX(max_testing_steps, summary->testing_steps);
        printf("%-40s %-24s %3d/%-3d %10.0f %10.0f %10.0f %6.3f %8.3f", printable_name, pairs[i],
               summary->exact_count, seed_count, summary->median_cost, summary->max_cost,
               summary->testing_steps, summary->apfd, summary->seconds);
        if (baseline_cost > 0)
            printf(" %6.2f", summary->median_cost / baseline_cost);
        putchar('\n');
    }
    for (size_t i = 0; pairs[i]; i++) {
        scores[i].exact_count += summaries[i].exact_count;
        scores[i].testing_step_sum += summaries[i].testing_steps;
        scores[i].normalized_testing_step_sum +=
            max_testing_steps > 0 ? summaries[i].testing_steps / max_testing_steps : 0;
        scores[i].apfd_sum += summaries[i].apfd;
        scores[i].log_cost_sum += log(summaries[i].median_cost);
        scores[i].baseline_count += baseline_cost > 0;
        scores[i].log_ratio_sum += baseline_cost > 0 ? log(summaries[i].median_cost / baseline_cost) : 0;
    }
    return true;
}

static int compare_paths(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static GPtrArray *list_models(char **arguments) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (; *arguments; arguments++) {
        g_autoptr(GDir) directory = g_dir_open(*arguments, 0, nullptr);
        if (!directory)
            g_ptr_array_add(paths, g_strdup(*arguments));
        for (const char *name = nullptr; directory && (name = g_dir_read_name(directory));)
            if (g_str_has_suffix(name, ".dot"))
                g_ptr_array_add(paths, g_build_filename(*arguments, name, nullptr));
    }
    g_ptr_array_sort(paths, compare_paths);
    return paths;
}

static bool run_benchmark(char **arguments, gs_fault *fault) {
    g_autoptr(GPtrArray) paths = list_models(arguments);
    if (paths->len == 0 || seed_count < 1)
        return gs_fault_set(fault, "name a model or a directory with .dot files, and at least one seed");
    g_autofree char *baseline = baseline_path ? gs_file_read(baseline_path, nullptr, fault) : g_strdup("");
    if (!baseline)
        return false;
    g_autoptr(GString) csv =
        g_string_new("model,pair,seed,exact,states,rounds,resets,steps,testing_steps,apfd,seconds\n");
    g_autofree pair_score *scores = g_new0(pair_score, g_strv_length(pairs));
    printf("%-40s %-24s %7s %10s %10s %10s %6s %8s%s\n", "model", "pair", "exact", "cost", "worst", "testing",
           "APFD", "seconds", baseline_path ? "  ratio" : "");
    for (guint i = 0; i < paths->len; i++)
        if (!benchmark_model(paths->pdata[i], baseline, scores, csv, fault))
            return false;
    printf("\n%-24s %9s %10s %12s %7s %6s%s\n", "pair", "exact", "cost", "s1", "s2", "APFD",
           baseline_path ? "  ratio" : "");
    for (size_t i = 0; pairs[i]; i++) {
        const pair_score *score = &scores[i];
        printf("%-24s %4d/%-4u %10.0f %12.0f %7.2f %6.3f", pairs[i], score->exact_count,
               paths->len * (guint)seed_count, exp(score->log_cost_sum / paths->len), score->testing_step_sum,
               score->normalized_testing_step_sum, score->apfd_sum / paths->len);
        if (score->baseline_count)
            printf(" %6.3f", exp(score->log_ratio_sum / score->baseline_count));
        putchar('\n');
    }
    return !csv_path || gs_file_write(csv_path, csv->str, csv->len, fault);
}

int main(int argc, char **argv) {
    g_autoptr(GOptionContext) context = g_option_context_new("MODEL|DIRECTORY...");
    g_option_context_add_main_entries(context, options, nullptr);
    g_autoptr(GError) error = nullptr;
    gs_fault fault = {};
    if (!g_option_context_parse(context, &argc, &argv, &error))
        gs_fault_set(&fault, "%s", error->message);
    if (!pairs)
        pairs = g_strsplit(":", " ", -1);
    if (!gs_fault_is_set(&fault) && run_benchmark(argv + 1, &fault))
        return 0;
    fprintf(stderr, "bench-pairs: %s\n", fault.text);
    return 2;
}
