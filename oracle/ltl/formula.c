/* A precedence-climbing parser. Each function returns the index of its term, or GS_ABSENT after a fault. */
#include "oracle/ltl/formula.h"

#include "base/map.h"
#include "base/text.h"

#define IDENTIFIER_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

typedef struct formula_parser {
    gs_formula *formula;
    const char *cursor;
    unsigned depth;
    gs_fault *fault;
} formula_parser;

typedef struct operator_token {
    const char *text;
    gs_ltl_operator kind;
    int precedence; /* of a binary operator: higher binds tighter */
} operator_token;

/* A token precedes any token that is its prefix. */
static const operator_token binary_operators[] = {
    {"<->", GS_LTL_IFF, 1},       {"->", GS_LTL_IMPLIES, 2},   {"||", GS_LTL_OR, 3},
    {"|", GS_LTL_OR, 3},          {"&&", GS_LTL_AND, 4},       {"&", GS_LTL_AND, 4},
    {"U", GS_LTL_UNTIL, 5},       {"R", GS_LTL_RELEASE, 5},    {"V", GS_LTL_RELEASE, 5},
    {"WU", GS_LTL_WEAK_UNTIL, 5}, {"W", GS_LTL_WEAK_UNTIL, 5},
};
static const operator_token unary_operators[] = {
    {"!", GS_LTL_NOT, 0}, {"[]", GS_LTL_GLOBALLY, 0}, {"<>", GS_LTL_FINALLY, 0}};

static void skip_spaces(formula_parser *self) {
    while (g_unichar_isspace(g_utf8_get_char(self->cursor)))
        self->cursor = g_utf8_next_char(self->cursor);
}

/* Consumes token if it is next. An alphabetic token must match a whole identifier. */
static bool consume_token(formula_parser *self, const char *token) {
    skip_spaces(self);
    size_t length = strlen(token);
    if (strncmp(self->cursor, token, length) != 0 ||
        (g_ascii_isalpha(*token) && strspn(self->cursor, IDENTIFIER_CHARACTERS) != length))
        return false;
    self->cursor += length;
    return true;
}

static uint32_t report_expected(formula_parser *self, const char *expected) {
    if (gs_fault_is_set(self->fault))
        return GS_ABSENT;
    g_autofree char *excerpt = g_utf8_substring(self->cursor, 0, MIN(30, g_utf8_strlen(self->cursor, -1)));
    g_autofree char *printable_excerpt = gs_text_make_printable(excerpt);
    if (*printable_excerpt)
        gs_fault_set(self->fault, "expected %s at \"%s\"", expected, printable_excerpt);
    else
        gs_fault_set(self->fault, "expected %s at the end of the line", expected);
    return GS_ABSENT;
}

static uint32_t report_too_many_terms(formula_parser *self) {
    gs_fault_set(self->fault, "the formula has more than %d parts; split it into several", GS_MAX_TERM_COUNT);
    return GS_ABSENT;
}

static uint32_t add_term(formula_parser *self, gs_ltl_operator kind, uint32_t left, uint32_t right) {
    if (gs_fault_is_set(self->fault))
        return GS_ABSENT;
    if (self->formula->terms.count == GS_MAX_TERM_COUNT)
        return report_too_many_terms(self);
    gs_push(self->formula->terms, (gs_ltl_term){kind, left, right});
    return (uint32_t)self->formula->terms.count - 1;
}

static uint32_t add_atom(formula_parser *self, bool is_output, bool is_rers, const char *name) {
    gs_formula *formula = self->formula;
    for (uint32_t i = 0; i < formula->atoms.count; i++) {
        gs_ltl_atom existing = formula->atoms.at[i];
        if (existing.is_output == is_output && existing.is_rers == is_rers &&
            strcmp(existing.name, name) == 0)
            return add_term(self, GS_LTL_ATOM, i, GS_ABSENT);
    }
    if (formula->atoms.count == GS_MAX_ATOM_COUNT) {
        gs_fault_set(self->fault, "the formula names more than %d inputs and outputs; split it into several",
                     GS_MAX_ATOM_COUNT);
        return GS_ABSENT;
    }
    gs_push(formula->atoms, (gs_ltl_atom){is_output, is_rers, g_strdup(name)});
    return add_term(self, GS_LTL_ATOM, (uint32_t)formula->atoms.count - 1, GS_ABSENT);
}

/* A backslash that starts no escape sequence is literal, since names encode raw bytes as \xNN. */
static bool parse_quoted_name(formula_parser *self, GString *name) {
    static const char escapes[] = "\"'\\nrt";
    static const char replacements[] = "\"'\\\n\r\t";
    char quote = *self->cursor++;
    for (; *self->cursor && *self->cursor != quote; self->cursor++) {
        const char *escape =
            *self->cursor == '\\' && self->cursor[1] ? strchr(escapes, self->cursor[1]) : nullptr;
        g_string_append_c(name, *(escape ? &replacements[escape - escapes] : self->cursor));
        self->cursor += escape != nullptr;
    }
    if (!*self->cursor)
        return false;
    self->cursor++;
    return true;
}

/* Parses the parenthesized name after `in` or `out`. */
static uint32_t parse_atom_argument(formula_parser *self, bool is_output) {
    if (!consume_token(self, "("))
        return report_expected(self, "a name in brackets, as in in(\"login\"),");
    skip_spaces(self);
    size_t length = strspn(self->cursor, IDENTIFIER_CHARACTERS);
    g_autoptr(GString) name = g_string_new_len(self->cursor, (gssize)length);
    self->cursor += length;
    if (length == 0 && *self->cursor != '"' && *self->cursor != '\'')
        return report_expected(self, "a name in straight quotes");
    if (length == 0 && !parse_quoted_name(self, name))
        return report_expected(self, "a closing quote");
    return consume_token(self, ")") ? add_atom(self, is_output, false, name->str)
                                    : report_expected(self, "\")\"");
}

static uint32_t parse_binary(formula_parser *self, int min_precedence);
static uint32_t parse_operand(formula_parser *self);

static uint32_t parse_unary(formula_parser *self) {
    for (size_t i = 0; i < G_N_ELEMENTS(unary_operators); i++)
        if (consume_token(self, unary_operators[i].text))
            return add_term(self, unary_operators[i].kind, parse_operand(self), GS_ABSENT);
    size_t length = strspn(self->cursor, IDENTIFIER_CHARACTERS);
    if (length > 0 && strspn(self->cursor, "XFG") == length) { /* operators may be concatenated, as in GF */
        gs_ltl_operator kind = (gs_ltl_operator)*self->cursor++;
        return add_term(self, kind, parse_operand(self), GS_ABSENT);
    }
    if (consume_token(self, "(")) {
        uint32_t inner = parse_binary(self, 0);
        return consume_token(self, ")") ? inner : report_expected(self, "an operator or \")\"");
    }
    if (consume_token(self, "true"))
        return add_term(self, GS_LTL_TRUE, GS_ABSENT, GS_ABSENT);
    if (consume_token(self, "false"))
        return add_term(self, GS_LTL_FALSE, GS_ABSENT, GS_ABSENT);
    bool is_output = *self->cursor == 'o';
    if (consume_token(self, "in") || consume_token(self, "out"))
        return parse_atom_argument(self, is_output);
    if (length < 2 || (!is_output && *self->cursor != 'i'))
        return report_expected(self, "a formula, such as in(\"login\") or out(\"ok\"),");
    g_autofree char *identifier = g_strndup(self->cursor, length);
    self->cursor += length;
    return add_atom(self, is_output, true, identifier);
}

static uint32_t parse_operand(formula_parser *self) {
    uint32_t term = ++self->depth > GS_MAX_TERM_COUNT ? report_too_many_terms(self) : parse_unary(self);
    self->depth--;
    return term;
}

/* Every binary operator is right-associative. */
static uint32_t parse_binary(formula_parser *self, int min_precedence) {
    uint32_t left = parse_operand(self);
    for (size_t i = 0; i < G_N_ELEMENTS(binary_operators) && !gs_fault_is_set(self->fault);)
        if (binary_operators[i].precedence >= min_precedence &&
            consume_token(self, binary_operators[i].text)) {
            left = add_term(self, binary_operators[i].kind, left,
                            parse_binary(self, binary_operators[i].precedence));
            i = 0;
        } else {
            i++;
        }
    return left;
}

bool gs_formula_parse(gs_formula *formula, const char *text, gs_fault *fault) {
    formula_parser self = {formula, text, 0, fault};
    parse_binary(&self, 0);
    if (!consume_token(&self, "#") && *self.cursor)
        report_expected(&self, "an operator");
    return !gs_fault_is_set(fault);
}

void gs_formula_free(gs_formula *formula) {
    for (size_t i = 0; i < formula->atoms.count; i++)
        g_free(formula->atoms.at[i].name);
    gs_release(formula->atoms);
    gs_release(formula->terms);
}
