/* Tests the parser, lbt and the checker together against the definition of LTL on lassos. */
#include "oracle/ltl/checker.h"
#include "tests/support/machines.h"
#include "tests/support/process.h"

enum { INPUT_COUNT = 2, OUTPUT_COUNT = 2, MAX_LASSO_LENGTH = 5, FORMULA_COUNT = 150, MACHINE_COUNT = 8 };

/* A formula tree in array layout: the operands of node n are 2n + 1 and 2n + 2. */
typedef struct formula_node {
    char kind; /* an index of operator_tokens, or 'i' or 'o' for an atom */
    gs_symbol symbol;
} formula_node;

enum {
    NOT,
    NEXT,
    FINALLY,
    GLOBALLY,
    AND,
    OR,
    IMPLIES,
    IFF,
    UNTIL,
    RELEASE,
    WEAK_UNTIL,
    OPERATOR_COUNT,
    NODE_COUNT = 15
};
static const char *const operator_tokens[] = {"!", "X", "F", "G", "&", "|", "->", "<->", "U", "R", "W"};

static void generate_formula(gs_random *random, formula_node *nodes, size_t index, GString *text) {
    if (index >= NODE_COUNT / 2 || (index > 0 && gs_random_draw_one_in(random, 4))) {
        nodes[index] =
            (formula_node){gs_random_draw_one_in(random, 2) ? 'i' : 'o', gs_random_draw_below(random, 2)};
        g_string_append_printf(text, "%s%u\")", nodes[index].kind == 'i' ? "in(\"i" : "out(\"o",
                               nodes[index].symbol);
        return;
    }
    uint32_t kind = gs_random_draw_below(random, OPERATOR_COUNT);
    nodes[index].kind = (char)kind;
    g_string_append_c(text, '(');
    if (kind >= AND)
        generate_formula(random, nodes, 2 * index + 1, text);
    g_string_append_printf(text, " %s ", operator_tokens[kind]);
    generate_formula(random, nodes, 2 * index + 2, text);
    g_string_append_c(text, ')');
}

/* An infinite word of at most 64 distinct positions. Sets of positions are bit masks. */
typedef struct lasso_trace {
    uint64_t inputs[INPUT_COUNT], outputs[OUTPUT_COUNT];
    size_t length, loop_start;
} lasso_trace;

static uint64_t get_predecessors(const lasso_trace *trace, uint64_t set) {
    uint64_t last_bit = UINT64_C(1) << (trace->length - 1);
    return (set >> 1 & (last_bit - 1)) | (set >> trace->loop_start & 1 ? last_bit : 0);
}

/* Returns the least or greatest solution of: set = base_set | (invariant_set & X set). */
static uint64_t compute_fixpoint(const lasso_trace *trace, uint64_t base_set, uint64_t invariant_set,
                                 bool is_greatest) {
    uint64_t set = is_greatest ? UINT64_MAX : 0;
    for (size_t i = 0; i <= trace->length; i++)
        set = base_set | (invariant_set & get_predecessors(trace, set));
    return set;
}

static uint64_t evaluate_formula(const formula_node *nodes, size_t index, const lasso_trace *trace) {
    formula_node node = nodes[index];
    if (node.kind == 'i' || node.kind == 'o')
        return (node.kind == 'i' ? trace->inputs : trace->outputs)[node.symbol];
    uint64_t left = node.kind >= AND ? evaluate_formula(nodes, 2 * index + 1, trace) : 0;
    uint64_t right = evaluate_formula(nodes, 2 * index + 2, trace);
    switch (node.kind) {
    case NOT:
        return ~right;
    case NEXT:
        return get_predecessors(trace, right);
    case FINALLY:
        return compute_fixpoint(trace, right, UINT64_MAX, false);
    case GLOBALLY:
        return compute_fixpoint(trace, 0, right, true);
    case AND:
        return left & right;
    case OR:
        return left | right;
    case IMPLIES:
        return ~left | right;
    case IFF:
        return ~(left ^ right);
    case RELEASE:
        return compute_fixpoint(trace, left & right, right, true);
    default:
        return compute_fixpoint(trace, right, left, node.kind == WEAK_UNTIL);
    }
}

static bool is_lasso(const gs_mealy *model, const gs_symbol *inputs, size_t length, size_t loop_start) {
    return gs_mealy_run_word(model, 0, inputs, loop_start, nullptr) ==
           gs_mealy_run_word(model, 0, inputs, length, nullptr);
}

static bool is_formula_satisfied(const formula_node *nodes, const gs_mealy *model, gs_ltl_semantics semantics,
                                 const gs_symbol *inputs, size_t length, size_t loop_start) {
    size_t positions_per_step = semantics == GS_LTL_ALTERNATING ? 2 : 1;
    require(loop_start < length && length * positions_per_step <= 64);
    lasso_trace trace = {.length = length * positions_per_step,
                         .loop_start = loop_start * positions_per_step};
    gs_symbol outputs[64];
    gs_mealy_run_word(model, 0, inputs, length, outputs);
    for (size_t i = 0; i < length; i++) {
        trace.inputs[inputs[i]] |= UINT64_C(1) << (i * positions_per_step);
        trace.outputs[outputs[i] - gs_names_find(model->output_names, "o0")] |=
            UINT64_C(1) << (i * positions_per_step + positions_per_step - 1);
    }
    return evaluate_formula(nodes, 0, &trace) & 1;
}

static bool is_satisfied_on_short_lassos(const formula_node *nodes, const gs_mealy *model,
                                         gs_ltl_semantics semantics) {
    for (uint32_t bits = 0; bits < 1 << MAX_LASSO_LENGTH; bits++) {
        gs_symbol inputs[MAX_LASSO_LENGTH];
        for (size_t length = 1; length <= MAX_LASSO_LENGTH; length++) {
            inputs[length - 1] = bits >> (length - 1) & 1;
            for (size_t loop_start = 0; loop_start < length; loop_start++)
                if (is_lasso(model, inputs, length, loop_start) &&
                    !is_formula_satisfied(nodes, model, semantics, inputs, length, loop_start))
                    return false;
        }
    }
    return true;
}

static gs_properties *load_properties(const char *text, gs_ltl_semantics semantics, const gs_mealy *model) {
    gs_fault fault = {};
    gs_write_text("p.ltl", text);
    gs_properties *properties =
        gs_properties_load("p.ltl", nullptr, semantics, model->input_names, nullptr, &fault);
    assert_string_equal(fault.text, "");
    require(properties);
    return properties;
}

static void the_checker_agrees_with_direct_evaluation_on_lassos(void **state) {
    (void)state;
    gs_random random = {7};
    static formula_node formulas[FORMULA_COUNT][NODE_COUNT];
    g_autoptr(GString) text = g_string_new(nullptr);
    for (size_t i = 0; i < FORMULA_COUNT; i++) {
        generate_formula(&random, formulas[i], 0, text);
        g_string_append_c(text, '\n');
    }
    g_autoptr(gs_mealy) alphabet_model = gs_create_random_machine(&random, 1, INPUT_COUNT, OUTPUT_COUNT);
    g_autoptr(gs_properties) properties = load_properties(text->str, GS_LTL_ALTERNATING, alphabet_model);
    size_t outcome_counts[3] = {};
    gs_lasso lasso = {};
    for (uint32_t trial = 0; trial < 2 * MACHINE_COUNT; trial++) {
        g_autoptr(gs_mealy) model =
            gs_create_random_machine(&random, 1 + trial / 2 % 4, INPUT_COUNT, OUTPUT_COUNT);
        gs_ltl_semantics semantics = properties->semantics =
            trial % 2 ? GS_LTL_SYNCHRONOUS : GS_LTL_ALTERNATING;
        for (size_t i = 0; i < FORMULA_COUNT; i++) {
            gs_ltl_limits limits = {.work_budget = UINT64_MAX};
            gs_ltl_outcome outcome =
                gs_ltl_check_property(model, properties, &properties->list.at[i], &limits, &lasso);
            const gs_word *word = &lasso.inputs;
            outcome_counts[outcome]++;
            if (outcome == GS_LTL_HOLDS ? !is_satisfied_on_short_lassos(formulas[i], model, semantics)
                                        : !is_lasso(model, word->at, word->count, lasso.loop_start) ||
                                              is_formula_satisfied(formulas[i], model, semantics, word->at,
                                                                   word->count, lasso.loop_start))
                fail_msg("wrong on machine %u: %s", trial, properties->list.at[i].text);
        }
    }
    gs_lasso_free(&lasso);
    assert_true(outcome_counts[GS_LTL_HOLDS] > 300 && outcome_counts[GS_LTL_VIOLATED] > 300);
    assert_int_equal(outcome_counts[GS_LTL_UNDECIDED], 0);
}

/* i0 increments the state modulo state_count, and outputs o1 on wraparound. i1 is a self-loop. */
static gs_mealy *create_ring_machine(uint32_t state_count) {
    gs_random random = {1};
    gs_mealy *model = gs_create_random_machine(&random, state_count, INPUT_COUNT, OUTPUT_COUNT);
    gs_symbol default_output = gs_names_find(model->output_names, "o0");
    for (gs_state state = 0; state < state_count; state++) {
        gs_mealy_set(model, state, 0, (state + 1) % state_count, default_output + (state + 1 == state_count));
        gs_mealy_set(model, state, 1, state, default_output);
    }
    return model;
}

static void a_lasso_has_minimal_length(void **state) {
    (void)state;
    enum { STATE_COUNT = 50000 };
    g_autoptr(gs_mealy) model = create_ring_machine(STATE_COUNT);
    g_autoptr(gs_properties) properties =
        load_properties("G F out(o1)\nG !out(o1)\nF G !out(o1)\n", GS_LTL_ALTERNATING, model);
    const size_t expected[][2] = {{0, 1}, {0, STATE_COUNT}, {0, STATE_COUNT}};
    gs_lasso lasso = {};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        gs_ltl_limits limits = {.work_budget = UINT64_MAX};
        assert_int_equal(gs_ltl_check_property(model, properties, &properties->list.at[i], &limits, &lasso),
                         GS_LTL_VIOLATED);
        assert_int_equal(lasso.loop_start, expected[i][0]);
        assert_int_equal(lasso.inputs.count, expected[i][1]);
    }
    gs_lasso_free(&lasso);
}

static void a_check_that_exhausts_its_budget_is_undecided(void **state) {
    (void)state;
    g_autoptr(gs_mealy) model = create_ring_machine(1000);
    g_autoptr(gs_properties) properties = load_properties("G !out(o1)", GS_LTL_ALTERNATING, model);
    gs_lasso lasso = {};
    gs_ltl_limits limits = {.work_budget = 500};
    assert_int_equal(gs_ltl_check_property(model, properties, properties->list.at, &limits, &lasso),
                     GS_LTL_UNDECIDED);
    assert_int_equal(limits.work_budget, 0);
}

/* Each run is cancelled at a later moment, so that every phase of the check is cancelled in some run. */
static void a_cancelled_check_never_holds(void **) {
    g_autoptr(gs_mealy) model = create_ring_machine(50000);
    g_autoptr(gs_properties) properties = load_properties("F G !out(o1)", GS_LTL_ALTERNATING, model);
    gs_lasso lasso = {};
    gs_ltl_outcome outcome = GS_LTL_UNDECIDED;
    for (gint64 timeout_us = 0; outcome == GS_LTL_UNDECIDED; timeout_us += timeout_us / 4 + 100) {
        gs_cancellation cancellation = {.deadline_us = g_get_monotonic_time() + timeout_us};
        gs_ltl_limits limits = {.work_budget = UINT64_MAX, .cancellation = &cancellation};
        outcome = gs_ltl_check_property(model, properties, properties->list.at, &limits, &lasso);
        assert_true(timeout_us > 0 || outcome == GS_LTL_UNDECIDED);
    }
    assert_int_equal(outcome, GS_LTL_VIOLATED);
    assert_int_equal(lasso.inputs.count, 50000);
    gs_lasso_free(&lasso);
}

static void a_property_whose_translation_is_cancelled_is_undecided(void **) {
    g_autoptr(gs_mealy) model = create_ring_machine(2);
    gs_write_text("p.ltl", "true");
    gs_fault fault = {};
    g_autoptr(gs_properties) properties =
        gs_properties_load("p.ltl", nullptr, GS_LTL_ALTERNATING, model->input_names,
                           &(gs_cancellation){.deadline_us = 1}, &fault);
    require(properties);
    gs_ltl_limits limits = {.work_budget = UINT64_MAX};
    assert_int_equal(gs_ltl_check_property(model, properties, properties->list.at, &limits, &(gs_lasso){}),
                     GS_LTL_UNDECIDED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(the_checker_agrees_with_direct_evaluation_on_lassos),
        gs_scratch_test(a_lasso_has_minimal_length),
        gs_scratch_test(a_check_that_exhausts_its_budget_is_undecided),
        gs_scratch_test(a_cancelled_check_never_holds),
        gs_scratch_test(a_property_whose_translation_is_cancelled_is_undecided),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
