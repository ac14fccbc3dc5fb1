/* A *goal* is a comparison with the value that it expects. A goal gives candidates once in its *scope*:
 *
 *   campaign  when candidates have had their share of the executions, so that new goals come first;
 *   state     otherwise, because the same comparison may have another effect in each state;
 *   stage     now and then, because a goal may have been tried in a message that could not reach it.
 *
 * A *repair* is a candidate that restores an equality which held earlier in the stage, such as a checksum. It
 * is made in any scope, because a short checksum has too few values for its goals to be new. */
#include "plugin/mutator/comparison_stage.h"

#include "plugin/mutator/byte_mutation.h"
#include "plugin/mutator/operand_replacement.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The mean number of mutants between two stages, while there are new goals and after that. */
    BUSY_STAGE_INTERVAL = 3,
    IDLE_STAGE_INTERVAL = 16,
    STAGES_PER_RETRY = 128,  /* on average, one stage of this many has a scope of its own */
    CANDIDATE_COST = 3,      /* other mutants that pay for one candidate */
    BYTES_PER_COST = 256,    /* a longer message has more comparisons, and costs more */
    MAX_CREDIT = 1 << 13,    /* in mutants */
    MIN_CREDIT = -(1 << 16), /* below this, no stage starts */
    MAX_OVERDRAFT = 1 << 13, /* this far below MIN_CREDIT, a stage takes no more goals */
    SITE_ALLOWANCE = 64,     /* candidates; see is_site_throttled */
    SITE_COUNTER_COUNT = 1 << 16,
    MAX_TRACE_REPAIRS = 6,
    MAX_TRACE_CANDIDATES = 256,   /* further goals of a trace are left to a later stage */
    MAX_SEARCHED_BYTES = 1 << 16, /* for the goals of one trace */
    MAX_STAGE_CANDIDATES = 2048,  /* without repairs */
    MAX_CONTEXT_BYTES = 1 << 20,  /* prefix and suffix */
    STACK_BYTES = 1 << 22,
    GOAL_CACHE_SIZE = 1 << 18,
    EDIT_CACHE_SIZE = 1 << 11,
    EQUALITY_CACHE_SIZE = 1 << 10,
};

typedef struct stacked_message {
    size_t size;
    uint64_t colorized_goal; /* the goal to try again with this message, or 0 */
    bool may_need_repair;
} stacked_message;

struct gs_comparison_stage {
    gs_comparison_log *log;
    gs_operand_replacer replacer;
    int32_t credit;
    bool is_trace_pending;

    /* The current stage. */
    uint32_t input;
    size_t prefix_size, suffix_size;
    uint64_t campaign_scope, scope;
    uint32_t candidate_count;
    uint64_t stage_number;
    bool is_retry;

    /* The messages of the candidates that have not run, one after the other. */
    uint32_t stack_depth;
    stacked_message stack[MAX_STAGE_CANDIDATES];
    size_t stack_size;
    uint8_t stack_bytes[STACK_BYTES];

    /* The candidate that ran last. */
    uint64_t trace_number;
    stacked_message current;
    uint8_t message[GS_MAX_TRACED_MESSAGE_BYTES];
    size_t searched_bytes;
    uint64_t goal;  /* that is being tried */
    bool has_edits; /* for goal, including duplicates */
    bool is_repairing;
    uint32_t repair_count;

    uint32_t site_candidate_counts[SITE_COUNTER_COUNT];
    uint8_t context[MAX_CONTEXT_BYTES];
    /* Direct-mapped sets of hashes. An eviction only repeats some work. */
    uint32_t tried_goals[GOAL_CACHE_SIZE], pushed_edits[EDIT_CACHE_SIZE], equalities[EQUALITY_CACHE_SIZE];
};

static uint64_t hash_bytes(uint64_t hash, const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = gs_hash_combine(hash, bytes[i]);
    return hash;
}

static bool contains_key(const uint32_t *cache, size_t cache_size, uint64_t key) {
    uint64_t hash = gs_mix_bits(key);
    return cache[hash % cache_size] == hash >> 32;
}

static void insert_key(uint32_t *cache, size_t cache_size, uint64_t key) {
    uint64_t hash = gs_mix_bits(key);
    cache[hash % cache_size] = (uint32_t)(hash >> 32);
}

/* Candidates */

/* Returns the space for the bytes of message, or nullptr if it does not fit. */
static uint8_t *push_message(gs_comparison_stage *stage, stacked_message message) {
    size_t offset = stage->stack_size;
    if (stage->stack_depth == MAX_STAGE_CANDIDATES || message.size > GS_MAX_TRACED_MESSAGE_BYTES ||
        offset + message.size > STACK_BYTES)
        return nullptr;
    stage->stack[stage->stack_depth++] = message;
    stage->stack_size += message.size;
    return stage->stack_bytes + offset;
}

/* Drops the bytes at both ends that edit does not change, so that equivalent edits become equal. */
static gs_message_edit minimize_edit(const uint8_t *message, gs_message_edit edit) {
    while (edit.removed_size && edit.inserted_size && message[edit.offset] == *edit.inserted)
        edit.offset++, edit.removed_size--, edit.inserted++, edit.inserted_size--;
    while (edit.removed_size && edit.inserted_size &&
           message[edit.offset + edit.removed_size - 1] == edit.inserted[edit.inserted_size - 1])
        edit.removed_size--, edit.inserted_size--;
    return edit;
}

static bool insert_edit(gs_comparison_stage *stage, gs_message_edit edit) {
    uint64_t hash = gs_hash_combine(gs_hash_combine(stage->trace_number, edit.offset), edit.removed_size);
    hash = hash_bytes(hash, edit.inserted, edit.inserted_size);
    bool is_new = !contains_key(stage->pushed_edits, EDIT_CACHE_SIZE, hash);
    insert_key(stage->pushed_edits, EDIT_CACHE_SIZE, hash);
    return is_new;
}

static void push_candidate(void *context, gs_message_edit edit) {
    gs_comparison_stage *stage = context;
    stage->has_edits = true;
    if (stage->is_repairing && stage->repair_count >= MAX_TRACE_REPAIRS)
        return;
    edit = minimize_edit(stage->message, edit);
    if ((edit.is_colorization && (stage->is_repairing || stage->goal == stage->current.colorized_goal)) ||
        (!edit.removed_size && !edit.inserted_size) || !insert_edit(stage, edit))
        return;
    size_t tail_offset = edit.offset + edit.removed_size;
    size_t size = stage->current.size - edit.removed_size + edit.inserted_size;
    uint8_t *cursor = push_message(
        stage, (stacked_message){size, edit.is_colorization ? stage->goal : 0, !stage->is_repairing});
    if (!cursor)
        return;
    stage->candidate_count += !stage->is_repairing;
    stage->repair_count += stage->is_repairing;
    stage->credit -= CANDIDATE_COST + (int32_t)(size / BYTES_PER_COST);
    cursor = mempcpy(cursor, stage->message, edit.offset);
    cursor = mempcpy(cursor, edit.inserted, edit.inserted_size);
    memcpy(cursor, stage->message + tail_offset, stage->current.size - tail_offset);
}

/* Goals */

/* The occurrence makes each iteration of a loop a goal of its own, except in a switch, whose cases have no
 * fixed order. An observed zero is a goal of its own too, because it often stands for a missing field. */
static uint64_t hash_goal(const gs_comparison_entry *entry, unsigned observed_index) {
    uint64_t hash = (uint64_t)entry->site << 32 | (entry->kind == GS_COMPARE_CASE ? 0 : entry->occurrence);
    if (gs_is_integer_comparison(entry))
        return gs_hash_combine(gs_hash_combine(hash, entry->integers[observed_index] == 0),
                               entry->integers[!observed_index]);
    return hash_bytes(hash, entry->bytes[!observed_index],
                      min_u32(entry->sizes[!observed_index], GS_MAX_OPERAND_BYTES));
}

/* A comparison whose expected operand varies with the message has goals without end. While the credit is used
 * up, they must not crowd out the goals of other comparisons. */
static bool is_site_throttled(const gs_comparison_stage *stage, uint32_t site_candidate_count) {
    return stage->credit <= 0 &&
           gs_random_draw_below(stage->replacer.random, site_candidate_count) >= SITE_ALLOWANCE;
}

static void try_goal(gs_comparison_stage *stage, const gs_comparison_entry *entry, unsigned observed_index) {
    uint64_t goal = hash_goal(entry, observed_index);
    if (goal != stage->current.colorized_goal &&
        contains_key(stage->tried_goals, GOAL_CACHE_SIZE, stage->scope ^ goal))
        return;
    uint32_t *site_candidate_count =
        &stage->site_candidate_counts[(entry->site + 2U * entry->occurrence + observed_index) %
                                      SITE_COUNTER_COUNT];
    if (is_site_throttled(stage, *site_candidate_count))
        return;
    uint32_t previous_count = stage->candidate_count;
    stage->goal = goal;
    stage->has_edits = false;
    stage->searched_bytes += stage->current.size;
    gs_operand_replacer_generate_edits(&stage->replacer, entry, observed_index);
    *site_candidate_count += stage->candidate_count - previous_count;
    if (stage->has_edits) {
        insert_key(stage->tried_goals, GOAL_CACHE_SIZE, stage->scope ^ goal);
        insert_key(stage->tried_goals, GOAL_CACHE_SIZE, stage->campaign_scope ^ goal);
    }
}

/* The limits may leave goals untried, so the first entry is a random one. */
static void try_goals(gs_comparison_stage *stage, uint32_t entry_count) {
    uint32_t first_index = gs_random_draw_below(stage->replacer.random, entry_count);
    uint32_t max_candidate_count =
        min_u32(stage->candidate_count + MAX_TRACE_CANDIDATES, MAX_STAGE_CANDIDATES);
    stage->searched_bytes = 0;
    for (uint32_t i = 0; i < entry_count && stage->candidate_count < max_candidate_count &&
                         stage->searched_bytes < MAX_SEARCHED_BYTES;
         i++) {
        const gs_comparison_entry *entry = &stage->log->entries[(first_index + i) % entry_count];
        try_goal(stage, entry, 0);
        if (entry->kind != GS_COMPARE_CONSTANT && entry->kind != GS_COMPARE_CASE)
            try_goal(stage, entry, 1);
    }
}

/* Repairs */

/* Records the equalities of the trace, except those of later iterations of a loop. Returns its last
 * comparison that is no longer one, or nullptr. */
static const gs_comparison_entry *update_equalities(gs_comparison_stage *stage, uint32_t entry_count) {
    const gs_comparison_entry *broken_entry = nullptr;
    for (uint32_t i = 0; i < entry_count; i++) {
        const gs_comparison_entry *entry = &stage->log->entries[i];
        if (entry->kind != GS_COMPARE_INTEGERS || entry->occurrence > 0)
            continue;
        uint64_t key = gs_hash_combine(stage->stage_number, entry->site);
        if (entry->integers[0] == entry->integers[1])
            insert_key(stage->equalities, EQUALITY_CACHE_SIZE, key);
        else if (contains_key(stage->equalities, EQUALITY_CACHE_SIZE, key))
            broken_entry = entry;
    }
    return broken_entry;
}

static void push_repairs(gs_comparison_stage *stage, const gs_comparison_entry *broken_entry) {
    gs_comparison_entry exact_entry = *broken_entry;
    exact_entry.kind = GS_COMPARE_CASE; /* for which neighbouring values are not tried */
    stage->is_repairing = true;
    stage->repair_count = 0;
    gs_operand_replacer_generate_edits(&stage->replacer, &exact_entry, 0);
    gs_operand_replacer_generate_edits(&stage->replacer, &exact_entry, 1);
    stage->is_repairing = false;
}

/* Stages */

static void read_trace(gs_comparison_stage *stage) {
    uint32_t entry_count = min_u32(stage->log->entry_count, GS_COMPARISON_LOG_CAPACITY);
    gs_operand_replacer_set_message(&stage->replacer, stage->message, stage->current.size);
    stage->trace_number++;
    if (stage->credit < MIN_CREDIT - MAX_OVERDRAFT)
        return;
    if (stage->credit <= (stage->is_retry ? MIN_CREDIT / 2 : 0))
        stage->scope = stage->campaign_scope;
    try_goals(stage, entry_count);
    const gs_comparison_entry *broken_entry = update_equalities(stage, entry_count);
    if (broken_entry && stage->current.may_need_repair)
        push_repairs(stage, broken_entry);
}

gs_comparison_stage *gs_comparison_stage_create(gs_comparison_log *log, gs_random *random) {
    gs_comparison_stage *stage = calloc(1, sizeof *stage);
    if (!stage)
        return nullptr;
    stage->log = log;
    stage->replacer = (gs_operand_replacer){.random = random, .on_edit = push_candidate, .context = stage};
    stage->credit = MAX_CREDIT / 4;
    return stage;
}

bool gs_comparison_stage_is_due(gs_comparison_stage *stage) {
    stage->credit += stage->credit < MAX_CREDIT;
    uint32_t interval = stage->credit < MAX_CREDIT / 2 ? BUSY_STAGE_INTERVAL : IDLE_STAGE_INTERVAL;
    return stage->credit > MIN_CREDIT && gs_random_draw_one_in(stage->replacer.random, interval);
}

static void choose_scope(gs_comparison_stage *stage, const gs_traced_word *word) {
    gs_random *random = stage->replacer.random;
    /* The comparisons of a suffix may match the message by chance, which must not use up its goals. */
    stage->campaign_scope = gs_mix_bits(word->suffix_size > 0);
    stage->is_retry = gs_random_draw_one_in(random, STAGES_PER_RETRY);
    if (stage->is_retry)
        stage->scope = gs_random_draw_u64(random);
    else
        stage->scope = gs_mix_bits(
            gs_hash_combine(stage->campaign_scope, (uint64_t)word->state << 32 | word->message.input));
}

void gs_comparison_stage_start(gs_comparison_stage *stage, const gs_traced_word *word) {
    assert(stage->stack_depth == 0 && !stage->is_trace_pending && word->message.data);
    stage->candidate_count = 0;
    stage->stage_number++;
    uint8_t *message = word->prefix_size + word->suffix_size <= MAX_CONTEXT_BYTES
                           ? push_message(stage, (stacked_message){.size = word->message.size})
                           : nullptr;
    if (!message)
        return;
    memcpy(message, word->message.data, word->message.size);
    memcpy(mempcpy(stage->context, word->prefix, word->prefix_size), word->suffix, word->suffix_size);
    stage->prefix_size = word->prefix_size;
    stage->suffix_size = word->suffix_size;
    stage->input = word->message.input;
    choose_scope(stage, word);
}

static void pop_message(gs_comparison_stage *stage) {
    stage->current = stage->stack[--stage->stack_depth];
    stage->stack_size -= stage->current.size;
    memcpy(stage->message, stage->stack_bytes + stage->stack_size, stage->current.size);
}

/* Returns 0 if the candidate does not fit in capacity. */
static size_t write_candidate(gs_comparison_stage *stage, uint8_t *output, size_t capacity) {
    size_t context_size = stage->prefix_size + stage->suffix_size;
    if (context_size + stage->current.size + GS_RECORD_OVERHEAD > capacity)
        return 0;
    uint8_t *cursor = mempcpy(output, stage->context, stage->prefix_size);
    gs_record record = {stage->input, (uint32_t)stage->current.size, stage->message};
    size_t record_size = gs_encode_record(&record, cursor, capacity - context_size);
    memcpy(cursor + record_size, stage->context + stage->prefix_size, stage->suffix_size);
    stage->log->requested_offset = (uint32_t)(stage->prefix_size + record_size);
    stage->log->entry_count = 0;
    stage->log->seed = gs_random_draw_u64(stage->replacer.random);
    return context_size + record_size;
}

size_t gs_comparison_stage_pop_candidate(gs_comparison_stage *stage, uint8_t *output, size_t capacity) {
    if (stage->is_trace_pending)
        read_trace(stage);
    size_t size = 0;
    while (size == 0 && stage->stack_depth > 0) {
        pop_message(stage);
        size = write_candidate(stage, output, capacity);
    }
    stage->is_trace_pending = size > 0;
    return size;
}
