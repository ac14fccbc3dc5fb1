#include "oracle/ltl/buchi.h"

#include "base/filter_process.h"
#include "base/map.h"
#include "model/word.h"

/* The translation is exponential in the worst case, so its size and time are limited. */
enum {
    MAX_REQUEST_BYTES = 1 << 16,
    LBT_TIMEOUT_SECONDS = 10,
    MAX_RESPONSE_BYTES = 1 << 26,
    MAX_ACCEPTANCE_SET_COUNT = 32
};

static bool report_too_complex(gs_fault *fault) {
    return gs_fault_set(fault, "the formula is too complex for lbt to translate\n"
                               "  Split it: the two sides of an outermost & can each have a line.");
}

/* Running lbt */

static void append_prefix_notation(GString *text, const gs_formula *formula, uint32_t index) {
    if (index == GS_ABSENT || text->len > MAX_REQUEST_BYTES)
        return;
    gs_ltl_term term = formula->terms.at[index];
    if (term.kind == GS_LTL_ATOM) {
        g_string_append_printf(text, "p%u ", term.left);
        return;
    }
    if (term.kind == GS_LTL_WEAK_UNTIL) { /* a W b is b R (a | b) */
        g_string_append(text, "V ");
        append_prefix_notation(text, formula, term.right);
        term.kind = GS_LTL_OR;
    }
    g_string_append_printf(text, "%c ", term.kind);
    append_prefix_notation(text, formula, term.left);
    append_prefix_notation(text, formula, term.right);
}

static char *run_lbt(const GString *request, const gs_cancellation *cancellation, gs_fault *fault) {
    g_autofree char *response = gs_run_filter_process((const char *[]){"lbt", nullptr}, "lbt", request,
                                                      LBT_TIMEOUT_SECONDS, cancellation, fault);
    if (response && strlen(response) <= MAX_RESPONSE_BYTES)
        return g_steal_pointer(&response);
    if (!gs_is_cancelled(cancellation))
        report_too_complex(fault);
    return nullptr;
}

/* Parsing the response: "STATES SETS", then for each state "ID INITIAL SET... -1 (TO GUARD)... -1". */

static long parse_number(char **cursor) {
    char *start = *cursor;
    long number = strtol(start, cursor, 10);
    return *cursor == start ? -1 : number;
}

/* lbt's guards are conjunctions of literals. */
static bool parse_guard(char **cursor, gs_buchi_transition *transition, bool is_negated) {
    *cursor += strspn(*cursor, " \n");
    char kind = **cursor;
    *cursor += kind != '\0';
    if (kind == '&' && !is_negated) {
        bool is_left_valid = parse_guard(cursor, transition, false);
        return is_left_valid && parse_guard(cursor, transition, false);
    }
    if (kind == '!')
        return parse_guard(cursor, transition, !is_negated);
    if (kind == 'p')
        *(is_negated ? &transition->forbidden_atoms : &transition->required_atoms) |=
            UINT64_C(1) << (parse_number(cursor) & (GS_MAX_ATOM_COUNT - 1));
    return kind == 'p' || (kind == 't' && !is_negated);
}

/* Maps lbt's arbitrary identifiers to consecutive indexes from 0. */
static uint32_t get_dense_index(gs_map *indexes, long identifier) {
    if (gs_map_get(indexes, (uint64_t)identifier) == GS_ABSENT)
        gs_map_put(indexes, (uint64_t)identifier, (uint32_t)indexes->count);
    return gs_map_get(indexes, (uint64_t)identifier);
}

/* lbt's acceptance is state-based. Each transition gets the acceptance mask of its destination, which makes
 * many states bisimilar. */
static bool parse_automaton(char *cursor, gs_buchi *automaton, uint32_t *initial_state, gs_fault *fault) {
    long state_count = parse_number(&cursor);
    long set_count = parse_number(&cursor);
    if (set_count > MAX_ACCEPTANCE_SET_COUNT)
        return report_too_complex(fault);
    bool is_valid = state_count >= 0 && set_count >= 0;
    gs_map state_indexes = {};
    gs_map set_indexes = {};
    gs_word acceptance_masks = {};
    gs_push(automaton->transition_offsets, 0);
    do { /* an automaton with an empty language gets one state without transitions */
        gs_map_put(&state_indexes, (uint32_t)parse_number(&cursor), automaton->state_count);
        if (parse_number(&cursor) == 1)
            *initial_state = automaton->state_count;
        gs_push(acceptance_masks, 0);
        for (long set = 0; (set = parse_number(&cursor)) >= 0;)
            gs_last(acceptance_masks) |= 1U
                                         << (get_dense_index(&set_indexes, set) % MAX_ACCEPTANCE_SET_COUNT);
        for (long to = 0; is_valid && (to = parse_number(&cursor)) >= 0;) {
            gs_push(automaton->transitions, (gs_buchi_transition){.to = (uint32_t)to});
            is_valid = parse_guard(&cursor, &gs_last(automaton->transitions), false);
        }
        gs_push(automaton->transition_offsets, automaton->transitions.count);
    } while (++automaton->state_count < state_count && is_valid);
    for (size_t i = 0; is_valid && i < automaton->transitions.count; i++) {
        gs_buchi_transition *transition = &automaton->transitions.at[i];
        transition->to = gs_map_get(&state_indexes, transition->to);
        is_valid = transition->to != GS_ABSENT;
        transition->acceptance_mask = is_valid ? acceptance_masks.at[transition->to] : 0;
    }
    automaton->full_acceptance_mask = is_valid ? (uint32_t)((UINT64_C(1) << set_count) - 1) : 0;
    gs_map_free(&state_indexes);
    gs_map_free(&set_indexes);
    gs_release(acceptance_masks);
    return is_valid ||
           gs_fault_set(fault,
                        "cannot understand the answer of lbt\n  Is the lbt on PATH the LTL translator?");
}

/* Merging bisimilar states, since the size of the product with a model is proportional to state_count. */

static int compare_transitions(const void *a, const void *b) {
    return memcmp(a, b, sizeof(gs_buchi_transition));
}

/* Returns the transitions of state, with destinations mapped through classes, sorted and deduplicated. */
static GBytes *compute_state_signature(const gs_buchi *automaton, uint32_t state, const uint32_t *classes) {
    size_t transition_count =
        automaton->transition_offsets.at[state + 1] - automaton->transition_offsets.at[state];
    gs_buchi_transition *transitions = g_new(gs_buchi_transition, transition_count + 1);
    for (size_t i = 0; i < transition_count; i++) {
        transitions[i] = automaton->transitions.at[automaton->transition_offsets.at[state] + i];
        transitions[i].to = classes[transitions[i].to];
    }
    qsort(transitions, transition_count, sizeof *transitions, compare_transitions);
    size_t unique_count = 0;
    for (size_t i = 0; i < transition_count; i++)
        if (unique_count == 0 || compare_transitions(&transitions[unique_count - 1], &transitions[i]) != 0)
            transitions[unique_count++] = transitions[i];
    return g_bytes_new_take(transitions, unique_count * sizeof *transitions);
}

/* Refines classes once, and sets merged to the quotient automaton. Returns whether classes changed; merged is
 * valid once it does not. */
static bool refine_partition(const gs_buchi *automaton, uint32_t initial_state, uint32_t *classes,
                             gs_buchi *merged) {
    g_autoptr(GHashTable) classes_by_signature =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, nullptr);
    g_autofree uint32_t *previous_classes = g_memdup2(classes, automaton->state_count * sizeof *classes);
    merged->state_count = 0;
    merged->transitions.count = merged->transition_offsets.count = 0;
    gs_push(merged->transition_offsets, 0);
    for (uint32_t i = 0; i < automaton->state_count; i++) {
        uint32_t state = (initial_state + i) % automaton->state_count;
        g_autoptr(GBytes) key = compute_state_signature(automaton, state, previous_classes);
        if (!g_hash_table_contains(classes_by_signature, key)) {
            g_hash_table_insert(classes_by_signature, g_bytes_ref(key),
                                GUINT_TO_POINTER(merged->state_count++));
            size_t size = 0;
            const gs_buchi_transition *transitions = g_bytes_get_data(key, &size);
            for (size_t k = 0; k < size / sizeof *transitions; k++)
                gs_push(merged->transitions, transitions[k]);
            gs_push(merged->transition_offsets, merged->transitions.count);
        }
        classes[state] = GPOINTER_TO_UINT(g_hash_table_lookup(classes_by_signature, key));
    }
    return memcmp(previous_classes, classes, automaton->state_count * sizeof *classes) != 0;
}

static void destroy_automaton(void *pointer) {
    gs_buchi *automaton = pointer;
    gs_release(automaton->transitions);
    gs_release(automaton->transition_offsets);
    g_free(automaton);
}

static gs_buchi *translate_formula(const GString *request, const gs_cancellation *cancellation,
                                   gs_fault *fault) {
    g_autofree char *response = run_lbt(request, cancellation, fault);
    gs_buchi *raw = g_new0(gs_buchi, 1);
    gs_buchi *merged = nullptr;
    uint32_t initial_state = 0;
    if (response && parse_automaton(response, raw, &initial_state, fault)) {
        g_autofree uint32_t *classes = g_new0(uint32_t, raw->state_count);
        merged = g_new0(gs_buchi, 1);
        merged->full_acceptance_mask = raw->full_acceptance_mask;
        while (merged && refine_partition(raw, initial_state, classes, merged))
            if (gs_is_cancelled(cancellation))
                g_clear_pointer(&merged, destroy_automaton);
    }
    destroy_automaton(raw);
    return merged;
}

GHashTable *gs_buchi_cache_create(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_automaton);
}

const gs_buchi *gs_buchi_translate_negation(GHashTable *cache, const gs_formula *formula,
                                            const gs_cancellation *cancellation, gs_fault *fault) {
    g_autoptr(GString) request = g_string_new("! ");
    append_prefix_notation(request, formula, (uint32_t)formula->terms.count - 1);
    if (request->len > MAX_REQUEST_BYTES) {
        report_too_complex(fault);
        return nullptr;
    }
    gs_buchi *automaton = g_hash_table_lookup(cache, request->str);
    if (!automaton && !gs_is_cancelled(cancellation) &&
        (automaton = translate_formula(request, cancellation, fault)))
        g_hash_table_insert(cache, g_strdup(request->str), automaton);
    return automaton;
}
