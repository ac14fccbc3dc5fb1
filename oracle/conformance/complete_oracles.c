/* Two sequences of passes share the work.
 *
 * Up to the horizon, the `pruned` sequence tests only states that have not had that pass under any
 * hypothesis, which preserves its progress while the model grows. The `unpruned` sequence proves the bound,
 * and restarts whenever the test basis is rebuilt. First `pruned` and then `unpruned` runs to the horizon;
 * beyond it they are interleaved.
 *
 * Unreachable states of the hypothesis are skipped. Equivalent states all start tests, which gives a superset
 * of the minimal machine's suite, so the bound counts states beyond those of the minimal machine. */
#include "oracle/conformance/complete_oracles.h"

#include "oracle/conformance/suite_iterator.h"

typedef struct conformance_method {
    gs_identification_method identification; /* in the passes that prove the bound */
    /* The published W and Wp suites also have passes with the whole characterising set, up to the longest
     * infix length minus characterizing_pass_lag. They run after the passes that prove the bound. */
    bool use_characterizing_set;
    uint32_t characterizing_pass_lag;
} conformance_method;

typedef struct pass_sequence {
    gs_suite_iterator iterator;
    uint64_t work_units;
    bool is_exhausted; /* a pass had no tests, so all longer passes are empty too */
} pass_sequence;

typedef struct complete_oracle {
    gs_search *search;
    const conformance_method *method;
    gs_test_basis basis;
    pass_sequence pruned, unpruned;
    uint32_t identifier_pass_count, characterizing_pass_count; /* finished by `unpruned` */
    gs_word pruned_pass_counts;                                /* by state: pruned passes finished */
    bool is_refuted;                                           /* a test has failed since basis was built */
} complete_oracle;

static void *create_oracle(gs_search *search, const gs_oracle_kind *kind) {
    complete_oracle *self = g_new0(complete_oracle, 1);
    self->search = search;
    self->method = kind->variant;
    return self;
}

static bool is_within_horizon(const complete_oracle *self, uint32_t infix_length) {
    return infix_length <= (uint64_t)self->search->horizon + 1;
}

static void start_pass(complete_oracle *self, pass_sequence *sequence, gs_suite_pass pass) {
    gs_word *start_states = &sequence->iterator.start_states;
    const gs_access_tree *access_tree = &self->basis.access_tree;
    bool skip_tested_states = pass.is_pruned && is_within_horizon(self, pass.infix_length);
    start_states->count = 0;
    for (size_t i = 0; i < (pass.identification == GS_IDENTIFY_NONE ? 1 : access_tree->bfs_order.count); i++)
        if (!skip_tested_states ||
            self->pruned_pass_counts.at[access_tree->bfs_order.at[i]] <= pass.infix_length)
            gs_push(*start_states, access_tree->bfs_order.at[i]);
    gs_energy_table_sort_states(&self->search->energies, start_states->at, start_states->count);
    gs_suite_iterator_start_pass(&sequence->iterator, &self->basis, pass);
}

static bool has_pending_characterizing_pass(const complete_oracle *self) {
    return self->method->use_characterizing_set &&
           self->characterizing_pass_count + self->method->characterizing_pass_lag <
               self->identifier_pass_count;
}

static void start_unpruned_pass(complete_oracle *self) {
    if (has_pending_characterizing_pass(self) && !is_within_horizon(self, self->identifier_pass_count))
        start_pass(self, &self->unpruned,
                   (gs_suite_pass){self->characterizing_pass_count, GS_IDENTIFY_CHARACTERIZING_SET, false});
    else
        start_pass(self, &self->unpruned,
                   (gs_suite_pass){self->identifier_pass_count, self->method->identification, false});
}

static void record_pruned_progress(complete_oracle *self) {
    const gs_suite_iterator *iterator = &self->pruned.iterator;
    for (size_t i = 0;
         i < iterator->finished_state_count && is_within_horizon(self, iterator->suite.pass.infix_length);
         i++)
        self->pruned_pass_counts.at[iterator->start_states.at[i]] = iterator->suite.pass.infix_length + 1;
}

static void restart_passes(complete_oracle *self) {
    record_pruned_progress(self);
    gs_resize(self->pruned_pass_counts,
              MAX(self->pruned_pass_counts.count, self->basis.machine->state_count));
    self->identifier_pass_count = self->characterizing_pass_count = 0;
    self->pruned.work_units = self->unpruned.work_units = 0;
    self->is_refuted = self->unpruned.is_exhausted = false;
    self->pruned.is_exhausted = self->method->identification == GS_IDENTIFY_NONE;
    start_pass(self, &self->pruned, (gs_suite_pass){0, self->method->identification, true});
    start_unpruned_pass(self);
}

/* Returns whether every test since basis was built has passed, and basis matches the current hypothesis. */
static bool are_results_current(const complete_oracle *self) {
    const gs_search *search = self->search;
    return !self->is_refuted && search->view.is_current &&
           self->basis.view_generation == search->view.generation &&
           self->basis.machine->input_count == gs_target_inputs(search->target);
}

static void record_passed_depth(complete_oracle *self, int64_t extra_state_count, bool is_pruned) {
    gs_test_evidence *evidence = &self->search->evidence;
    if (!are_results_current(self) || extra_state_count < 0)
        return;
    evidence->pruned_depth = MAX(evidence->pruned_depth, (unsigned)extra_state_count);
    if (!is_pruned)
        evidence->extra_state_count = MAX(evidence->extra_state_count, (int)MIN(extra_state_count, INT_MAX));
}

static void finish_pruned_pass(complete_oracle *self) {
    gs_suite_pass pass = self->pruned.iterator.suite.pass;
    record_pruned_progress(self);
    if (!is_within_horizon(self, pass.infix_length)) {
        self->pruned.is_exhausted = !self->pruned.iterator.has_tests;
        record_passed_depth(self, (int64_t)pass.infix_length - 1, true);
    }
    pass.infix_length++;
    start_pass(self, &self->pruned, pass);
}

static void finish_unpruned_pass(complete_oracle *self) {
    gs_suite_pass pass = self->unpruned.iterator.suite.pass;
    if (pass.identification == GS_IDENTIFY_CHARACTERIZING_SET) {
        self->characterizing_pass_count++;
    } else {
        /* Inequivalent machines of n and m states differ on a word of at most n + m - 1 inputs. */
        int64_t length_offset = pass.identification == GS_IDENTIFY_NONE
                                    ? 2 * (int64_t)self->basis.access_tree.bfs_order.count - 1
                                    : 1;
        self->unpruned.is_exhausted = !self->unpruned.iterator.has_tests;
        record_passed_depth(self,
                            MAX(pass.infix_length - length_offset,
                                self->unpruned.is_exhausted ? (int64_t)self->search->horizon : -1),
                            false);
        self->identifier_pass_count++;
    }
    start_unpruned_pass(self);
}

static pass_sequence *choose_sequence(complete_oracle *self) {
    if (!self->pruned.is_exhausted && is_within_horizon(self, self->pruned.iterator.suite.pass.infix_length))
        return &self->pruned;
    if (self->unpruned.is_exhausted)
        return nullptr;
    bool is_unpruned_required = is_within_horizon(self, self->identifier_pass_count);
    return is_unpruned_required || self->pruned.is_exhausted ||
                   self->unpruned.work_units <= self->pruned.work_units
               ? &self->unpruned
               : &self->pruned;
}

static gs_answer find_counterexample(void *context, uint64_t work_limit, gs_word *counterexample) {
    complete_oracle *self = context;
    gs_search *search = self->search;
    gs_answer result = GS_NOTHING_YET;
    while (result != GS_COUNTEREXAMPLE && gs_search_can_continue(search, work_limit)) {
        if (gs_test_basis_update(&self->basis, search))
            restart_passes(self);
        pass_sequence *sequence = choose_sequence(self);
        if (!sequence && self->basis.view_generation == search->view.generation)
            return GS_FINISHED;
        if (!sequence) {
            gs_test_basis_invalidate(&self->basis);
            continue;
        }
        uint64_t start_work_units = search->target->work_units;
        search->is_proving = sequence == &self->unpruned;
        result = gs_suite_iterator_run_tests(&sequence->iterator, search, work_limit, counterexample);
        search->is_proving = false;
        sequence->work_units += search->target->work_units - start_work_units;
        self->basis.work_units += search->target->work_units - start_work_units;
        self->is_refuted |= result == GS_COUNTEREXAMPLE;
        if (gs_target_is_stopped(search->target))
            gs_test_basis_invalidate(&self->basis); /* the last test may not have run */
        else if (result == GS_FINISHED)
            (sequence == &self->pruned ? finish_pruned_pass : finish_unpruned_pass)(self);
    }
    return result == GS_COUNTEREXAMPLE ? result : GS_NOTHING_YET;
}

/* On a black box, W and Wp must finish the published suite, because it also detects faults beyond the
 * bound. */
static bool is_satisfied(void *context) {
    const complete_oracle *self = context;
    const gs_search *search = self->search;
    if (search->evidence.extra_state_count < 0 ||
        (unsigned)search->evidence.extra_state_count < search->horizon)
        return false;
    if (!gs_target_is_expensive(search->target) || !self->method->use_characterizing_set)
        return true;
    return self->basis.machine && are_results_current(self) &&
           (self->unpruned.is_exhausted ||
            !is_within_horizon(self,
                               self->characterizing_pass_count + self->method->characterizing_pass_lag));
}

static void destroy_oracle(void *context) {
    complete_oracle *self = context;
    gs_suite_iterator_free(&self->pruned.iterator);
    gs_suite_iterator_free(&self->unpruned.iterator);
    gs_test_basis_free(&self->basis);
    gs_word_free(&self->pruned_pass_counts);
    g_free(self);
}

#define COMPLETE_ORACLE_KIND(name, summary, ...)                                                             \
    {name,                                                                                                   \
     summary,                                                                                                \
     2,                                                                                                      \
     &(const conformance_method){__VA_ARGS__},                                                               \
     create_oracle,                                                                                          \
     find_counterexample,                                                                                    \
     is_satisfied,                                                                                           \
     destroy_oracle}

const gs_oracle_kind gs_w_oracle = COMPLETE_ORACLE_KIND(
    "w", "the W-method, to the horizon and then ever deeper", GS_IDENTIFY_HARMONIZED, true, 0);
const gs_oracle_kind gs_wp_oracle =
    COMPLETE_ORACLE_KIND("wp", "the partial W-method", GS_IDENTIFY_HARMONIZED, true, 1);
const gs_oracle_kind gs_hsi_oracle =
    COMPLETE_ORACLE_KIND("hsi", "harmonised state identifiers", GS_IDENTIFY_HARMONIZED, false, 0);
const gs_oracle_kind gs_hads_oracle =
    COMPLETE_ORACLE_KIND("hads", "hybrid adaptive distinguishing sequences: the smallest complete suite here",
                         GS_IDENTIFY_ADAPTIVE, false, 0);
const gs_oracle_kind gs_brute_force_oracle =
    COMPLETE_ORACLE_KIND("brute-force", "every word, shortest first", GS_IDENTIFY_NONE, false, 0);
