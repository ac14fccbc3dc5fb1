#include "base/file.h"
#include "base/resources.h"
#include "cli/ltl_options.h"
#include "cli/report_file.h"
#include "cli/supervisor.h"
#include "cli/target_options.h"
#include "corpus_tools/encoding.h"
#include "engine/parallel/worker.h"
#include "learner/learner.h"
#include "model/formats/formats.h"
#include "oracle/explorer/explorer.h"
#include "oracle/kinds.h"
#include "plugin/bridge.h"
#include "targets/identity.h"

#include <signal.h>
#include <sys/stat.h>

enum {
    MAX_JOB_COUNT = 1024,
    MAX_HORIZON = 64,
    MIN_MEMORY_BYTES = 16 << 20,
    JOBS_PER_FUZZER = 2,
    FUZZER_NICENESS = 10, /* applies if the explorer runs, since it finds more per CPU second */
};

static gs_supervisor_config supervisor_config;
static uint64_t job_count, horizon;
static bool is_black_box, should_fail_on_finding;
static const char *analysis_name, *reference_path;

static const char *get_oracle_choice(size_t index, const char **summary) {
    const gs_oracle_kind *kind = gs_oracle_kinds[index];
    if (kind && summary)
        *summary = kind->summary;
    return kind ? kind->name : nullptr;
}

static const char *get_schedule_choice(size_t index, const char **summary) {
    if (summary)
        *summary = gs_schedules[index].summary;
    return gs_schedules[index].name;
}

static const char *get_algorithm_choice(size_t index, const char **summary) {
    const gs_algorithm *algorithm = gs_algorithms[index];
    if (algorithm && summary)
        *summary = algorithm->summary;
    return algorithm ? algorithm->name : nullptr;
}

static const char *get_fuzzer_choice(size_t index, const char **summary) {
    static const char *const choices[][2] = {
        [GS_FUZZER_AFL] = {"afl", "AFL++; the default for a built target"},
        [GS_FUZZER_LIBFUZZER] = {"libfuzzer", "libFuzzer"},
        {"none", "no fuzzer"},
        {}};
    if (summary)
        *summary = choices[index][1];
    return choices[index][0];
}

static const gs_option options[] = {
    {"output", "RUN", GS_OPTION_STRING, &supervisor_config.engine_config.run_directory,
     .help = "the run directory", .short_name = 'o'},
    {"time", "SECONDS", GS_OPTION_SECONDS, &supervisor_config.engine_config.time_limit_s,
     .help = "search for this long, unless the model is proved exact sooner"},
    {"seed", "N", GS_OPTION_NUMBER, &supervisor_config.engine_config.oracle_options.seed,
     .help = "seed of the random choices; 0 by default"},
    {"jobs", "N", GS_OPTION_COUNT, &job_count, .help = "copies of the target; by default one for each core"},
    {"memory", "SIZE", GS_OPTION_SIZE, &supervisor_config.engine_config.memory_limit_bytes,
     .help =
         "for the learner and its workers; by default 4G, or half of the machine's or the cgroup's if less"},
    {"resume", nullptr, GS_OPTION_FLAG, &supervisor_config.should_resume,
     .help = "go on with the run in RUN, if there is one"},
    {"fail-on-finding", nullptr, GS_OPTION_FLAG, &should_fail_on_finding,
     .help = "exit with status 1 if the report has a finding"},
    {"fuzzer", "NAME", GS_OPTION_STRING, &supervisor_config.fuzzer_name,
     .help = "the fuzzer to run beside the learner", .get_choice = get_fuzzer_choice},
    {"corpus", "DIR", GS_OPTION_LIST, &supervisor_config.engine_config.corpus_paths,
     .help = "another fuzzer's corpus, live or finished, or recorded traces"},
    {"encoding", "NAME", GS_OPTION_STRING, &supervisor_config.engine_config.encoding,
     .help = "how corpus files spell a word", .get_choice = gs_encoding_get_name},
    {"oracles", "LIST", GS_OPTION_STRING, &supervisor_config.engine_config.oracle_options.chain,
     .help = "the chain of oracles, in order", .get_choice = get_oracle_choice},
    {"schedule", "NAME", GS_OPTION_STRING, &supervisor_config.engine_config.oracle_options.schedule,
     .help = "how states get energy", .get_choice = get_schedule_choice},
    {"algorithm", "NAME", GS_OPTION_STRING, &supervisor_config.engine_config.algorithm_name,
     .help = "the learner", .get_choice = get_algorithm_choice},
    {"analysis", "NAME", GS_OPTION_STRING, &analysis_name,
     .help = "search in counterexamples: binary (the default), linear or exponential"},
    {"horizon", "N", GS_OPTION_COUNT, &horizon,
     .help = "extra states that a complete suite must cover before the run may stop; 1 by default"},
    {"black-box", nullptr, GS_OPTION_FLAG, &is_black_box,
     .help = "reset and step only: no coverage, snapshots or fuzzer, and as few queries as possible"},
    {"no-checkup", nullptr, GS_OPTION_FLAG, &supervisor_config.engine_config.skip_preflight_check,
     .help = "skip the check before learning, for a target that is silent until deep in its states"},
    {"reference", "MODEL", GS_OPTION_STRING, &reference_path,
     .help = "for benchmarks: stop once the hypothesis equals MODEL, which steers nothing"},
    {"without", "LIST", GS_OPTION_STRING, &supervisor_config.engine_config.disabled_features,
     .help = "for benchmarks: disable features of the explorer", .get_choice = gs_explorer_get_feature_name},
    {"companion", nullptr, GS_OPTION_FLAG, &supervisor_config.engine_config.is_sidecar,
     .help = "guide a fuzzer that was started apart, until interrupted; the mutators pass this"},
    {},
};

/* A run loads its dictionary more than once, and a pipe is empty after the first time. */
static bool check_dictionary_type(const char *input_list, gs_fault *fault) {
    struct stat status;
    return !input_list || *input_list != '@' || stat(input_list + 1, &status) != 0 ||
           !S_ISFIFO(status.st_mode) ||
           gs_fault_set(fault, "the dictionary %s is a pipe: save it to a file first", input_list + 1);
}

static bool validate_options(const gs_arguments *remaining_arguments, gs_fault *fault) {
    if (remaining_arguments->count)
        return gs_fault_set(
            fault,
            "unexpected argument \"%s\"\n  For several sources or compiler flags, use `greystate "
            "build` first.",
            remaining_arguments->at[0]);
    if (!supervisor_config.engine_config.run_directory || !*supervisor_config.engine_config.run_directory)
        return gs_fault_set(fault, "name a directory for the run:  -o RUN");
    if (job_count > MAX_JOB_COUNT || horizon > MAX_HORIZON)
        return gs_fault_set(fault, "the limits are %d for --jobs and %d for --horizon", MAX_JOB_COUNT,
                            MAX_HORIZON);
    if (supervisor_config.engine_config.memory_limit_bytes &&
        supervisor_config.engine_config.memory_limit_bytes < MIN_MEMORY_BYTES)
        return gs_fault_set(fault, "--memory must be at least %dM", MIN_MEMORY_BYTES >> 20);
    supervisor_config.engine_config.oracle_options.horizon = (unsigned)horizon;
    return check_dictionary_type(supervisor_config.engine_config.spec.input_list, fault) &&
           gs_analysis_parse_strategy(analysis_name, &supervisor_config.engine_config.analysis, fault);
}

static void configure_resources(gs_engine_config *config, unsigned rank_count) {

    bool is_parallel =
        !gs_spec_is_model(&config->spec) && gs_spec_is_parallel_by_default(&config->spec) && !is_black_box;
    unsigned usable_core_count = is_parallel ? gs_count_usable_cores() : 1;
    config->use_mpi = rank_count > 1;
    config->job_count = config->use_mpi ? rank_count : job_count ? (unsigned)job_count : usable_core_count;
    if (!config->memory_limit_bytes)
        config->memory_limit_bytes = gs_get_default_memory_limit();
}

static bool configure_fuzzer(gs_engine_config *config, gs_fault *fault) {
    bool is_fuzzable = config->identity.manifest && !is_black_box;
    const char *name = supervisor_config.fuzzer_name = supervisor_config.fuzzer_name
                                                           ? supervisor_config.fuzzer_name
                                                       : is_fuzzable ? "afl"
                                                                     : "none";
    size_t kind = 0;
    while (get_fuzzer_choice(kind, nullptr) && strcmp(name, get_fuzzer_choice(kind, nullptr)) != 0)
        kind++;
    if (!get_fuzzer_choice(kind, nullptr))
        return gs_fault_set(fault, "there is no fuzzer \"%s\": choose afl, libfuzzer or none", name);
    if (kind > GS_FUZZER_LIBFUZZER)
        return true;
    if (!is_fuzzable)
        return gs_fault_set(fault, "--fuzzer %s needs a built target, and does not go with --black-box",
                            name);
    bool has_explorer =
        !config->oracle_options.chain || strstr(config->oracle_options.chain, gs_explorer_oracle.name);
    gs_fuzzer_pool_options fuzzer_options = {
        .kind = (gs_fuzzer_kind)kind,
        .target_directory = config->spec.path,
        .run_directory = config->run_directory,
        .instance_count = config->use_mpi ? 1 : MAX(config->job_count / JOBS_PER_FUZZER, 1),
        .niceness =
            has_explorer && !gs_manifest_has_messages(config->identity.manifest) ? FUZZER_NICENESS : 0,
        .seed = config->oracle_options.seed,
        .timeout_s = config->spec.timeout_s,
    };
    supervisor_config.fuzzers = gs_fuzzer_pool_create(&fuzzer_options, fault);
    config->fuzzer_corpus_directory =
        supervisor_config.fuzzers ? gs_fuzzer_pool_get_corpus_directory(supervisor_config.fuzzers) : nullptr;
    return supervisor_config.fuzzers != nullptr;
}

static int run_mpi_worker(gs_fault *fault) {
    signal(SIGINT, SIG_IGN); /* rank 0 ends the run */
    signal(SIGTERM, SIG_IGN);
    if (!gs_mpi_initialize(fault))
        return GS_EXIT_ERROR;
    g_autoptr(gs_message_channel) learner_channel = gs_message_channel_create_for_rank(0);
    gs_worker_run_loop(learner_channel);
    gs_mpi_finalize();
    return GS_EXIT_SUCCESS;
}

static int get_finding_status(const char *run_directory, gs_fault *fault) {
    json_auto_t *report = gs_cli_read_report(run_directory, fault);
    return !report                                                ? GS_EXIT_ERROR
           : json_array_size(json_object_get(report, "findings")) ? GS_EXIT_DISAGREEMENT
                                                                  : GS_EXIT_SUCCESS;
}

static int execute_learn_command(const gs_arguments *arguments, gs_fault *fault) {
    unsigned rank = 0, rank_count = 1;
    gs_mpi_get_rank(&rank, &rank_count);
    if (rank > 0)
        return run_mpi_worker(fault);
    gs_engine_config *config = &supervisor_config.engine_config;
    gs_arguments remaining_arguments = *arguments;
    if (!gs_cli_parse_target(&remaining_arguments, &config->spec, fault) ||
        !validate_options(&remaining_arguments, fault))
        return GS_EXIT_ERROR;
    config->spec.is_black_box = is_black_box;
    g_autofree char *target_arguments = gs_cli_format_target_arguments();
    config->command_arguments = target_arguments;
    g_auto(gs_identity) identity = {};
    if (!gs_identity_compute(&config->spec, &identity, fault))
        return GS_EXIT_ERROR;
    config->identity = identity;
    g_autoptr(gs_mealy) reference_model = reference_path ? gs_mealy_load(reference_path, fault) : nullptr;
    config->reference = reference_model;
    config->load_ltl = gs_cli_load_ltl;
    configure_resources(config, rank_count);
    if (gs_fault_is_set(fault) || !configure_fuzzer(config, fault))
        return GS_EXIT_ERROR;

    g_autoptr(gs_fuzzer_pool) fuzzers = supervisor_config.fuzzers;
    g_autoptr(gs_bridge) bridge =
        fuzzers || config->is_sidecar ? gs_bridge_create(config->run_directory) : nullptr;
    gs_engine_listener listener = bridge ? gs_bridge_get_listener(bridge) : (gs_engine_listener){};
    config->listener = bridge ? &listener : nullptr;
    int status = gs_supervisor_run(&supervisor_config, fault);
    return status == GS_EXIT_SUCCESS && should_fail_on_finding
               ? get_finding_status(config->run_directory, fault)
               : status;
}

static const gs_command command = {
    .name = "learn",
    .usage = "TARGET -o RUN [OPTION]...",
    .summary = "Learn a target's state machine, and find its errors",
    .examples = "greystate learn server.c -o run\n"
                "greystate learn Problem12.c -o run --time 60\n"
                "greystate learn --exec './device' --inputs open,close,read -o run\n"
                "greystate learn target -o run --fuzzer none --corpus afl-out",
    .option_groups = {options, gs_ltl_options, gs_target_options},
    .run = execute_learn_command,
};
GS_REGISTER_COMMAND(command);
