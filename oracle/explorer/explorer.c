/* The search over the archive, which the bug search and the equivalence oracle share. It divides the steps
 * among seed import, comparison tracing and the arms of a bandit. */
#include "oracle/explorer/explorer_internal.h"

#include "base/libc/fault.h"

enum {

    SEED_WORK_DIVISOR = 8,     /* seed import gets 1/N of the steps */
    TRACE_WORK_DIVISOR = 4,    /* comparison tracing gets 1/N of the steps */
    RETRACE_WORK_DIVISOR = 64, /* the same once every signature is traced */
    MAX_SPLICE_LENGTH = 256,

    TOURNAMENT_SIZE = 4,      /* entries compared per selection */
    HALF_ENERGY_DEPTH = 1000, /* word length that halves an entry's energy */

};

static const double finding_reward = 300, counterexample_reward = 30;
static const double seed_reward_scale = 0.03;
/* The weight of an arm without reward. Directed search is rewarded rarely, but then with findings. */
static const double min_arm_weight = 0.1, min_directed_arm_weight = 0.4;
static const double arm_decay_steps = 2e5; /* time constant of an arm's reward decay */

static const struct {
    const char *name, *summary;
} features[GS_FEATURE_COUNT] = {
    [GS_FEATURE_PATHS] = {"paths", "telling steps apart by where they store"},
    [GS_FEATURE_VALUE_RANGES] = {"extremes", "keeping states where a word of memory sets a record"},
    [GS_FEATURE_INPUT_STATISTICS] = {"habits", "preferring inputs that have moved on from the same path"},
    [GS_FEATURE_EXPANSION] = {"expansion", "trying every input from each entry"},
    [GS_FEATURE_PUMP] = {"pump", "repeating cycles"},
    [GS_FEATURE_SPLICE] = {"splice", "going on with part of a counterexample or of another entry"},
    [GS_FEATURE_DIRECTED_SEARCH] = {"aim", "planning a way to the constants that counters are compared with"},
    [GS_FEATURE_HYPOTHESIS_STATES] = {"states", "starting tests from the states of the hypothesis too"},
    [GS_FEATURE_BANDIT] = {"bandit", "sharing the steps by yield, not evenly"},
    [GS_FEATURE_STATE_ENUMERATION] = {"closure", "visiting every concrete state"},
};

const char *gs_explorer_get_feature_name(size_t index, const char **summary) {
    if (summary && index < GS_FEATURE_COUNT)
        *summary = features[index].summary;
    return index < GS_FEATURE_COUNT ? features[index].name : nullptr;
}

bool gs_explorer_disable_features(gs_explorer *self, const char *names, gs_fault *fault) {
    g_auto(GStrv) name_list = g_strsplit(names, ",", -1);
    for (char **name = name_list; *name; name++) {
        size_t index = 0;
        while (index < GS_FEATURE_COUNT && strcmp(*name, features[index].name) != 0)
            index++;
        if (index == GS_FEATURE_COUNT)
            return gs_fault_set(
                fault, "the explorer has no feature \"%s\": `greystate learn --help` lists them", *name);
        self->rollouts.disabled_features[index] = true;
    }
    return true;
}

uint64_t gs_explorer_get_work_units(const gs_explorer *self) {
    return self->work_units;
}

uint64_t gs_explorer_get_rollout_count(const gs_explorer *self) {
    return self->rollouts.rollout_id;
}

size_t gs_explorer_get_entry_count(const gs_explorer *self) {
    return self->rollouts.archive.live_entries.count;
}

void gs_explorer_get_entry_word(const gs_explorer *self, size_t index, gs_word *word) {
    const gs_archive *archive = &self->rollouts.archive;
    word->count = 0;
    gs_checkpoint_append_word(archive->entries.at[archive->live_entries.at[index]].checkpoint, word);
}

static uint32_t select_random_entry(gs_explorer *self) {
    const gs_archive *archive = &self->rollouts.archive;
    return archive->live_entries
        .at[gs_random_draw_below(&self->rollouts.search->random, archive->live_entries.count)];
}

/* Tournament selection: returns the index of the entry with the highest energy in a random sample. */
static uint32_t select_entry_by_energy(gs_explorer *self) {
    gs_archive *archive = &self->rollouts.archive;
    const gs_schedule *schedule = self->rollouts.search->energies.schedule;
    self->population.mean_spent_steps = archive->spent_steps / (double)archive->live_entries.count;
    self->population.mean_hit_count = (double)self->work_units / (double)archive->signatures.count;
    self->population.round = (uint32_t)archive->signatures.count;
    uint32_t best_index = 0;
    double max_energy = -1;
    for (int i = 0; i < TOURNAMENT_SIZE; i++) {
        uint32_t index = select_random_entry(self);
        gs_archive_entry *entry = &archive->entries.at[index];
        entry->statistics.hit_count = archive->signatures.at[entry->signature].hit_count;
        self->population.max_depth = MAX(self->population.max_depth, entry->statistics.depth);
        double energy = schedule->compute_energy(&entry->statistics, &self->population) /
                        (1 + (double)entry->statistics.depth / (double)HALF_ENERGY_DEPTH);
        if (energy > max_energy) {
            best_index = index;
            max_energy = energy;
        }
    }
    return best_index;
}

/* From entry_index, runs a suffix of a counterexample, of another entry's word, or of the entry's own
 * word. */
static void run_splice(gs_explorer *self, uint32_t entry_index) {
    gs_search *search = self->rollouts.search;
    const gs_word *splice_source = &self->splice_source;
    self->splice_source.count = 0;
    if (search->counterexamples.count && gs_random_draw_one_in(&search->random, 3)) {
        splice_source =
            &search->counterexamples.at[gs_random_draw_below(&search->random, search->counterexamples.count)];
    } else {
        uint32_t source_index =
            gs_random_draw_one_in(&search->random, 2) ? entry_index : select_random_entry(self);
        gs_checkpoint_append_word(self->rollouts.archive.entries.at[source_index].checkpoint,
                                  &self->splice_source);
    }
    size_t length = 1 + gs_random_draw_below(&search->random, MAX_SPLICE_LENGTH);
    length = MIN(length, splice_source->count);
    gs_rollouts_run_word(&self->rollouts, entry_index,
                         length ? splice_source->at + splice_source->count - length : nullptr, length, false);
}

static bool is_arm_enabled(const gs_explorer *self, arm_kind kind) {
    static const gs_explorer_feature required_features[] = {[ARM_PUMP] = GS_FEATURE_PUMP,
                                                            [ARM_SPLICE] = GS_FEATURE_SPLICE,
                                                            [ARM_DIRECTED_SEARCH] =
                                                                GS_FEATURE_DIRECTED_SEARCH};
    return kind == ARM_WALK ||
           (!self->rollouts.disabled_features[required_features[kind]] &&
            (kind != ARM_DIRECTED_SEARCH ||
             (self->rollouts.search->target->capabilities.feedback & GS_FEEDBACK_COMPARISONS)));
}

static double get_reward_rate(const bandit_arm *arm) {
    return (arm->reward + 1) / (arm->cost + arm_decay_steps / 16);
}

/* An arm's weight is its fraction of the total reward rate, plus a positive minimum. */
static void update_arm(gs_explorer *self, bandit_arm *arm, bool is_testing, double reward, double cost) {
    double decay = 1 / (1 + cost / arm_decay_steps), total_rate = 0;
    arm->reward = arm->reward * decay + reward;
    arm->cost = arm->cost * decay + cost;
    for (arm_kind kind = 0; kind < ARM_COUNT; kind++)
        total_rate += is_arm_enabled(self, kind) ? get_reward_rate(&self->arms[is_testing][kind]) : 0;
    double min_weight =
        arm == &self->arms[is_testing][ARM_DIRECTED_SEARCH] ? min_directed_arm_weight : min_arm_weight;
    gs_stride_charge(&self->arm_clients[is_testing][arm - self->arms[is_testing]], cost,
                     self->rollouts.disabled_features[GS_FEATURE_BANDIT]
                         ? 1
                         : min_weight + get_reward_rate(arm) / total_rate);
}

/* Half of the tests start from a hypothesis state, sampled by energy. Sets start_prefix to its access
 * sequence and returns the state, or returns GS_ABSENT. */
static gs_state select_start_state(gs_explorer *self) {
    gs_search *search = self->rollouts.search;
    const gs_access_tree *access = &search->view.access;
    if (!self->rollouts.is_testing || self->rollouts.disabled_features[GS_FEATURE_HYPOTHESIS_STATES] ||
        gs_random_draw_one_in(&search->random, 2))
        return GS_ABSENT;
    gs_state state = gs_energy_table_sample_state(&search->energies, access->bfs_order.at,
                                                  access->bfs_order.count, &search->random);
    gs_access_tree_append_sequence(access, state, &self->rollouts.start_prefix);
    return state;
}

static void pull_arm(gs_explorer *self) {
    gs_rollouts *rollouts = &self->rollouts;
    gs_target *target = rollouts->search->target;
    bool is_test_arm = rollouts->is_testing;
    bandit_arm *arms = self->arms[is_test_arm];
    for (arm_kind kind = 0; kind < ARM_COUNT; kind++)
        self->arm_clients[is_test_arm][kind].is_runnable = is_arm_enabled(self, kind);
    arm_kind selected_kind = (arm_kind)gs_stride_select(self->arm_clients[is_test_arm], ARM_COUNT);
    gs_state state = select_start_state(self);
    uint32_t entry_index = state == GS_ABSENT ? select_entry_by_energy(self) : 0;
    gs_archive_entry *entry = &rollouts->archive.entries.at[entry_index];
    entry->ref_count++;
    if (state == GS_ABSENT && !entry->is_expanded && !rollouts->disabled_features[GS_FEATURE_EXPANSION])
        gs_rollouts_expand_entry(rollouts, entry_index);

    bool is_testing = rollouts->is_testing; /* the expansion may have refuted the hypothesis */
    uint64_t start_work = target->work_units;
    size_t start_finding_count = target->findings.count;
    rollouts->reward = 0;
    if (selected_kind == ARM_SPLICE)
        run_splice(self, entry_index);
    else if (selected_kind != ARM_DIRECTED_SEARCH ||
             !gs_directed_search_attempt_goal(self->directed_search, entry_index))
        gs_rollouts_run_walk(rollouts, entry_index, selected_kind == ARM_PUMP);
    double cost = (double)(target->work_units - start_work);
    double reward =
        rollouts->reward + finding_reward * (double)(target->findings.count - start_finding_count);
    reward += is_testing && !rollouts->is_testing ? counterexample_reward : 0;
    update_arm(self, &arms[selected_kind], is_test_arm, reward, cost);

    gs_seed_statistics *statistics = state == GS_ABSENT
                                         ? &rollouts->archive.entries.at[entry_index].statistics
                                         : gs_energy_table_get_statistics(&rollouts->search->energies, state);
    statistics->selection_count++;
    statistics->spent_steps += (float)cost;
    statistics->reward += (float)(reward * seed_reward_scale);
    rollouts->archive.spent_steps += state == GS_ABSENT ? (float)cost : 0;
    gs_archive_unref_entry(&rollouts->archive, entry_index);
}

static void import_seed(gs_explorer *self) {
    gs_word seed = gs_pop(self->rollouts.search->seeds);
    gs_rollouts_run_word(&self->rollouts, 0, seed.at, seed.count, true);
    gs_word_free(&seed);
}

/* Each signature is traced once; after that, random entries are traced. */
static bool is_trace_due(const gs_explorer *self) {
    bool has_untraced_signatures = self->traced_signature_count < self->rollouts.archive.signatures.count;
    return is_arm_enabled(self, ARM_DIRECTED_SEARCH) &&
           self->trace_work * (has_untraced_signatures ? TRACE_WORK_DIVISOR : RETRACE_WORK_DIVISOR) <
               self->work_units;
}

static void trace_comparisons(gs_explorer *self) {
    const gs_archive *archive = &self->rollouts.archive;
    uint32_t entry_index = self->traced_signature_count < archive->signatures.count
                               ? gs_archive_get_first_entry(archive, self->traced_signature_count++)
                               : select_random_entry(self);
    if (entry_index != GS_ABSENT)
        gs_directed_search_trace_comparisons(self->directed_search, entry_index);
}

void gs_explorer_advance_search(gs_explorer *self) {
    gs_rollouts *rollouts = &self->rollouts;
    gs_search *search = rollouts->search;
    uint64_t start_work = search->target->work_units;
    uint64_t *task_work = nullptr;
    if (rollouts->unexpanded_entries.count && !rollouts->disabled_features[GS_FEATURE_EXPANSION]) {
        uint32_t entry_index = gs_pop(rollouts->unexpanded_entries);
        if (rollouts->archive.entries.at[entry_index].checkpoint)
            gs_rollouts_expand_entry(rollouts, entry_index);
    } else if (search->seeds.count && self->seed_work * SEED_WORK_DIVISOR <= self->work_units) {
        task_work = &self->seed_work;
        import_seed(self);
    } else if (is_trace_due(self)) {
        task_work = &self->trace_work;
        trace_comparisons(self);
    } else {
        pull_arm(self);
    }
    self->work_units += search->target->work_units - start_work;
    if (task_work)
        *task_work += search->target->work_units - start_work;
    if (rollouts->archive.size_bytes > search->memory_limit_bytes / 2)
        gs_archive_evict_entries(&rollouts->archive, search->memory_limit_bytes / 8 * 3,
                                 search->energies.schedule, &self->population);
}

void gs_explorer_run_bug_search(gs_explorer *self, const gs_mealy *hypothesis, uint64_t step_budget) {
    gs_search *search = self->rollouts.search;

    self->rollouts.hypothesis = hypothesis && hypothesis->state_count ? hypothesis : nullptr;
    self->rollouts.is_testing = false;
    uint64_t work_limit = search->target->work_units + step_budget;
    while (gs_search_can_continue(search, work_limit) && !gs_explorer_get_exact_machine(self))
        gs_explorer_advance_search(self);
}

void *gs_explorer_create(gs_search *search, const gs_oracle_kind *) {
    gs_explorer *self = g_new0(gs_explorer, 1);
    gs_rollouts_init(&self->rollouts, search);
    self->directed_search = gs_directed_search_create(&self->rollouts);
    return self;
}

void gs_explorer_destroy(void *context) {
    gs_explorer *self = context;
    gs_rollouts_clear(&self->rollouts);
    gs_state_enumeration_destroy(self->enumeration);
    gs_directed_search_destroy(self->directed_search);
    gs_word_free(&self->splice_source);
    g_free(self);
}
