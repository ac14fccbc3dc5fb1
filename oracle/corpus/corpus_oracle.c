/* Each entry runs once. Its word and outputs are stored as a *trace*, and later hypotheses are checked
 * against the traces alone, in a *pass*.
 *
 * This oracle is first in the chain, and two kinds of work could make it starve the others. On a program with
 * a counter, one long trace refutes every successive hypothesis, so after its first few counterexamples a
 * trace is *throttled*. Mutated messages are expensive to classify, so their entries are queued in a
 * *backlog*. Both are suspended while budget_steps is not positive. That budget is the steps of the other
 * oracles, minus those spent on the backlog and a multiple of those spent on refinement with this oracle's
 * counterexamples. */
#include "oracle/corpus/corpus_oracle.h"

#include "corpus_tools/feed.h"
#include "oracle/corpus/alphabet_extension.h"

enum {
    UNTHROTTLED_COUNTEREXAMPLE_COUNT = 2, /* per trace */
    INITIAL_BUDGET_STEPS = 1 << 16,
    REFINEMENT_CHARGE_FACTOR = 8, /* a fuzzer's long words give few states for a step */
    RERUN_THRESHOLD = 3,          /* repeats of a counterexample before its trace is rerun */
    SMALL_PASS_SYMBOLS = 1 << 12, /* with fewer symbols, a pass runs in every round */
    PASS_SYMBOLS_PER_STEP = 2,    /* symbols that one search step amortizes */
    CACHED_PASS_SYMBOLS_PER_STEP = 1 << 10,
    SCAN_STEPS_PER_ENTRY = 1 << 10, /* search steps that amortize an early scan of one file */
    MAX_PENDING_SEED_COUNT = 64,
    MAX_BACKLOG_BYTES = 1 << 26, /* a larger backlog is processed regardless of budget */
};

typedef struct corpus_trace {
    size_t offset; /* into inputs and outputs */
    uint32_t length;
    uint32_t counterexample_count;
    uint32_t last_mismatch_length, repeat_count; /* of its last counterexample; consecutive repeats */
    bool is_retained;                            /* if false, discarded once it matches a hypothesis */
} corpus_trace;

typedef struct corpus_oracle {
    gs_search *search;
    gs_feed *feed; /* NULL until a corpus is added */
    gs_test_contexts contexts;
    gs_word entry, entry_outputs;
    GQueue backlog; /* of GString, in the fuzz encoding */
    size_t backlog_bytes;
    gs_word_reader *reader;

    GS_VECTOR(corpus_trace) traces;
    gs_word inputs, outputs;
    gs_map word_hashes;         /* hashes of the words that were run */
    gs_map covered_transitions; /* taken by at least one entry */
    size_t seeded_count;        /* traces published to the explorer as seeds */
    uint64_t discarded_count;

    /* The current pass, which also covers traces that are added after it starts. */
    size_t checked_count;
    uint64_t pass_round, work_at_pass_start;
    uint32_t pass_state_count;
    bool has_skipped_trace; /* the pass skipped a throttled trace */

    int64_t budget_steps;
    gs_answer last_answer;
    uint64_t work_at_answer, round_at_scan;
    uint64_t work_since_scan; /* by other oracles */
} corpus_oracle;

static void *corpus_oracle_create(gs_search *search, const gs_oracle_kind *kind) {
    (void)kind;
    corpus_oracle *self = g_new(corpus_oracle, 1);
    *self = (corpus_oracle){.search = search,
                            .contexts.search = search,
                            .budget_steps = INITIAL_BUDGET_STEPS,
                            .last_answer = GS_NOTHING_YET};
    return self;
}

static void free_string(void *string) {
    g_string_free(string, TRUE);
}

static void corpus_oracle_destroy(void *context) {
    corpus_oracle *self = context;
    gs_feed_destroy(self->feed);
    gs_word_reader_destroy(self->reader);
    g_queue_clear_full(&self->backlog, free_string);
    gs_test_contexts_free(&self->contexts);
    gs_word_free(&self->entry);
    gs_word_free(&self->entry_outputs);
    gs_word_free(&self->inputs);
    gs_word_free(&self->outputs);
    gs_release(self->traces);
    gs_map_free(&self->word_hashes);
    gs_map_free(&self->covered_transitions);
    g_free(self);
}

/* Importing entries */

/* Runs self->entry and stores its outputs in self->entry_outputs. Truncates the entry one input after a
 * finding; that input shows that the target has halted. */
static void run_entry(corpus_oracle *self) {
    gs_target *target = self->search->target;
    gs_reserve(self->entry_outputs, self->entry.count);
    gs_target_reset(target);
    gs_target_run_inputs(target, self->entry.at, self->entry.count, self->entry_outputs.at);
    self->search->test_count++;
    while (self->entry.count > 1 && self->entry_outputs.at[self->entry.count - 2] == GS_HALTED)
        self->entry.count--;
}

/* A fuzzer saved the entry for new coverage, most likely on the transitions that no earlier entry took. Their
 * source states share one unit of reward. If there are none, the last state gets it. */
static void reward_states(corpus_oracle *self) {
    const gs_mealy *hypothesis = self->search->hypothesis;
    gs_energy_table *energies = &self->search->energies;
    GS_VECTOR(gs_state) rewarded_states = {};
    gs_state state = 0, last_state = 0;
    for (size_t i = 0; i < self->entry.count && self->entry_outputs.at[i] != GS_HALTED; i++) {
        gs_symbol input = self->entry.at[i];
        last_state = state;
        gs_energy_table_get_statistics(energies, state)->hit_count++;
        if (gs_map_get(&self->covered_transitions, gs_pack_pair(state, input)) == GS_ABSENT) {
            gs_map_put(&self->covered_transitions, gs_pack_pair(state, input), 0);
            gs_push(rewarded_states, state);
        }
        if (input >= hypothesis->input_count ||
            gs_mealy_get_edge(hypothesis, state, input).output != self->entry_outputs.at[i])
            break;
        state = gs_mealy_get_edge(hypothesis, state, input).to;
    }
    if (rewarded_states.count == 0)
        gs_push(rewarded_states, last_state);
    for (size_t i = 0; i < rewarded_states.count; i++)
        gs_energy_table_get_statistics(energies, rewarded_states.at[i])->reward +=
            1 / (float)rewarded_states.count;
    gs_release(rewarded_states);
}

static bool has_transient_symbol(const gs_word *word) {
    gs_symbol bits = 0;
    for (size_t i = 0; i < word->count; i++)
        bits |= word->at[i];
    return bits & GS_TRANSIENT_FLAG;
}

static void record_trace(corpus_oracle *self) {
    gs_target *target = self->search->target;
    uint64_t hash = gs_word_hash(self->entry.at, self->entry.count);
    if (self->entry.count == 0 || gs_map_get(&self->word_hashes, hash) != GS_ABSENT)
        return;
    run_entry(self);
    if (gs_target_is_stopped(target))
        return;
    gs_map_put(&self->word_hashes, hash, 0);
    reward_states(self);
    size_t size_bytes = (self->inputs.count + self->entry.count) * 2 * sizeof(gs_symbol) +
                        self->traces.count * sizeof(corpus_trace);
    gs_push(self->traces, (corpus_trace){.offset = self->inputs.count,
                                         .length = (uint32_t)self->entry.count,
                                         .is_retained = size_bytes <= self->search->memory_limit_bytes / 2});
    gs_word_append(&self->inputs, self->entry.at, self->entry.count);
    gs_word_append(&self->outputs, self->entry_outputs.at, self->entry.count);
}

/* An entry with mutated messages runs immediately and unmodified, to detect its findings. */
static void import_entry(corpus_oracle *self) {
    gs_alphabet *alphabet = self->search->target->alphabet;
    gs_fault fault = {};
    if (!gs_feed_verify_entry(self->feed, self->search->target, &self->entry, &fault)) {
        gs_target_set_error(self->search->target, "%s", fault.text);
        return;
    }
    if (!has_transient_symbol(&self->entry)) {
        record_trace(self);
        return;
    }
    run_entry(self);
    self->entry.count -= self->entry_outputs.at[self->entry.count - 1] == GS_HALTED;
    GString *encoded_entry = g_string_new(nullptr);
    gs_word_encode(alphabet, GS_ENCODING_FUZZ, self->entry.at, self->entry.count, encoded_entry, nullptr);
    g_queue_push_tail(&self->backlog, encoded_entry);
    self->backlog_bytes += encoded_entry->len;
    gs_alphabet_clear_transients(alphabet);
}

/* Resolves the oldest backlog entry to a word of alphabet inputs, and records its trace. */
static void process_backlog_entry(corpus_oracle *self) {
    gs_target *target = self->search->target;
    uint64_t start_work = target->work_units;
    g_autoptr(GString) encoded_entry = g_queue_pop_head(&self->backlog);
    self->backlog_bytes -= encoded_entry->len;
    gs_word_reader_decode(self->reader, GS_ENCODING_FUZZ, (const uint8_t *)encoded_entry->str,
                          encoded_entry->len, &self->entry);
    gs_resolve_transient_symbols(&self->contexts, &self->entry);
    gs_alphabet_clear_transients(target->alphabet);
    record_trace(self);
    self->budget_steps -= (int64_t)(target->work_units - start_work) + 1;
}

static void publish_seeds(corpus_oracle *self) {
    gs_words *seeds = &self->search->seeds;
    for (; self->seeded_count < self->checked_count && seeds->count < MAX_PENDING_SEED_COUNT;
         self->seeded_count++) {
        const corpus_trace *trace = &self->traces.at[self->seeded_count];
        gs_words_add(seeds, self->inputs.at + trace->offset, trace->length);
    }
}

static void scan_sources(corpus_oracle *self) {
    gs_fault fault = {};
    if (!gs_feed_scan_sources(self->feed, &fault))
        gs_target_set_error(self->search->target, "%s", fault.text);
}

/* Checking traces */

static void start_pass(corpus_oracle *self) {
    self->checked_count = 0;
    self->has_skipped_trace = false;
    self->pass_round = self->search->round;
    self->work_at_pass_start = self->search->target->work_units;
    self->pass_state_count = self->search->hypothesis->state_count;
}

static bool is_pass_stale(const corpus_oracle *self) {
    return self->pass_round != self->search->round || self->has_skipped_trace;
}

/* Such evidence leads to a verdict, before which every known counterexample must be reported. */
static bool has_conclusive_evidence(const gs_search *search) {
    return search->evidence.extra_state_count > 0 || search->evidence.is_exhaustive;
}

static bool is_pass_due(const corpus_oracle *self) {
    const gs_search *search = self->search;
    if (!is_pass_stale(self) || self->checked_count < self->traces.count)
        return false;
    if (self->pass_round == search->round && self->budget_steps <= 0)
        return false;
    uint32_t state_count = search->hypothesis->state_count;
    uint64_t symbol_budget = (search->target->work_units - self->work_at_pass_start) *
                             (search->target->tree ? CACHED_PASS_SYMBOLS_PER_STEP : PASS_SYMBOLS_PER_STEP);
    return has_conclusive_evidence(search) || self->inputs.count < SMALL_PASS_SYMBOLS + symbol_budget ||
           state_count < self->pass_state_count ||
           state_count - self->pass_state_count > self->pass_state_count / 4;
}

/* Returns the length of the shortest prefix of trace whose outputs differ from the hypothesis, or 0. */
static uint32_t find_mismatch(const corpus_oracle *self, const corpus_trace *trace) {
    const gs_mealy *hypothesis = self->search->hypothesis;
    const gs_symbol *inputs = self->inputs.at + trace->offset, *outputs = self->outputs.at + trace->offset;
    gs_state state = 0;
    for (uint32_t i = 0; i < trace->length; i++) {
        gs_edge edge = gs_mealy_get_edge(hypothesis, state, inputs[i]);
        if (edge.output != outputs[i])
            return i + 1;
        state = edge.to;
    }
    return 0;
}

/* Advances the pass to the next trace that refutes the hypothesis. Returns the mismatch length, or 0. */
static uint32_t continue_pass(corpus_oracle *self) {
    for (; self->checked_count < self->traces.count; self->checked_count++) {
        const corpus_trace *trace = &self->traces.at[self->checked_count];
        bool is_throttled = trace->counterexample_count >= UNTHROTTLED_COUNTEREXAMPLE_COUNT &&
                            self->budget_steps <= 0 && trace->is_retained;
        uint32_t length = is_throttled ? 0 : find_mismatch(self, trace);
        if (length)
            return length;
        self->has_skipped_trace |= is_throttled;
        if (!trace->is_retained) {
            self->inputs.count = self->outputs.count = trace->offset;
            self->traces.count--;
            self->discarded_count++;
            break;
        }
    }
    return 0;
}

/* Counts consecutive mismatches at length, and returns true if trace must be rerun. A counterexample that the
 * learner cannot use may be due to an output that a nondeterministic target produced only once. */
static bool record_mismatch(corpus_trace *trace, uint32_t length) {
    trace->repeat_count = trace->last_mismatch_length == length ? trace->repeat_count + 1 : 1;
    trace->last_mismatch_length = length;
    return trace->repeat_count == RERUN_THRESHOLD + 1;
}

static bool find_refuting_trace(corpus_oracle *self, gs_word *counterexample) {
    gs_target *target = self->search->target;
    for (uint32_t length; !gs_target_is_stopped(target) && (length = continue_pass(self));) {
        corpus_trace *trace = &self->traces.at[self->checked_count];
        if (!record_mismatch(trace, length)) {
            trace->counterexample_count++;
            gs_word_assign(counterexample, self->inputs.at + trace->offset, length);
            return true;
        }
        gs_word_assign(&self->entry, self->inputs.at + trace->offset, trace->length);
        run_entry(self);
        if (!gs_target_is_stopped(target))
            memcpy(self->outputs.at + trace->offset, self->entry_outputs.at,
                   trace->length * sizeof(gs_symbol));
    }
    return false;
}

/* The oracle */

static bool has_unlearned_inputs(const gs_search *search) {
    return search->hypothesis->input_count < gs_target_inputs(search->target);
}

static gs_answer drain_corpus(corpus_oracle *self, uint64_t work_limit, gs_word *counterexample) {
    gs_search *search = self->search;
    if (gs_feed_is_scan_due(self->feed))
        scan_sources(self);
    while (!has_unlearned_inputs(search) && !gs_target_is_stopped(search->target)) {
        if (find_refuting_trace(self, counterexample))
            return GS_COUNTEREXAMPLE;
        publish_seeds(self);
        bool is_backlog_full = self->backlog_bytes > MAX_BACKLOG_BYTES,
             has_new_entry = !is_backlog_full && gs_feed_has_new_entry(self->feed);
        if (!has_new_entry && is_pass_due(self))
            start_pass(self);
        else if (!has_new_entry && !is_backlog_full && (self->budget_steps <= 0 || !self->backlog.length))
            return GS_FINISHED;
        else if (!gs_search_can_continue(search, work_limit))
            break;
        else if (has_new_entry && gs_feed_read_entry(self->feed, &self->entry))
            import_entry(self);
        else
            process_backlog_entry(self);
    }
    return GS_NOTHING_YET;
}

/* The target's work since last_answer was spent either on this oracle's counterexample or by other
 * oracles. */
static void update_budget(corpus_oracle *self) {
    int64_t work = (int64_t)(self->search->target->work_units - self->work_at_answer);
    if (self->last_answer == GS_COUNTEREXAMPLE)
        self->budget_steps -= REFINEMENT_CHARGE_FACTOR * work;
    if (self->last_answer == GS_FINISHED) {
        self->budget_steps += work;
        self->work_since_scan += (uint64_t)work;
    }
    if (has_conclusive_evidence(self->search))
        self->budget_steps = MAX(self->budget_steps, 1);
}

static gs_answer find_counterexample(void *context, uint64_t work_limit, gs_word *counterexample) {
    corpus_oracle *self = context;
    if (!self->feed)
        return GS_FINISHED;
    update_budget(self);
    self->last_answer = drain_corpus(self, work_limit, counterexample);
    self->work_at_answer = self->search->target->work_units;
    return self->last_answer;
}

/* No work is deferred before a verdict. While other oracles are searching, this is called after every slice,
 * so an early directory scan runs only once per hypothesis, and then only when their work amortizes it. */
static bool is_satisfied(void *context) {
    corpus_oracle *self = context;
    if (!self->feed)
        return true;
    const gs_search *search = self->search;
    uint64_t work_units = search->target->work_units, work_since_scan = self->work_since_scan;
    bool are_others_idle = work_units == self->work_at_answer;
    bool is_scan_amortized =
        (work_since_scan == 0 && are_others_idle) ||
        work_since_scan / SCAN_STEPS_PER_ENTRY >= gs_feed_get_counts(self->feed)->entry_count;
    if (!self->backlog.length && (self->round_at_scan != search->round || is_scan_amortized)) {
        self->round_at_scan = search->round;
        self->work_since_scan = 0;
        scan_sources(self);
    }
    if (has_unlearned_inputs(search) || gs_target_is_stopped(search->target))
        return false;
    if (is_pass_stale(self) || (are_others_idle && self->backlog.length))
        self->budget_steps = MAX(self->budget_steps, (int64_t)(work_units / 4) + 1);
    if (is_pass_stale(self))
        start_pass(self);
    return !continue_pass(self) && !self->backlog.length && !gs_feed_has_new_entry(self->feed);
}

const gs_oracle_kind gs_corpus_oracle = {
    .name = "corpus",
    .summary = "a fuzzer's inputs, live or finished, and recorded traces",
    .create = corpus_oracle_create,
    .find_counterexample = find_counterexample,
    .is_satisfied = is_satisfied,
    .destroy = corpus_oracle_destroy,
};

static gs_feed *get_or_create_feed(gs_oracle *oracle, const char *path, gs_fault *fault) {
    corpus_oracle *self = gs_oracle_get_instance(oracle, &gs_corpus_oracle);
    if (!self) {
        gs_fault_set(fault, "no oracle in the chain would read %s: add \"corpus\" to --oracles", path);
        return nullptr;
    }
    if (!self->feed) {
        self->feed = gs_feed_create(oracle->search.target->alphabet);
        self->reader = gs_word_reader_create(oracle->search.target->alphabet);
    }
    return self->feed;
}

bool gs_oracle_add_corpus(gs_oracle *oracle, const char *path, const char *encoding, gs_fault *fault) {
    gs_encoding parsed_encoding = GS_ENCODING_UNSPECIFIED;
    gs_feed *feed = gs_encoding_find(encoding, &parsed_encoding, fault)
                        ? get_or_create_feed(oracle, path, fault)
                        : nullptr;
    return feed && gs_feed_add_corpus(feed, path, parsed_encoding, fault);
}

bool gs_corpus_oracle_watch_path(gs_oracle *oracle, const char *path, gs_fault *fault) {
    gs_feed *feed = get_or_create_feed(oracle, path, fault);
    if (feed)
        gs_feed_watch_path(feed, path);
    return feed != nullptr;
}

json_t *gs_corpus_oracle_get_statistics(const gs_oracle *oracle) {
    const corpus_oracle *self = gs_oracle_get_instance(oracle, &gs_corpus_oracle);
    if (!self || !self->feed)
        return nullptr;
    const gs_target *target = oracle->search.target;
    json_t *statistics = gs_corpus_counts_serialize(gs_feed_get_counts(self->feed)),
           *discovered = json_array();
    for (gs_symbol input = target->alphabet->declared_count; input < gs_target_inputs(target); input++)
        json_array_append_new(discovered, json_string(gs_target_input_name(target, input)));
    json_object_update_new(statistics, json_pack("{sI so si}", "not_kept", (json_int_t)self->discarded_count,
                                                 "discovered", discovered, "discovered_limit",
                                                 GS_MAX_EXTENSION_INPUT_COUNT));
    return statistics;
}
