#include "oracle/explorer/directed_search.h"

#include <stdlib.h>

enum {
    RELATION_LESS = 1,
    RELATION_EQUAL = 2,
    RELATION_GREATER = 4,
    ALL_RELATIONS = RELATION_LESS | RELATION_EQUAL | RELATION_GREATER,

    MAX_GOAL_COUNT = 1 << 18,
    MAX_OCCURRENCE_COUNT = 32,
    MAX_VALUE_DISTANCE = 1 << 16, /* between a counter's value and the critical value */
    VALUE_MARGIN = 24,            /* how far a path may take the counter outside that interval */
    MAX_NODE_COUNT = 1 << 18,
    NODES_PER_STEP = 16, /* search nodes that cost as much as one step */
    MAX_PLAN_COUNT = 4,
    TOURNAMENT_SIZE = 8,
    RESCAN_COST_FACTOR = 16, /* steps between two scans for counters, per 64 bounds scanned */
};

/* A step that executes a comparison. */
typedef struct comparison_occurrence {
    uint32_t signature; /* of the preceding step */
    gs_symbol input;
    int32_t critical_value; /* the variable's value before the step for which operand == constant */
} comparison_occurrence;

/* A comparison of one variable at one code location. */
typedef struct comparison_goal {
    uint32_t variable;
    uint32_t observation_count;
    uint32_t spent_steps;
    uint8_t covered_relations;                    /* bit mask */
    GS_VECTOR(comparison_occurrence) occurrences; /* a reservoir sample */
} comparison_goal;

typedef struct search_node {
    uint32_t signature, parent;
    int32_t value;
    gs_symbol input;
} search_node;

struct gs_directed_search {
    gs_rollouts *rollouts;
    GS_VECTOR(comparison_goal) goals;
    gs_map goal_indices;
    gs_word counter_goals; /* indices of the goals whose variable is a counter */
    uint64_t next_scan_work;
    GS_VECTOR(int32_t) previous_values;
    GS_VECTOR(search_node) nodes;
    GS_VECTOR(const comparison_occurrence *) goal_occurrences; /* by signature, for the current goal */
    GS_VECTOR(uint64_t) visited;                               /* one bit per signature and value */
    gs_word prefix, node_path;
};

gs_directed_search *gs_directed_search_create(gs_rollouts *rollouts) {
    gs_directed_search *self = g_new0(gs_directed_search, 1);
    self->rollouts = rollouts;
    return self;
}

void gs_directed_search_destroy(gs_directed_search *self) {
    for (size_t i = 0; i < self->goals.count; i++)
        gs_release(self->goals.at[i].occurrences);
    gs_release(self->goals);
    gs_release(self->goal_occurrences);
    gs_release(self->previous_values);
    gs_release(self->nodes);
    gs_release(self->visited);
    gs_map_free(&self->goal_indices);
    gs_word_free(&self->counter_goals);
    gs_word_free(&self->prefix);
    gs_word_free(&self->node_path);
    g_free(self);
}

static uint8_t get_relation(int32_t value, int32_t critical_value) {
    return value < critical_value    ? RELATION_LESS
           : value == critical_value ? RELATION_EQUAL
                                     : RELATION_GREATER;
}

static void record_comparison(gs_directed_search *self, const gs_comparison *comparison, uint32_t signature,
                              gs_symbol input) {
    uint64_t key = gs_pack_pair(comparison->code_offset, comparison->value_index);
    uint32_t goal_index = gs_map_get(&self->goal_indices, key);
    if (comparison->value_index >= self->previous_values.count ||
        (goal_index == GS_ABSENT && self->goals.count == MAX_GOAL_COUNT))
        return;
    if (goal_index == GS_ABSENT) {
        gs_map_put(&self->goal_indices, key, goal_index = (uint32_t)self->goals.count);
        gs_push(self->goals, (comparison_goal){.variable = comparison->value_index});
    }
    comparison_goal *goal = &self->goals.at[goal_index];
    goal->covered_relations |= get_relation(comparison->operand, comparison->constant);
    if (goal->occurrences.count && gs_last(goal->occurrences).signature == signature)
        return;
    size_t slot = goal->observation_count++;
    if (slot < MAX_OCCURRENCE_COUNT)
        gs_resize(goal->occurrences, slot + 1);
    else if ((slot = gs_random_draw_below(&self->rollouts->search->random, slot + 1)) >= MAX_OCCURRENCE_COUNT)
        return;
    uint32_t critical_value = (uint32_t)comparison->constant - (uint32_t)comparison->operand +
                              (uint32_t)self->previous_values.at[comparison->value_index];
    goal->occurrences.at[slot] = (comparison_occurrence){signature, input, (int32_t)critical_value};
}

void gs_directed_search_trace_comparisons(gs_directed_search *self, uint32_t entry_index) {
    gs_target *target = self->rollouts->search->target;
    gs_rollouts_start_at_entry(self->rollouts, entry_index);
    const gs_archive *archive = &self->rollouts->archive;
    if (gs_target_is_stopped(target) || gs_archive_is_no_op(archive, self->rollouts->signature))
        return;
    gs_resize(self->previous_values, archive->last_values.count);
    memcpy(self->previous_values.at, archive->last_values.at,
           archive->last_values.count * sizeof *archive->last_values.at);
    self->prefix.count = 0;
    gs_target_append_word(target, &self->prefix);
    gs_backend *backend = target->backend;
    for (gs_symbol input = 0; input < gs_target_inputs(target); input++) {
        size_t comparison_count = 0;
        const gs_comparison *comparisons = backend->ops->trace_comparisons(
            backend, input ? nullptr : &self->prefix, input, &comparison_count);
        for (size_t i = 0; i < comparison_count; i++)
            record_comparison(self, &comparisons[i], self->rollouts->signature, input);
        target->work_units += comparison_count / (2 * NODES_PER_STEP);
    }
}

static void find_counter_goals(gs_directed_search *self) {
    const gs_archive *archive = &self->rollouts->archive;
    size_t variable_count = self->previous_values.count;
    g_autofree bool *is_counter = g_new0(bool, variable_count + 1);
    for (uint32_t variable = 0; variable < variable_count; variable++)
        is_counter[variable] = gs_archive_is_counter(archive, variable);
    self->counter_goals.count = 0;
    for (uint32_t i = 0; i < self->goals.count; i++) {
        const comparison_goal *candidate = &self->goals.at[i];
        if (is_counter[candidate->variable] &&
            llabs((int64_t)candidate->occurrences.at[0].critical_value -
                  self->previous_values.at[candidate->variable]) < MAX_VALUE_DISTANCE)
            gs_push(self->counter_goals, i);
    }
    uint64_t scan_cost = (variable_count * archive->signatures.count + self->goals.count) / 64;
    self->next_scan_work = self->rollouts->search->target->work_units + RESCAN_COST_FACTOR * scan_cost + 4096;
}

/* A comparison with all relations covered may still be one operand of a compound condition, so it keeps a low
 * priority. */
static comparison_goal *select_goal(gs_directed_search *self) {
    enum { COVERED_GOAL_PENALTY = 16 };
    comparison_goal *best_goal = nullptr;
    uint64_t min_cost = UINT64_MAX;
    for (int i = 0; i < TOURNAMENT_SIZE && self->counter_goals.count; i++) {
        comparison_goal *candidate = &self->goals.at[self->counter_goals.at[gs_random_draw_below(
            &self->rollouts->search->random, self->counter_goals.count)]];
        uint64_t cost = (candidate->spent_steps + UINT64_C(1000)) *
                        (candidate->covered_relations == ALL_RELATIONS ? COVERED_GOAL_PENALTY : 1);
        if (cost < min_cost) {
            min_cost = cost;
            best_goal = candidate;
        }
    }
    return best_goal;
}

static bool mark_visited(gs_directed_search *self, size_t bit_index) {
    uint64_t *block = &self->visited.at[bit_index / 64], mask = UINT64_C(1) << bit_index % 64;
    bool is_new = !(*block & mask);
    *block |= mask;
    return is_new;
}

/* Searches the counter automaton breadth first. Each edge is included with probability effective_count /
 * attempt_count. Returns the index of the node that reaches goal, or GS_ABSENT. */
static uint32_t plan_path(gs_directed_search *self, const comparison_goal *goal,
                          const comparison_occurrence *required_occurrence, uint8_t relations,
                          int32_t value) {
    const gs_archive *archive = &self->rollouts->archive;
    gs_random *random = &self->rollouts->search->random;
    int32_t critical_value = goal->occurrences.at[0].critical_value;
    int64_t min_value = (int64_t)MIN(value, critical_value) - VALUE_MARGIN,
            max_value = (int64_t)MAX(value, critical_value) + VALUE_MARGIN;
    size_t range_size = (size_t)(max_value - min_value + 1);
    self->nodes.count = 0;
    if (range_size > MAX_VALUE_DISTANCE ||
        range_size * archive->signatures.count > 64 * (size_t)MAX_NODE_COUNT)
        return GS_ABSENT;
    gs_resize(self->visited, range_size * archive->signatures.count / 64 + 1);
    memset(self->visited.at, 0, self->visited.count * sizeof *self->visited.at);
    gs_push(self->nodes, (search_node){self->rollouts->signature, GS_ABSENT, value, 0});
    gs_resize(self->goal_occurrences, archive->signatures.count);
    memset(self->goal_occurrences.at, 0, self->goal_occurrences.count * sizeof *self->goal_occurrences.at);
    for (size_t i = 0; i < goal->occurrences.count; i++)
        if (!required_occurrence || required_occurrence == &goal->occurrences.at[i])
            self->goal_occurrences.at[goal->occurrences.at[i].signature] = &goal->occurrences.at[i];
    uint64_t salt = gs_random_draw_u64(random);
    for (uint32_t node_index = 0; node_index < self->nodes.count && node_index < MAX_NODE_COUNT;
         node_index++) {
        search_node current = self->nodes.at[node_index];
        const comparison_occurrence *goal_occurrence = self->goal_occurrences.at[current.signature];
        if (goal_occurrence && get_relation(current.value, goal_occurrence->critical_value) & relations)
            return node_index;
        const gs_step_signature *signature = &archive->signatures.at[current.signature];
        for (size_t i = 0; i < signature->effective_inputs.count; i++) {
            gs_symbol input = signature->effective_inputs.at[i];
            gs_input_statistics statistics = signature->input_statistics[input];
            int64_t next_value = 0;
            if ((statistics.effective_count < statistics.attempt_count &&
                 (gs_mix_bits(salt + gs_pack_pair(current.signature, input)) & 0xffff) *
                         statistics.attempt_count >>
                     16 >= statistics.effective_count) ||
                gs_archive_is_no_op(archive, statistics.next_signature) ||
                !gs_archive_predict_value(archive, statistics.next_signature, goal->variable, current.value,
                                          &next_value))
                continue;
            if (next_value >= min_value && next_value <= max_value &&
                mark_visited(self, statistics.next_signature * range_size + (size_t)(next_value - min_value)))
                gs_push(self->nodes,
                        (search_node){statistics.next_signature, node_index, (int32_t)next_value, input});
        }
    }
    return GS_ABSENT;
}

/* Executes the path to goal_node_index. Returns false as soon as the target deviates from the prediction. */
static bool execute_path(gs_directed_search *self, const comparison_goal *goal, uint32_t goal_node_index) {
    gs_rollouts *rollouts = self->rollouts;
    self->node_path.count = 0;
    for (uint32_t node_index = goal_node_index; node_index != 0;
         node_index = self->nodes.at[node_index].parent)
        gs_push(self->node_path, node_index);
    while (self->node_path.count) {
        search_node next_node = self->nodes.at[gs_pop(self->node_path)];
        if (!gs_rollouts_run_step(rollouts, next_node.input) || rollouts->signature != next_node.signature ||
            rollouts->archive.last_values.at[goal->variable] != next_node.value)
            return false;
    }
    return true;
}

static void attempt_goal(gs_directed_search *self, comparison_goal *goal,
                         const comparison_occurrence *required_occurrence, uint32_t entry_index) {
    gs_rollouts *rollouts = self->rollouts;
    gs_target *target = rollouts->search->target;
    uint8_t relations = ALL_RELATIONS & ~goal->covered_relations;
    if (!relations || rollouts->start_prefix.count) /* hypothesis test: at the boundary or one past it */
        relations = ALL_RELATIONS &
                    ~(gs_random_draw_one_in(&rollouts->search->random, 2) ? RELATION_LESS : RELATION_GREATER);
    if (relations & RELATION_EQUAL && gs_random_draw_one_in(&rollouts->search->random, 2))
        relations = RELATION_EQUAL;
    bool has_start_prefix = rollouts->start_prefix.count;
    gs_rollouts_start_at_entry(rollouts, entry_index);
    if (has_start_prefix)
        gs_rollouts_run_short_walk(rollouts);
    for (int i = 0; i < MAX_PLAN_COUNT && !gs_target_is_halted(target) && !gs_target_is_stopped(target);
         i++) {
        uint32_t goal_node_index = plan_path(self, goal, required_occurrence, relations,
                                             rollouts->archive.last_values.at[goal->variable]);
        target->work_units += self->nodes.count / NODES_PER_STEP;
        if (goal_node_index == GS_ABSENT)
            return;
        if (execute_path(self, goal, goal_node_index)) {
            comparison_occurrence goal_occurrence =
                *self->goal_occurrences.at[self->nodes.at[goal_node_index].signature];
            uint8_t reached_relation =
                get_relation(self->nodes.at[goal_node_index].value, goal_occurrence.critical_value);
            if (!(goal->covered_relations & reached_relation) && goal_node_index != 0)
                gs_rollouts_pin_state(rollouts);
            goal->covered_relations |= reached_relation;
            gs_rollouts_run_step(rollouts, goal_occurrence.input);
            return;
        }
    }
}

bool gs_directed_search_attempt_goal(gs_directed_search *self, uint32_t entry_index) {
    gs_search *search = self->rollouts->search;
    if (search->target->work_units >= self->next_scan_work)
        find_counter_goals(self);
    comparison_goal *goal = select_goal(self);
    if (!goal)
        return false;
    /* A comparison may be guarded by another one, which an entry with the same signature has already
     * satisfied. */
    const comparison_occurrence *occurrence =
        &goal->occurrences.at[gs_random_draw_below(&search->random, goal->occurrences.count)];
    uint32_t first_entry = gs_archive_get_first_entry(&self->rollouts->archive, occurrence->signature);
    uint32_t start_entries[] = {first_entry == GS_ABSENT ? 0 : first_entry, 0, entry_index};
    uint64_t start_work = search->target->work_units;
    if (self->rollouts->start_prefix.count)
        attempt_goal(self, goal, nullptr, entry_index);
    else
        attempt_goal(self, goal, goal->covered_relations == ALL_RELATIONS ? occurrence : nullptr,
                     start_entries[gs_random_draw_below(&search->random, G_N_ELEMENTS(start_entries))]);
    goal->spent_steps =
        (uint32_t)MIN(goal->spent_steps + search->target->work_units - start_work, UINT32_MAX);
    return true;
}
