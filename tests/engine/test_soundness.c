/* A property test of the greystate command: on generated programs with known machines, under random options
 * and stopped at random moments, no verdict is false and no executed crash or error is missing.
 *
 * Each run has a seed, which selects its program and its options. Environment variables:
 *   GS_SOUNDNESS_SEED     the first seed
 *   GS_SOUNDNESS_RUNS     the number of runs
 *   GS_SOUNDNESS_STRICT   if set, a run gets no slack on its time limit; for an idle machine
 *   GS_SOUNDNESS_PROGRAM  the absolute path of another greystate
 *   GS_SOUNDNESS_VERBOSE  if set, each command is printed with its outcome
 * With GS_KEEP_SCRATCH, the program and the run directories are kept. */
#include "base/libc/random.h"
#include "tests/support/generated_program.h"
#include "tests/support/harnesses.h"

#include <inttypes.h>
#include <signal.h>

enum { RUNS_PER_PROGRAM = 10, DEFAULT_FIRST_SEED = 30, DEFAULT_RUN_COUNT = 40 };
/* `test` sees a crash, then restarts with a process per word and ends before it sees that crash again. */
enum { RESTARTED_TEST_SEED = 676 };

static constexpr double STEP_TIMEOUT_S = 0.06;    /* CPU time, for a step that does not block */
static constexpr double MAX_STOP_DELAY_S = 0.9;   /* the latest random --time or signal */
static constexpr double MAX_RUN_DURATION_S = 1.2; /* a run that has no limit gets SIGINT after this */
static constexpr double LOAD_SLACK_S = 20;

typedef enum stop_method { STOP_BY_ITSELF, STOP_BY_TIME, STOP_BY_SIGINT, STOP_BY_SIGKILL } stop_method;

typedef struct seed_range {
    uint64_t first, end;
} seed_range;

typedef struct test_run {
    uint64_t seed;
    gs_random random;
    const gs_program *program;
    GPtrArray *arguments; /* of greystate, except for --time */
    bool has_fuzzer;
    /* Of the last command. */
    gs_process *process;
    const char *record_path, *stop_description;
    bool was_signalled;
    bool has_failed;
} test_run;

[[gnu::format(printf, 2, 3)]] static void report_violation(test_run *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_error("seed %" PRIu64 ": %s\n  command: %s (%s)\n  repeat:  GS_SOUNDNESS_SEED=%" PRIu64
                " GS_SOUNDNESS_RUNS=1 GS_KEEP_SCRATCH=1 test_soundness\n",
                run->seed, message, run->process->command, run->stop_description, run->seed);
    run->has_failed = true;
}

static const char *get_greystate_path(void) {
    const char *path = g_getenv("GS_SOUNDNESS_PROGRAM");
    return path ? path : GS_PROGRAM;
}

static bool has_string(const json_t *object, const char *key, const char *expected) {
    return g_str_equal(gs_json_get_string(object, key), expected);
}

/* Such a program is not deterministic until every word gets a new process. */
static bool has_incomplete_reset(const gs_program *program) {
    return program->counter_storage == GS_COUNTER_NOT_RESET;
}

/* Commands */

static void add_option(test_run *run, const char *name, const char *value) {
    g_ptr_array_add(run->arguments, (char *)name);
    if (value)
        g_ptr_array_add(run->arguments, (char *)value);
}

/* `choices` is separated by spaces. */
static const char *draw_choice(test_run *run, const char *choices) {
    g_auto(GStrv) list = g_strsplit(choices, " ", 0);
    return g_intern_string(list[gs_random_draw_below(&run->random, g_strv_length(list))]);
}

/* Returns true if it adds --black-box. */
static bool add_common_options(test_run *run) {
    add_option(run, "--timeout", gs_format_string("%g", STEP_TIMEOUT_S));
    add_option(run, "--seed", gs_format_string("%" PRIu64, run->seed));
    if (gs_random_draw_one_in(&run->random, 4))
        add_option(run, "--horizon", "2");
    if (gs_random_draw_one_in(&run->random, 2))
        add_option(run, "--oracles",
                   draw_choice(run, "w wp hsi hads random-word random-walk,hads pump,wp guided,hsi"));
    bool is_black_box = gs_random_draw_one_in(&run->random, 4);
    if (is_black_box)
        add_option(run, "--black-box", nullptr);
    return is_black_box;
}

static void start_command(test_run *run, double time_limit_s) {
    run->record_path = gs_format_string("sites-%" PRIu64 "%s", run->seed, run->process ? "-resumed" : "");
    gs_write_bytes(run->record_path, (uint8_t[GS_MAX_SITES]){}, GS_MAX_SITES);
    g_autofree char *absolute_path = g_canonicalize_filename(run->record_path, nullptr);
    setenv(GS_SITE_RECORD_VARIABLE, absolute_path, 1);
    g_autoptr(GPtrArray) command = g_ptr_array_new_null_terminated(0, nullptr, TRUE);
    g_ptr_array_add(command, "env");
    g_ptr_array_add(command, "LD_PRELOAD=" GS_SITE_RECORDER_PATH);
    g_ptr_array_add(command, (char *)get_greystate_path());
    g_ptr_array_extend(command, run->arguments, nullptr, nullptr);
    if (time_limit_s > 0)
        g_ptr_array_add(command, (char *)gs_format_string("--time=%.3f", time_limit_s));
    run->process = gs_start_process_argv((const char *const *)command->pdata);
}

/* Runs the command until it ends, and checks that it obeys its limit. */
static void execute_command(test_run *run, stop_method method) {
    bool is_resumed = run->process != nullptr;
    /* Early moments are more likely, since the phases are shorter then. A fuzzer starts after 0.2 s. */
    double fraction = gs_random_draw_fraction(&run->random);
    double delay_s = 0.005 + MAX_STOP_DELAY_S * fraction * (run->has_fuzzer ? 1 : fraction);
    double signal_time_s = method >= STOP_BY_SIGINT ? delay_s : MAX_RUN_DURATION_S;
    start_command(run, method == STOP_BY_TIME ? delay_s : 0);
    g_autoptr(GTimer) timer = g_timer_new();
    gs_wait_until(!gs_is_process_running(run->process) || g_timer_elapsed(timer, nullptr) >= signal_time_s);
    run->was_signalled = gs_is_process_running(run->process);
    run->stop_description = "no signal";
    double limit_s = g_timer_elapsed(timer, nullptr);
    if (run->was_signalled) {
        kill(run->process->pid, method == STOP_BY_SIGKILL ? SIGKILL : SIGINT);
        run->stop_description =
            gs_format_string("%s at %.3f s", method == STOP_BY_SIGKILL ? "SIGKILL" : "SIGINT", limit_s);
    }
    gs_wait_for_exit(run->process);
    if (method == STOP_BY_TIME && !is_resumed) /* the replay of a journal does not count against --time */
        limit_s = delay_s;
    double overrun_s = g_timer_elapsed(timer, nullptr) - limit_s;
    if (overrun_s > STEP_TIMEOUT_S + 1 + (g_getenv("GS_SOUNDNESS_STRICT") ? 0 : LOAD_SLACK_S))
        report_violation(run, "ignored limit: the run ended %.2f s after its limit", overrun_s);
}

/* Checks */

static void check_exit_status(test_run *run, const json_t *report, int expected_status) {
    int status = run->process->status;
    /* A signal may precede the handler, or anything that there is to report. */
    bool is_stopped_early = !report && run->was_signalled;
    bool is_diagnosed =
        status == 2 && has_incomplete_reset(run->program) && strstr(run->process->err, "reset");
    if (status != expected_status && !is_stopped_early && !is_diagnosed)
        report_violation(run, "wrong status: %d, expected %d\n%s", status, expected_status,
                         run->process->err);
    if (g_getenv("GS_SOUNDNESS_VERBOSE"))
        print_message("%s, stopped by %s, %zu findings: %s (%s)\n", gs_json_get_string(report, "verdict"),
                      gs_json_get_string(report, "stopped_by"),
                      json_array_size(json_object_get(report, "findings")), run->process->command,
                      run->stop_description);
}

/* Runs the JSON array `inputs` on the true machine, and returns the last output. */
static const char *run_word(const gs_program *program, const json_t *inputs, gs_program_state *state) {
    const char *output = "(no step)";
    for (size_t i = 0; i < json_array_size(inputs); i++)
        output = gs_program_run_step(program, state, json_string_value(json_array_get(inputs, i)));
    return output;
}

/* Sites that share a label differ in their line. The report of a run in progress may not have that yet. */
static bool is_finding_at_site(const gs_program *program, const json_t *finding, unsigned site) {
    if (!has_string(finding, "label", gs_program_get_site_label(program, site)))
        return false;
    if (program->site_kinds[site] == GS_SITE_ERROR || program->site_kinds[site] > GS_SITE_EXIT)
        return true;
    const char *location = json_string_value(json_object_get(finding, "place"));
    if (location)
        return strstr(location, gs_format_string(":%u", GS_SITE_LINE_BASE + site)) != nullptr;
    gs_program_state state = {};
    run_word(program, json_object_get(finding, "inputs"), &state);
    return state.site == site || (has_incomplete_reset(program) && site == program->counter_site);
}

static bool is_site_reported(const gs_program *program, const json_t *report, unsigned site) {
    const json_t *findings = json_object_get(report, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (is_finding_at_site(program, json_array_get(findings, i), site))
            return true;
    return false;
}

static void check_findings_are_real(test_run *run, const json_t *report) {
    const json_t *findings = json_object_get(report, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        gs_program_state state = {};
        const char *output = run_word(run->program, json_object_get(finding, "inputs"), &state);
        bool may_depend_on_earlier_words =
            has_incomplete_reset(run->program) && !json_is_true(json_object_get(finding, "confirmed")) &&
            is_finding_at_site(run->program, finding, run->program->counter_site);
        if (!may_depend_on_earlier_words &&
            !(has_string(finding, "label", output) && is_finding_at_site(run->program, finding, state.site)))
            report_violation(run, "false finding: %s at %s, but the word \"%s\" gives %s at site %u",
                             gs_json_get_string(finding, "label"), gs_json_get_string(finding, "place"),
                             gs_join_finding_inputs(finding), output, state.site);
    }
}

/* earlier_report is that of the killed run, or NULL. */
static void check_findings_are_complete(test_run *run, const json_t *report, const json_t *earlier_report) {
    const char *is_executed = gs_read_text(run->record_path);
    for (unsigned site = 1; site < run->program->site_count; site++) {
        bool was_reported = is_site_reported(run->program, earlier_report, site);
        if ((is_executed[site] || was_reported) && !is_site_reported(run->program, report, site))
            report_violation(run, "lost finding: %s at site %u was %s",
                             gs_program_get_site_label(run->program, site), site,
                             was_reported ? "in the report before SIGKILL" : "executed");
    }
}

static void check_verdict(test_run *run, const json_t *report, const gs_reference_machine *model) {
    bool is_exhaustive = has_string(report, "verdict", "exhaustive");
    if (!is_exhaustive && !has_string(report, "verdict", "tested"))
        return;
    g_autofree gs_reference_machine *truth = gs_program_build_machine(run->program, model);
    json_int_t bound = gs_json_get_integer(report, "states") + gs_json_get_integer(report, "extra_states");
    unsigned true_state_count = gs_reference_count_minimal_states(truth);
    if (!gs_reference_is_equivalent(model, truth) && (is_exhaustive || true_state_count <= bound))
        report_violation(run, "false verdict: %s up to %lld states, for a wrong model of %u true states",
                         gs_json_get_string(report, "verdict"), bound, true_state_count);
}

static void check_unreachable_labels(test_run *run, const json_t *report, const gs_reference_machine *model) {
    const json_t *labels = json_object_get(report, "unreachable");
    for (size_t i = 0; i < json_array_size(labels); i++) {
        const char *label = g_intern_string(json_string_value(json_array_get(labels, i)));
        if (gs_program_can_output(run->program, nullptr, label))
            report_violation(run, "false claim: %s is in unreachable", label);
    }
    g_autofree gs_reference_machine *truth = gs_program_build_machine(run->program, model);
    labels = json_object_get(report, "unreachable_by_alphabet");
    for (size_t i = 0; i < json_array_size(labels); i++) {
        const char *label = g_intern_string(json_string_value(json_array_get(labels, i)));
        for (unsigned input = 0; input < truth->input_count; input++)
            if (gs_reference_has_output(truth, input, label))
                report_violation(run, "false claim: %s is in unreachable_by_alphabet", label);
    }
}

/* Can `output` follow from a counter that an earlier word has left at its limit? */
static bool is_stale_counter_output(const gs_program *program, const char *input_name, const char *output) {
    gs_program_state state = {.state = program->counter_state, .counter = program->counter_limit};
    return has_incomplete_reset(program) && gs_program_run_step(program, &state, input_name) == output;
}

static void check_model_outputs(test_run *run, const gs_reference_machine *model) {
    for (unsigned state = 0; state < model->state_count; state++) {
        for (unsigned input = 0; input < model->input_count; input++) {
            const char *output = model->edges[state][input].output;
            if (!gs_program_can_output(run->program, model->input_names[input], output) &&
                !is_stale_counter_output(run->program, model->input_names[input], output)) {
                report_violation(run, "false output: input %s never gives %s", model->input_names[input],
                                 output);
                return;
            }
        }
    }
}

/* learn */

static json_t *read_report(const char *run_directory) {
    const char *path = gs_format_string("%s/report.json", run_directory);
    return gs_path_exists(path) ? gs_read_json(path) : nullptr;
}

static void check_learned_model(test_run *run, const char *run_directory, const json_t *report) {
    const char *path = gs_format_string("%s/model.dot", run_directory);
    if (!gs_path_exists(path) && (!report || has_string(report, "verdict", "incomplete")))
        return;
    g_autofree gs_reference_machine *model =
        gs_path_exists(path) ? gs_reference_parse_dot(gs_read_text(path)) : nullptr;
    if (!model) {
        report_violation(run, "invalid model: %s is missing, partial or too large", path);
        return;
    }
    check_model_outputs(run, model);
    check_verdict(run, report, model);
    check_unreachable_labels(run, report, model);
}

static void check_reset_mode(test_run *run, const json_t *report) {
    const json_t *reset = json_object_get(report, "reset");
    /* Otherwise the site recorder has disabled snapshots, and the test would not cover them. */
    if (run->program->reset == GS_PROGRAM_SNAPSHOT && run->program->counter_storage != GS_COUNTER_IN_ERRNO &&
        g_str_has_prefix(gs_json_get_string(reset, "reason"), "No snapshots"))
        report_violation(run, "wrong reset mode: %s", gs_json_get_string(reset, "reason"));
}

static void run_learn_command(test_run *run) {
    const char *run_directory = gs_format_string("run-%" PRIu64, run->seed);
    add_option(run, "learn", "target");
    add_option(run, "-o", run_directory);
    add_option(run, "--algorithm", draw_choice(run, "ttt kv lstar lsharp"));
    add_option(run, "--jobs", draw_choice(run, "1 1 2 3"));
    bool is_black_box = add_common_options(run);
    stop_method method = gs_random_draw_below(&run->random, STOP_BY_SIGKILL + 1);
    /* Beside a fuzzer, a run takes at least 5 s to end by itself. */
    run->has_fuzzer = !is_black_box && method != STOP_BY_ITSELF &&
                      (run->program->trigger_site || gs_random_draw_one_in(&run->random, 2));
    add_option(run, "--fuzzer", run->has_fuzzer ? draw_choice(run, "afl libfuzzer") : "none");
    execute_command(run, method);
    const json_t *earlier_report = nullptr;
    if (method == STOP_BY_SIGKILL) {
        earlier_report = read_report(run_directory);
        check_findings_are_real(run, earlier_report);
        add_option(run, "--resume", nullptr);
        execute_command(run, run->has_fuzzer || gs_random_draw_one_in(&run->random, 2) ? STOP_BY_TIME
                                                                                       : STOP_BY_ITSELF);
    }
    const json_t *report = read_report(run_directory);
    check_exit_status(run, report, 0);
    check_reset_mode(run, report);
    check_learned_model(run, run_directory, report);
    check_findings_are_real(run, report);
    check_findings_are_complete(run, report, earlier_report);
}

/* test */

/* Returns a model that is usually wrong: in one transition, about a slow step, or about the counter. */
static gs_reference_machine *build_mutated_model(test_run *run) {
    gs_program program = *run->program;
    bool is_mutated = false;
    for (unsigned state = 0; state < program.state_count; state++) {
        for (unsigned input = 0; input < program.input_count; input++) {
            gs_program_transition *transition = &program.transitions[state][input];
            if (transition->is_slow && !gs_random_draw_one_in(&run->random, 3)) {
                program.site_kinds[transition->site = program.site_count++] = GS_SITE_SHARED_LOOP;
                is_mutated = true;
            }
        }
    }
    if (!is_mutated && program.counter_limit && gs_random_draw_one_in(&run->random, 2)) {
        program.counter_limit = gs_random_draw_below(&run->random, program.counter_limit);
        is_mutated = true;
    }
    gs_reference_machine *model = gs_program_build_machine(&program, nullptr);
    if (is_mutated)
        return model;
    unsigned state = gs_random_draw_below(&run->random, model->state_count);
    gs_reference_edge *edge = &model->edges[state][gs_random_draw_below(&run->random, model->input_count)];
    if (gs_random_draw_one_in(&run->random, 2))
        edge->next_state = gs_random_draw_below(&run->random, model->state_count);
    else
        edge->output = draw_choice(run, "x y z");
    return model;
}

static void check_difference(test_run *run, const json_t *result, const gs_reference_machine *model) {
    g_autofree gs_reference_machine *truth = gs_program_build_machine(run->program, model);
    const json_t *difference = json_object_get(result, "difference");
    const char *output = run_word(run->program, json_object_get(difference, "inputs"), &(gs_program_state){});
    if (gs_reference_is_equivalent(model, truth))
        report_violation(run, "false verdict: differs, for the right model");
    else if (!has_string(difference, "actual", output))
        report_violation(run, "false difference: the word \"%s\" gives %s, not %s",
                         gs_join_finding_inputs(difference), output,
                         gs_json_get_string(difference, "actual"));
}

static void run_test_command(test_run *run) {
    g_autofree gs_reference_machine *model = gs_random_draw_one_in(&run->random, 2)
                                                 ? gs_program_build_machine(run->program, nullptr)
                                                 : build_mutated_model(run);
    const char *model_path = gs_format_string("model-%" PRIu64 ".dot", run->seed);
    g_autofree char *model_text = gs_reference_format_dot(model);
    gs_write_text(model_path, model_text);
    add_option(run, "test", "target");
    add_option(run, model_path, "--json");
    add_common_options(run);
    execute_command(run, gs_random_draw_below(&run->random, STOP_BY_SIGINT + 1));
    const json_t *result = *run->process->out ? gs_parse_json(run->process->out) : nullptr;
    bool differs = has_string(result, "verdict", "differs");
    check_exit_status(run, result, differs ? 1 : has_string(result, "stopped_by", "interrupted") ? 2 : 0);
    if (differs)
        check_difference(run, result, model);
    check_verdict(run, result, model);
    check_findings_are_real(run, result);
    if (result || run->process->status != 2) /* a test that ends with a diagnosis prints no result */
        check_findings_are_complete(run, result, nullptr);
}

static void build_program(const gs_program *program) {
    g_autofree char *source = gs_program_format_source(program);
    gs_write_text("program.c", source);
    gs_expect_status(gs_run_shell(gs_format_string(
                         "'%s' build program.c -o target %s -- '-I" GS_SOURCE_DIR "'", get_greystate_path(),
                         program->reset == GS_PROGRAM_FORK ? "--fork" : "")),
                     0);
}

static void test_verdicts_are_true_and_findings_complete(void **state) {
    const seed_range *seeds = *state;
    gs_program program = gs_program_generate(seeds->first / RUNS_PER_PROGRAM);
    build_program(&program);
    unsigned failure_count = 0;
    for (uint64_t seed = seeds->first; seed < seeds->end; seed++) {
        g_autoptr(GPtrArray) arguments = g_ptr_array_new();
        test_run run = {
            .seed = seed, .random = {gs_mix_bits(~seed)}, .program = &program, .arguments = arguments};
        if (gs_random_draw_one_in(&run.random, 4))
            run_test_command(&run);
        else
            run_learn_command(&run);
        failure_count += run.has_failed;
    }
    assert_int_equal(failure_count, 0);
}

static uint64_t get_setting(const char *variable, uint64_t default_value) {
    const char *text = g_getenv(variable);
    return text ? g_ascii_strtoull(text, nullptr, 10) : default_value;
}

/* Each program is one cmocka test, so that the fixture releases its files and descriptors. */
static int run_seed_range(uint64_t seed, uint64_t run_count) {
    uint64_t end_seed = seed + run_count;
    int failure_count = 0;
    while (seed < end_seed) {
        seed_range seeds = {seed, MIN(end_seed, (seed / RUNS_PER_PROGRAM + 1) * RUNS_PER_PROGRAM)};
        const struct CMUnitTest tests[] = {cmocka_unit_test_prestate_setup_teardown(
            test_verdicts_are_true_and_findings_complete, gs_set_up_scratch_directory,
            gs_tear_down_scratch_directory, &seeds)};
        failure_count += cmocka_run_group_tests(tests, nullptr, nullptr);
        seed = seeds.end;
    }
    return failure_count;
}

int main(void) {
    int failure_count = run_seed_range(get_setting("GS_SOUNDNESS_SEED", DEFAULT_FIRST_SEED),
                                       get_setting("GS_SOUNDNESS_RUNS", DEFAULT_RUN_COUNT));
    if (!g_getenv("GS_SOUNDNESS_SEED"))
        failure_count += run_seed_range(RESTARTED_TEST_SEED, 1);
    return failure_count > 0;
}
