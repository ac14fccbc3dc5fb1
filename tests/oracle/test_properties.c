#include "oracle/ltl/properties.h"
#include "tests/support/check.h"

static gs_properties *parse_properties(const char *text, const char *mapping, gs_fault *fault) {
    g_autofree char *lines = g_strdup(text);
    g_autofree char *names = g_strdup(mapping);
    return gs_properties_parse(lines, "p", names, "m", fault);
}

static gs_properties *parse_valid_properties(const char *text, const char *mapping) {
    gs_fault fault = {};
    gs_properties *properties = parse_properties(text, mapping, &fault);
    assert_string_equal(fault.text, "");
    require(properties);
    return properties;
}

static void assert_parse_error(const char *text, const char *mapping, const char *expected_message) {
    gs_fault fault = {};
    assert_null(parse_properties(text, mapping, &fault));
    assert_contains(fault.text, expected_message);
}

static void operator_precedence_matches_the_grammar(void **state) {
    (void)state;
    static const char *const pairs[] = {
        "iA <-> iB -> iC | iD & iE U !iF\niA <-> (iB -> (iC | (iD & (iE U (!iF)))))",
        "X iA U iB & iC | iD -> iE <-> iF\n(((((X iA) U iB) & iC) | iD) -> iE) <-> iF",
        "iA -> iB -> iC\niA -> (iB -> iC)",
        "iA U iB WU iC V iD\niA U (iB W (iC R iD))",
        "[]<>iA&&iB||GF iC # why\n((G (F iA)) & iB) | G F iC",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autoptr(gs_properties) properties = parse_valid_properties(pairs[i], nullptr);
        const gs_formula *actual = &properties->list.at[0].formula;
        const gs_formula *expected = &properties->list.at[1].formula;
        assert_int_equal(actual->terms.count, expected->terms.count);
        assert_memory_equal(actual->terms.at, expected->terms.at,
                            expected->terms.count * sizeof(gs_ltl_term));
    }
}

static void any_name_can_be_an_atom(void **state) {
    (void)state;
    g_autoptr(gs_properties) properties =
        parse_valid_properties("in(\"a \\\"#)\\\\\") U out ( 'é\\n\\xff' ) | in(007)", nullptr);
    const gs_ltl_atom *atoms = properties->list.at[0].formula.atoms.at;
    assert_string_equal(atoms[0].name, "a \"#)\\");
    assert_string_equal(atoms[1].name, "é\n\\xff");
    assert_string_equal(atoms[2].name, "007");
    assert_true(atoms[1].is_output && !atoms[2].is_output && !properties->is_rers);
}

static void rers_files_define_ids_descriptions_and_numbered_atoms(void **state) {
    (void)state;
    const char *text = "#inputs [A]\n#outputs [Z]\n#4: Z responds\n(iA U oZ)\n\n #7:\n\n( oZ )\n";
    g_autoptr(gs_properties) default_mapped = parse_valid_properties(text, nullptr);
    const gs_property *list = default_mapped->list.at;
    assert_true(default_mapped->is_rers);
    assert_string_equal(list[0].id, "4");
    assert_string_equal(list[0].description, "Z responds");
    assert_string_equal(list[0].formula.atoms.at[0].name, "1");
    assert_string_equal(list[0].formula.atoms.at[1].name, "26");
    assert_string_equal(list[1].id, "7");
    assert_null(list[1].description);
    g_autoptr(gs_properties) mapped = parse_valid_properties(text, "oZ\t16\n\n iA  9 \n");
    assert_string_equal(mapped->list.at[0].formula.atoms.at[0].name, "9");
    assert_string_equal(mapped->list.at[0].formula.atoms.at[1].name, "16");
}

static void a_plain_formula_id_is_its_name_or_its_index(void **state) {
    (void)state;
    g_autoptr(gs_properties) properties =
        parse_valid_properties("# note: safe\nno-crash : G !out(x)\n\ntrue", nullptr);
    assert_string_equal(properties->list.at[0].id, "no-crash");
    assert_string_equal(properties->list.at[0].description, "note: safe");
    assert_string_equal(properties->list.at[1].id, "1");
}

static void a_parse_error_reports_its_cause_and_line_number(void **state) {
    (void)state;
    assert_parse_error("true\nG (in(a) ->", nullptr, "p, line 2: expected a formula");
    assert_parse_error("G (in(a) out(b))", nullptr, "expected an operator or \")\" at \"out(b))\"");
    assert_parse_error("in(a))", nullptr, "expected an operator at \")\"");
    assert_parse_error("in(\"a", nullptr, "a closing quote");
    assert_parse_error("in(“a)", nullptr, "a closing quote");
    assert_parse_error("G open", nullptr, "Write in(\"open\") or out(\"open\")");
    assert_parse_error("iA\nin(a)", nullptr, "both RERS atoms");
    assert_parse_error("a: true\na: false", nullptr, "a second formula has the id a");
    assert_parse_error("# nothing\n", nullptr, "no formula");
    assert_parse_error("iB", "iA 1", "iB is not in the mapping file");
    assert_parse_error("iA", "iA 1\niB", "m, line 2");
    assert_parse_error("iA", "iA 1\niA 2", "another name");
}

static void a_formula_over_the_term_or_atom_limit_is_rejected(void **state) {
    (void)state;
    g_autofree char *deeply_nested = g_strnfill(1000000, '(');
    assert_parse_error(deeply_nested, nullptr, "more than 1000 parts");
    g_autoptr(GString) many_atoms = g_string_new("true");
    for (int i = 0; i <= GS_MAX_ATOM_COUNT; i++)
        g_string_append_printf(many_atoms, " | in(%d)", i);
    assert_parse_error(many_atoms->str, nullptr, "more than 64 inputs and outputs");
}

static void typography_is_normalized_outside_names(void **) {
    g_autoptr(gs_properties) properties = parse_valid_properties(
        "\u00a0#\u00a07\u00a0:\u00a0why\nG\u200b in(“it’s”)\u200b\n\ufeffsafe\u00a0: out(\"a\u00a0“b”\")",
        nullptr);
    assert_string_equal(properties->list.at[0].id, "7");
    assert_string_equal(properties->list.at[0].description, "why");
    assert_string_equal(properties->list.at[0].formula.atoms.at[0].name, "it’s");
    assert_string_equal(properties->list.at[1].id, "safe");
    assert_string_equal(properties->list.at[1].formula.atoms.at[0].name, "a\u00a0“b”");
}

static void mapping_punctuation_is_not_part_of_a_name(void **) {
    static const char *const mappings[] = {"oZ,200 f(a,b),,", "\"oZ\";\"200 f(a,b)\"", "oZ = 200 f(a,b) # ok",
                                           "oZ\u00a0-> “200 f(a,b)”\u00a0"};
    for (size_t i = 0; i < G_N_ELEMENTS(mappings); i++) {
        g_autoptr(gs_properties) properties = parse_valid_properties("G oZ", mappings[i]);
        assert_string_equal(properties->list.at[0].formula.atoms.at[0].name, "200 f(a,b)");
    }
    assert_parse_error("G oZ", "oZ\t26\tnote", "m, line 1: expected an atom");
    assert_parse_error("G oZ", "oZ,26,note", "m, line 1: expected an atom");
    assert_parse_error("G oZ", "", "m maps no atom");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operator_precedence_matches_the_grammar),
        cmocka_unit_test(any_name_can_be_an_atom),
        cmocka_unit_test(rers_files_define_ids_descriptions_and_numbered_atoms),
        cmocka_unit_test(a_plain_formula_id_is_its_name_or_its_index),
        cmocka_unit_test(a_parse_error_reports_its_cause_and_line_number),
        cmocka_unit_test(a_formula_over_the_term_or_atom_limit_is_rejected),
        cmocka_unit_test(typography_is_normalized_outside_names),
        cmocka_unit_test(mapping_punctuation_is_not_part_of_a_name),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
