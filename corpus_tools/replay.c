#include "corpus_tools/replay.h"

#include "base/hash.h"
#include "base/text.h"
#include "corpus_tools/finding_details.h"

/* The shortest known word for one finding, one transition that mismatches the model, or one wrong logged
 * output. */
typedef struct witness {
    json_t *details; /* all JSON fields except "entries" */
    char *path;
    size_t length;
    uint64_t entry_count;
} witness;

typedef struct witness_table {
    GS_VECTOR(witness) items;
    gs_map indices;
} witness_table;

typedef struct coverage_set {
    GS_VECTOR(bool) is_covered;
    size_t count;
} coverage_set;

typedef struct replay_context {
    gs_observer *observer;
    witness_table findings, mismatches, trace_mismatches;
    coverage_set edges, states, transitions;
    uint64_t step_count, beyond_model_count, unjudged_step_count, assumed_timeout_count;
    /* Of the first file, by path, that has an unknown token and is not from a fuzzer. */
    char *invalid_path, *invalid_token;
} replay_context;

static void mark_covered(coverage_set *coverage, size_t index) {
    gs_reserve(coverage->is_covered, index + 1);
    coverage->count += !coverage->is_covered.at[index];
    coverage->is_covered.at[index] = true;
}

static bool is_better_witness(const witness_table *witnesses, uint64_t key, const char *path, size_t length) {
    uint32_t index = gs_map_get(&witnesses->indices, key);
    if (index == GS_ABSENT)
        return true;
    const witness *best = &witnesses->items.at[index];
    return length != best->length ? length < best->length : g_strcmp0(path, best->path) < 0;
}

/* Counts inputs[0..length), from the file at `path`, as a witness for key. If it is the best so far, returns
 * its details for the caller to extend, and otherwise NULL. path is NULL if no entry is responsible. */
static json_t *update_witness(witness_table *witnesses, uint64_t key, const gs_alphabet *alphabet,
                              const char *path, const gs_symbol *inputs, size_t length) {
    bool is_best = is_better_witness(witnesses, key, path, length);
    if (gs_map_get(&witnesses->indices, key) == GS_ABSENT) {
        gs_map_put(&witnesses->indices, key, (uint32_t)witnesses->items.count);
        gs_push(witnesses->items, (witness){});
    }
    witness *best = &witnesses->items.at[gs_map_get(&witnesses->indices, key)];
    best->entry_count += path != nullptr;
    if (!is_best)
        return nullptr;
    json_t *names = json_array();
    for (size_t i = 0; i < length; i++) {
        g_autofree char *name = gs_alphabet_format_input(alphabet, inputs[i]);
        json_array_append_new(names, json_string(name));
    }
    g_autofree char *file = path ? gs_text_escape_bytes(path, strlen(path)) : nullptr;
    json_decref(best->details);
    g_free(best->path);
    *best = (witness){json_pack("{so ss?}", "inputs", names, "file", file), g_strdup(path), length,
                      best->entry_count};
    return best->details;
}

/* Records the findings from first_index on that have no witness, with the words that the back end gave. */
static void record_unattributed_findings(replay_context *self, uint32_t first_index, const char *path) {
    const gs_target *target = self->observer->target;
    for (uint32_t i = first_index; i < target->findings.count; i++) {
        const gs_word *word = &target->findings.at[i].word;
        if (gs_map_get(&self->findings.indices, i) == GS_ABSENT)
            update_witness(&self->findings, i, target->alphabet, path, word->at, word->count);
    }
}

static void record_findings(replay_context *self, const gs_corpus_entry *entry) {
    const gs_observer *observer = self->observer;
    if (observer->is_timeout_assumed)
        self->assumed_timeout_count++;
    else if (observer->finding_index != GS_ABSENT)
        update_witness(&self->findings, observer->finding_index, observer->target->alphabet, entry->path,
                       entry->word->at, observer->outputs.count);
    record_unattributed_findings(self, observer->first_new_finding_index, entry->path);
}

static void add_finding_details(replay_context *self, gs_symbolizer *symbolizer) {
    const gs_target *target = self->observer->target;
    for (uint32_t i = 0; i < target->findings.count; i++)
        json_object_update_new(self->findings.items.at[gs_map_get(&self->findings.indices, i)].details,
                               gs_finding_serialize_details(&target->findings.at[i], target, symbolizer));
}

static void record_model_coverage(replay_context *self, const gs_corpus_entry *entry) {
    const gs_observer *observer = self->observer;
    const gs_target *target = observer->target;
    size_t matched_length = observer->states.count - 1;
    for (size_t i = 0; i <= matched_length; i++) {
        mark_covered(&self->states, observer->states.at[i]);
        if (i < matched_length)
            mark_covered(&self->transitions,
                         (size_t)observer->states.at[i] * observer->model->input_count + entry->word->at[i]);
    }
    if (!observer->has_mismatch) {
        self->unjudged_step_count += observer->outputs.count - matched_length;
        self->beyond_model_count +=
            matched_length < observer->outputs.count && entry->word->at[matched_length] & GS_TRANSIENT_FLAG;
        return;
    }
    gs_state state = gs_last(observer->states);
    gs_symbol input = entry->word->at[matched_length];
    json_t *details = update_witness(&self->mismatches, gs_pack_pair(state, input), target->alphabet,
                                     entry->path, entry->word->at, matched_length + 1);
    if (details)
        json_object_update_new(
            details,
            json_pack("{ss ss}", "model",
                      gs_target_output_name(target, gs_mealy_get_edge(observer->model, state, input).output),
                      "target", gs_target_output_name(target, observer->outputs.at[matched_length])));
}

static void record_trace_mismatch(replay_context *self, const gs_corpus_entry *entry) {
    const gs_target *target = self->observer->target;
    gs_output_mismatch mismatch =
        gs_trace_find_mismatch(entry->details, &self->observer->outputs, target->outputs);
    const gs_logged_output *logged = mismatch.logged;
    if (!logged)
        return;
    gs_symbol input =
        gs_alphabet_get_message(target->alphabet, entry->word->at[logged->step])->declared_input;
    uint64_t key = gs_hash_bytes(gs_pack_pair(input, mismatch.observed), logged->text, strlen(logged->text));
    json_t *details = update_witness(&self->trace_mismatches, key, target->alphabet, entry->path,
                                     entry->word->at, logged->step + 1);
    if (details)
        json_object_update_new(details, json_pack("{ss ss}", "trace", logged->text, "target",
                                                  gs_target_output_name(target, mismatch.observed)));
}

static void record_unknown_token(replay_context *self, const gs_corpus_entry *entry) {
    if (!entry->details->unknown_count || entry->details->is_from_fuzzer ||
        (self->invalid_path && strcmp(self->invalid_path, entry->path) < 0))
        return;
    g_free(self->invalid_path);
    g_free(self->invalid_token);
    self->invalid_path = g_strdup(entry->path);
    self->invalid_token = g_strdup(entry->details->first_unknown);
}

static void report_unknown_token(const replay_context *self, gs_fault *fault) {
    g_autofree char *file = gs_text_make_printable(self->invalid_path);
    gs_fault_set(
        fault,
        "%s, %s is an unknown token, so the word that ran is not the word in the file\n"
        "  Correct it, or declare it as an input. In a text trace, write an output as  INPUT / OUTPUT\n"
        "  and start a comment with #. `greystate corpus convert` removes unknown tokens.",
        file, self->invalid_token);
}

/* Would the last word be reported, as a witness or as a mismatch at its last step? */
static bool is_reportable(const replay_context *self, const gs_corpus_entry *entry) {
    const gs_observer *observer = self->observer;
    return is_better_witness(&self->findings, observer->finding_index, entry->path,
                             observer->outputs.count) ||
           (observer->has_mismatch && observer->states.count == observer->outputs.count);
}

static bool replay_entry(void *context, const gs_corpus_entry *entry, gs_fault *fault) {
    replay_context *self = context;
    gs_observer *observer = self->observer;
    if (!gs_observer_run_entry(observer, entry, fault) ||
        (observer->is_timeout_assumed && is_reportable(self, entry) &&
         !gs_observer_verify_timeout(observer, entry->word, fault)))
        return false;
    self->step_count += observer->outputs.count;
    for (size_t i = 0; i < observer->edges.count; i++)
        mark_covered(&self->edges, observer->edges.at[i].edge);
    record_findings(self, entry);
    record_trace_mismatch(self, entry);
    record_unknown_token(self, entry);
    if (observer->model)
        record_model_coverage(self, entry);
    return true;
}

static int compare_witnesses(const void *left, const void *right) {
    const witness *a = left, *b = right;
    return a->length != b->length ? (a->length > b->length) - (a->length < b->length)
                                  : g_strcmp0(a->path, b->path);
}

/* Returns the witnesses as a JSON array, and frees the table. */
static json_t *serialize_witnesses(witness_table *witnesses) {
    if (witnesses->items.count)
        qsort(witnesses->items.at, witnesses->items.count, sizeof(witness), compare_witnesses);
    json_t *list = json_array();
    for (size_t i = 0; i < witnesses->items.count; i++) {
        witness *current = &witnesses->items.at[i];
        json_object_set_new(current->details, "entries", json_integer((json_int_t)current->entry_count));
        json_array_append_new(list, current->details);
        g_free(current->path);
    }
    gs_release(witnesses->items);
    gs_map_free(&witnesses->indices);
    return list;
}

static json_t *serialize_coverage(const coverage_set *coverage, size_t total) {
    return json_pack("{sI sI}", "covered", (json_int_t)coverage->count, "total", (json_int_t)total);
}

/* Nothing runs after a finding, so the transitions of the halted sink do not count. */
static void add_model_report(replay_context *self, json_t *report) {
    const gs_mealy *model = self->observer->model;
    size_t transition_count = 0;
    for (gs_state state = 0; state < model->state_count; state++) {
        gs_symbol input_count = gs_mealy_is_halted(model, state) ? 0 : model->input_count;
        for (gs_symbol input = 0; input < input_count; input++)
            transition_count += gs_mealy_has_edge(model, state, input);
    }
    json_object_update_new(
        report, json_pack("{so so sI sI so}", "states", serialize_coverage(&self->states, model->state_count),
                          "transitions", serialize_coverage(&self->transitions, transition_count),
                          "beyond_model", (json_int_t)self->beyond_model_count, "unjudged_steps",
                          (json_int_t)self->unjudged_step_count, "disagreements",
                          serialize_witnesses(&self->mismatches)));
}

json_t *gs_corpus_replay(gs_corpus_stream *stream, gs_observer *observer, gs_symbolizer *symbolizer,
                         gs_fault *fault) {
    replay_context self = {.observer = observer};
    bool is_complete = gs_corpus_stream_visit_entries(stream, replay_entry, &self, fault);
    if (self.invalid_path)
        report_unknown_token(&self, fault);
    record_unattributed_findings(&self, 0, nullptr);
    add_finding_details(&self, symbolizer);
    json_t *report = json_pack("{si sb sI}", "format", 1, "complete", is_complete, "assumed_timeouts",
                               (json_int_t)self.assumed_timeout_count);
    json_object_update_new(report, gs_corpus_counts_serialize(&stream->counts));
    json_object_set_new(report, "steps", json_integer((json_int_t)self.step_count));
    json_object_set_new(report, "findings", serialize_witnesses(&self.findings));
    json_object_set_new(report, "trace_disagreements", serialize_witnesses(&self.trace_mismatches));
    size_t edge_count = 0;
    if (gs_target_get_coverage(observer->target, &edge_count) && edge_count)
        json_object_set_new(report, "edges", serialize_coverage(&self.edges, edge_count));
    if (observer->model)
        add_model_report(&self, report);
    g_free(self.invalid_path);
    g_free(self.invalid_token);
    gs_release(self.edges.is_covered);
    gs_release(self.states.is_covered);
    gs_release(self.transitions.is_covered);
    return report;
}
