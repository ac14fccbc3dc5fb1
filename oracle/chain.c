/* The chain divides the steps among its oracles by stride scheduling. A stage's virtual time is its work
 * divided by its weight. Each slice goes to the first stage in chain order whose virtual time is not ahead of
 * the others, so the order decides which stage runs first, and no stage starves. */
#include "oracle/chain.h"

#include "model/validation.h"
#include "oracle/kinds.h"
#include "oracle/random/history_oracles.h"
#include "oracle/trim.h"

#include <float.h>

enum {
    MIN_BLACK_BOX_SLICE_STEPS = 64, /* for a black-box target */
    MIN_SLICE_STEPS = 2048,         /* for any other target */
    MAX_SLICE_STEPS = 1 << 16,
    SMALL_VIEW_TRANSITIONS = 1 << 10,        /* a smaller view is refreshed every round */
    SMALL_CACHED_VIEW_TRANSITIONS = 1 << 14, /* the same for cached, expensive queries */
    VIEW_COST_PER_TRANSITION = 16,           /* search steps that amortize copying one transition */
    MAX_HISTORY_SYMBOL_COUNT = 1 << 20,      /* total over search.counterexamples */
    MAX_HISTORY_WORD_COUNT = 4096,
    DEFAULT_HORIZON = 1,
    MIN_DEFERRED_LENGTH = 64,     /* symbols */
    REFINEMENT_COST_DIVISOR = 16, /* of the squared length of a counterexample, in search steps */
};

static const double recent_reward_decay = 0.9;     /* applied to recent_reward at each counterexample */
static const double long_term_decay = 0.98;        /* the same for long_term_reward and long_term_work */
static const double max_rate_weight = 32;          /* weight added to the stage with the best reward rate */
static const double satisfied_weight_divisor = 16; /* for a stage that is satisfied while another is not */
static const double max_weight_factor = 4;         /* limit on how much rewards multiply a weight */

static const gs_oracle_kind *find_kind(const char *name, gs_fault *fault) {
    g_autoptr(GString) known_names = g_string_new(nullptr);
    for (const gs_oracle_kind *const *kind = gs_oracle_kinds; *kind; kind++) {
        if (strcmp(name, (*kind)->name) == 0)
            return *kind;
        g_string_append_printf(known_names, known_names->len ? ", %s" : "%s", (*kind)->name);
    }
    gs_fault_set(fault, "there is no oracle \"%s\"\n  The oracles are: %s", name, known_names->str);
    return nullptr;
}

static bool add_stages(gs_oracle *oracle, const char *chain, gs_fault *fault) {
    g_auto(GStrv) names = g_strsplit(chain, ",", -1);
    for (char **name = names; *name; name++) {
        const gs_oracle_kind *kind = find_kind(g_strstrip(*name), fault);
        if (!kind)
            return false;
        if (gs_oracle_get_instance(oracle, kind))
            return gs_fault_set(fault, "the oracle \"%s\" is in the chain twice", kind->name);
        gs_oracle_append_stage(oracle, kind);
    }
    return oracle->stages.count || gs_fault_set(fault, "the chain of oracles is empty");
}

void *gs_oracle_append_stage(gs_oracle *oracle, const gs_oracle_kind *kind) {
    if (!gs_oracle_get_instance(oracle, kind)) {
        gs_push(oracle->stages,
                (gs_chain_stage){.kind = kind, .instance = kind->create(&oracle->search, kind)});
        gs_push(oracle->stride_clients, (gs_stride_client){});
    }
    return gs_oracle_get_instance(oracle, kind);
}

void gs_oracle_prepend_stage(gs_oracle *oracle, const gs_oracle_kind *kind) {
    if (gs_oracle_get_instance(oracle, kind))
        return;
    gs_oracle_append_stage(oracle, kind);
    gs_chain_stage stage = gs_last(oracle->stages);
    memmove(oracle->stages.at + 1, oracle->stages.at, (oracle->stages.count - 1) * sizeof stage);
    oracle->stages.at[0] = stage;
}

gs_oracle *gs_oracle_create(gs_target *target, const gs_oracle_options *options, gs_fault *fault) {
    gs_oracle_options effective_options = options ? *options : (gs_oracle_options){};
    g_autoptr(gs_oracle) oracle = g_new0(gs_oracle, 1);
    oracle->search = (gs_search){
        .target = target,
        .energies.schedule = gs_schedule_find(effective_options.schedule, fault),
        .evidence.extra_state_count = -1,
        .random = {gs_mix_bits(effective_options.seed)},
        .horizon = effective_options.horizon ? effective_options.horizon : DEFAULT_HORIZON,
        .memory_limit_bytes = (size_t)1 << 30,
    };
    if (!oracle->search.energies.schedule ||
        !add_stages(oracle,
                    effective_options.chain ? effective_options.chain : gs_oracle_get_default_chain(target),
                    fault))
        return nullptr;
    return g_steal_pointer(&oracle);
}

void gs_oracle_destroy(gs_oracle *oracle) {
    if (!oracle)
        return;
    gs_search *search = &oracle->search;
    for (size_t i = 0; i < oracle->stages.count; i++)
        oracle->stages.at[i].kind->destroy(oracle->stages.at[i].instance);
    gs_release(oracle->stages);
    gs_release(oracle->stride_clients);
    gs_search_clear_evidence(search);
    gs_mealy_destroy(search->view.machine);
    gs_access_tree_free(&search->view.access);
    gs_energy_table_free(&search->energies);
    gs_words_free(&search->counterexamples);
    gs_words_free(&search->seeds);
    gs_words_free(&search->interesting_inputs);
    gs_word_free(&search->expected_outputs);
    gs_word_free(&oracle->deferred_counterexample);
    g_free(oracle);
}

void *gs_oracle_get_instance(const gs_oracle *oracle, const gs_oracle_kind *kind) {
    for (size_t i = 0; i < oracle->stages.count; i++)
        if (oracle->stages.at[i].kind == kind)
            return oracle->stages.at[i].instance;
    return nullptr;
}

double gs_oracle_energy(gs_oracle *oracle, gs_state state) {
    gs_energy_table *energies = &oracle->search.energies;
    return state < oracle->hypothesis_state_count ? gs_energy_table_compute_energy(energies, state) : 0;
}

static void refresh_view(gs_oracle *oracle) {
    gs_search *search = &oracle->search;
    gs_hypothesis_view *view = &search->view;
    gs_mealy_destroy(view->machine);
    view->machine = gs_mealy_copy(search->hypothesis);
    gs_access_tree_build(&view->access, view->machine);
    view->generation++;
    view->is_current = true;
    oracle->work_at_view_refresh = search->target->work_units;
}

/* Refreshes the view and the population statistics, each only when the cost is amortized. */
static void refresh_derived_data(gs_oracle *oracle) {
    gs_search *search = &oracle->search;
    const gs_mealy *hypothesis = search->hypothesis, *view_machine = search->view.machine;
    uint64_t refresh_cost = VIEW_COST_PER_TRANSITION * hypothesis->edges.count;
    if (!search->view.is_current &&
        (!view_machine ||
         hypothesis->edges.count <
             (search->target->tree ? SMALL_CACHED_VIEW_TRANSITIONS : SMALL_VIEW_TRANSITIONS) ||
         hypothesis->input_count != view_machine->input_count ||
         hypothesis->state_count < view_machine->state_count ||
         hypothesis->state_count - view_machine->state_count > view_machine->state_count / 4 ||
         search->target->work_units - oracle->work_at_view_refresh > refresh_cost))
        refresh_view(oracle);
    if (oracle->work_at_statistics_update <= oracle->work_at_view_refresh ||
        search->target->work_units - oracle->work_at_statistics_update > refresh_cost) {
        gs_energy_table_update_population(&search->energies, &search->view.access);
        oracle->work_at_statistics_update = search->target->work_units + 1;
    }
}

bool gs_oracle_has_evidence_for(const gs_oracle *oracle, const gs_mealy *hypothesis) {
    return hypothesis->id == oracle->hypothesis_id && hypothesis->revision == oracle->hypothesis_revision &&
           !oracle->is_refuted && hypothesis->input_count == gs_target_inputs(oracle->search.target);
}

static void handle_hypothesis_change(gs_oracle *oracle, const gs_mealy *hypothesis) {
    gs_search *search = &oracle->search;
    bool is_same_machine = hypothesis->id == oracle->hypothesis_id;
    if (is_same_machine && hypothesis->revision == oracle->hypothesis_revision && !oracle->is_refuted)
        return;
    search->hypothesis = hypothesis;
    oracle->hypothesis_id = hypothesis->id;
    oracle->hypothesis_revision = hypothesis->revision;
    oracle->hypothesis_state_count = hypothesis->state_count;
    oracle->is_refuted = false;
    search->energies.population.round = (uint32_t)++search->round;
    gs_energy_table_get_statistics(&search->energies, hypothesis->state_count - 1);
    gs_search_clear_evidence(search);
    search->view.is_current = false;
    if (!is_same_machine) /* its states may be numbered in any way */
        refresh_view(oracle);
    for (size_t i = 0; i < oracle->stages.count; i++)
        oracle->stages.at[i].is_satisfied = false;
    search->work_at_last_progress = search->target->work_units;
}

void gs_oracle_record_counterexample(gs_oracle *oracle, const gs_word *counterexample) {
    gs_words *history = &oracle->search.counterexamples;
    if (history->count >= MAX_HISTORY_WORD_COUNT || oracle->history_symbol_count > MAX_HISTORY_SYMBOL_COUNT) {
        size_t kept_count = 0;
        for (size_t i = 0; i < history->count; i++) {
            if (i % 2) {
                history->at[kept_count++] = history->at[i];
            } else {
                oracle->history_symbol_count -= history->at[i].count;
                gs_word_free(&history->at[i]);
            }
        }
        history->count = kept_count;
    }
    gs_words_add(history, counterexample->at, counterexample->count);
    oracle->history_symbol_count += counterexample->count;
    oracle->is_refuted = true;
    gs_search_clear_evidence(&oracle->search);
}

static void reward_stage(gs_oracle *oracle, gs_chain_stage *stage, const gs_word *counterexample) {
    for (size_t i = 0; i < oracle->stages.count; i++) {
        oracle->stages.at[i].recent_reward *= recent_reward_decay;
        oracle->stages.at[i].long_term_reward *= long_term_decay;
        oracle->stages.at[i].long_term_work *= long_term_decay;
    }
    stage->long_term_reward++;
    stage->recent_reward += 1 - recent_reward_decay;
    stage->counterexample_count++;
    gs_energy_table_record_counterexample(&oracle->search.energies, oracle->search.hypothesis,
                                          counterexample);
    gs_oracle_record_counterexample(oracle, counterexample);
}

static double get_reward_rate(const gs_chain_stage *stage) {
    return stage->kind->weight > 0
               ? stage->long_term_reward / (stage->long_term_work + (double)MAX_SLICE_STEPS)
               : 0;
}

/* A black box gives too few counterexamples to estimate a rate. For other targets, weights follow the reward
 * rates, converge as the work since the last progress grows, and then favor the unsatisfied stages. */
static double compute_stage_weight(const gs_oracle *oracle, const gs_chain_stage *stage) {
    const gs_search *search = &oracle->search;
    if (gs_target_is_expensive(search->target))
        return stage->kind->weight * (1 + (max_weight_factor - 1) * stage->recent_reward);
    double best_rate = DBL_MIN;
    for (size_t i = 0; i < oracle->stages.count; i++)
        best_rate = MAX(best_rate, get_reward_rate(&oracle->stages.at[i]));
    double relative_rate = get_reward_rate(stage) / best_rate,
           weight = stage->kind->weight + max_rate_weight * relative_rate * relative_rate;
    double work_since_progress = (double)(search->target->work_units - search->work_at_last_progress);
    double recency = 1 / (1 + work_since_progress /
                                  ((double)search->work_at_last_progress / 16 + (double)MAX_SLICE_STEPS));
    return (1 + (weight - 1) * recency) / (stage->is_satisfied ? satisfied_weight_divisor : 1);
}

/* The cost of refinement grows with the square of the counterexample's length. A long counterexample is
 * deferred in proportion, while the search for a shorter one goes on. */
static uint64_t estimate_refinement_cost(const gs_word *counterexample) {
    return counterexample->count < MIN_DEFERRED_LENGTH
               ? 0
               : counterexample->count * counterexample->count / REFINEMENT_COST_DIVISOR;
}

static bool try_defer_counterexample(gs_oracle *oracle, const gs_chain_stage *stage,
                                     const gs_word *counterexample) {
    gs_search *search = &oracle->search;
    if (stage->kind->weight == 0 || search->target->work_units - search->work_at_last_progress >=
                                        estimate_refinement_cost(counterexample))
        return false;
    if (oracle->deferred_counterexample.count == 0 ||
        counterexample->count < oracle->deferred_counterexample.count) {
        gs_word_assign(&oracle->deferred_counterexample, counterexample->at, counterexample->count);
        oracle->deferred_stage_index = (size_t)(stage - oracle->stages.at);
    }
    return true;
}

/* Test evidence is invalid while a counterexample is deferred, so such evidence ends the deferral. */
static bool take_deferred_counterexample(gs_oracle *oracle, bool is_idle, gs_word *counterexample) {
    gs_search *search = &oracle->search;
    gs_word *word = &oracle->deferred_counterexample;
    uint64_t work_since_progress = search->target->work_units - search->work_at_last_progress;
    if (word->count == 0 ||
        (!is_idle &&
         work_since_progress < MIN(estimate_refinement_cost(word), search->work_at_last_progress) &&
         !search->evidence.is_exhaustive && search->evidence.extra_state_count < 1))
        return false;
    bool is_counterexample = gs_search_run_test(search, word->at, word->count, counterexample);
    word->count = 0;
    if (is_counterexample)
        reward_stage(oracle, &oracle->stages.at[oracle->deferred_stage_index], counterexample);
    return is_counterexample;
}

/* A mutant of a counterexample has little waste, and each repeat that it adds is worth new states. */
static bool should_trim(const gs_oracle *oracle, const gs_chain_stage *stage, const gs_word *counterexample) {
    size_t deferred_length = oracle->deferred_counterexample.count;
    return stage->kind != &gs_mutation_oracle &&
           (!deferred_length || counterexample->count < 2 * deferred_length);
}

static gs_answer run_slice(gs_oracle *oracle, gs_chain_stage *stage, uint64_t step_budget,
                           gs_word *counterexample) {
    gs_search *search = &oracle->search;
    gs_target *target = search->target;
    if (oracle->on_slice)
        oracle->on_slice(oracle->slice_context, stage);
    uint64_t start_work = target->work_units, start_cost = target->reset_count + target->step_count,
             start_test_count = search->test_count;
    gs_answer answer =
        stage->kind->find_counterexample(stage->instance, start_work + step_budget, counterexample);
    stage->test_count += search->test_count - start_test_count;
    if (answer == GS_COUNTEREXAMPLE && target->capabilities.can_restore) {
        if (should_trim(oracle, stage, counterexample))
            gs_trim_counterexample(search, counterexample);
        answer = try_defer_counterexample(oracle, stage, counterexample) ? GS_NOTHING_YET : answer;
    }
    stage->execution_cost += target->reset_count + target->step_count - start_cost;
    stage->long_term_work += (double)(target->work_units - start_work);
    if (stage->kind->weight > 0) /* a slice without work still advances virtual_time */
        gs_stride_charge(
            &oracle->stride_clients.at[stage - oracle->stages.at],
            (double)MAX(target->work_units - start_work, answer == GS_NOTHING_YET ? step_budget : 1),
            compute_stage_weight(oracle, stage));
    if (answer == GS_COUNTEREXAMPLE) /* which voids the evidence, even if the target has stopped since */
        reward_stage(oracle, stage, counterexample);
    if (gs_target_is_stopped(target))
        return GS_FAILED;
    if (oracle->finding_count != target->findings.count) {
        oracle->finding_count = target->findings.count;
        search->work_at_last_progress = target->work_units;
    }
    return answer;
}

/* Returns the next stage with a positive weight to run, or NULL if all are idle. */
static gs_chain_stage *select_stage(gs_oracle *oracle, uint64_t step_budget) {
    for (size_t i = 0; i < oracle->stages.count; i++) {
        double weight = oracle->stages.at[i].kind->weight;
        oracle->stride_clients.at[i].is_runnable = weight > 0 && !oracle->stages.at[i].is_idle;
        oracle->stride_clients.at[i].tolerance = weight > 0 ? ((double)step_budget - 0.5) / weight : 0;
    }
    size_t index = gs_stride_select(oracle->stride_clients.at, oracle->stages.count);
    return index < oracle->stages.count ? &oracle->stages.at[index] : nullptr;
}

/* Drains the stages before the selected stage, runs one slice of it, and drains the stages after it. */
static gs_answer run_scheduling_cycle(gs_oracle *oracle, uint64_t step_budget, gs_word *counterexample) {
    const gs_chain_stage *selected_stage =
        oracle->search.evidence.is_exhaustive ? nullptr : select_stage(oracle, step_budget);
    for (size_t i = 0; i < oracle->stages.count; i++) {
        gs_chain_stage *stage = &oracle->stages.at[i];
        if (stage->kind->weight > 0 && stage != selected_stage)
            continue;
        gs_answer answer = run_slice(oracle, stage, step_budget, counterexample);
        if (stage == selected_stage)
            stage->is_idle = answer == GS_FINISHED;
        if (answer == GS_COUNTEREXAMPLE || answer == GS_FAILED ||
            (answer == GS_NOTHING_YET && stage != selected_stage))
            return answer;
    }
    return selected_stage ? GS_NOTHING_YET : GS_FINISHED;
}

static bool are_all_stages_satisfied(gs_oracle *oracle) {
    bool are_all_satisfied = true;
    for (gs_chain_stage *stage = oracle->stages.at; stage < oracle->stages.at + oracle->stages.count;
         stage++) {
        bool is_redundant = oracle->search.evidence.is_exhaustive && stage->kind->weight > 0;
        stage->is_satisfied =
            is_redundant || !stage->kind->is_satisfied || stage->kind->is_satisfied(stage->instance);
        are_all_satisfied = are_all_satisfied && stage->is_satisfied;
    }
    for (size_t i = 0; are_all_satisfied && i < oracle->stages.count; i++)
        oracle->stages.at[i].is_satisfied = false;
    return are_all_satisfied;
}

bool gs_oracle_drain_stages(gs_oracle *oracle, gs_word *counterexample) {
    enum { MAX_ATTEMPT_COUNT = 4 }; /* a live corpus keeps receiving entries */
    for (gs_chain_stage *stage = oracle->stages.at; stage < oracle->stages.at + oracle->stages.count;
         stage++) {
        for (int i = 0; stage->kind->weight == 0 && i < MAX_ATTEMPT_COUNT;) {
            gs_answer answer = run_slice(oracle, stage, MAX_SLICE_STEPS, counterexample);
            if (answer == GS_COUNTEREXAMPLE || answer == GS_FAILED ||
                oracle->search.hypothesis->input_count < gs_target_inputs(oracle->search.target))
                return false;
            if (answer == GS_FINISHED)
                i = !stage->kind->is_satisfied || stage->kind->is_satisfied(stage->instance)
                        ? MAX_ATTEMPT_COUNT
                        : i + 1;
        }
    }
    return true;
}

static void clear_idle_flags(gs_oracle *oracle) {
    for (size_t i = 0; i < oracle->stages.count; i++)
        oracle->stages.at[i].is_idle = false;
}

static bool validate_hypothesis(const gs_mealy *hypothesis, const gs_target *target, gs_fault *fault) {
    if (hypothesis->input_names != target->alphabet->names || hypothesis->output_names != target->outputs)
        return gs_fault_set(fault, "the hypothesis was not made for this target: make it with gs_mealy_for");
    return gs_mealy_validate(hypothesis, fault);
}

gs_answer gs_oracle_find(gs_oracle *oracle, const gs_mealy *hypothesis, uint64_t budget,
                         gs_word *counterexample, gs_fault *fault) {
    gs_search *search = &oracle->search;
    gs_target *target = search->target;
    if (!validate_hypothesis(hypothesis, target, fault) || !gs_target_check_running(target, fault))
        return GS_FAILED;
    handle_hypothesis_change(oracle, hypothesis);
    clear_idle_flags(oracle);
    uint32_t input_count = gs_target_inputs(target);
    for (uint64_t start_work = target->work_units;;) {
        refresh_derived_data(oracle);
        search->evidence.is_exhaustive &= !gs_target_has_timed_out(target);
        uint64_t work_since_progress = target->work_units - search->work_at_last_progress;
        uint64_t step_budget = CLAMP(
            work_since_progress / 16,
            gs_target_is_expensive(target) ? MIN_BLACK_BOX_SLICE_STEPS : MIN_SLICE_STEPS, MAX_SLICE_STEPS);
        gs_answer answer = run_scheduling_cycle(oracle, MIN(step_budget, MAX(budget, 1)), counterexample);
        if (answer != GS_COUNTEREXAMPLE &&
            take_deferred_counterexample(oracle, answer == GS_FINISHED, counterexample))
            answer = GS_COUNTEREXAMPLE;
        if (!gs_target_check_running(target, fault))
            return GS_FAILED;
        if (answer == GS_COUNTEREXAMPLE)
            return answer;
        if (input_count != gs_target_inputs(target))
            return GS_NOTHING_YET;
        bool is_idle = answer == GS_FINISHED;
        if (is_idle || target->work_units - search->work_at_last_progress >= search->work_at_last_progress) {
            if (!search->view.is_current) {
                refresh_view(oracle);
                clear_idle_flags(oracle);
                continue;
            }
            if (are_all_stages_satisfied(oracle))
                return GS_FINISHED;
        }
        if (is_idle || target->work_units - start_work >= budget)
            return GS_NOTHING_YET;
    }
}
