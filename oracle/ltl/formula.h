/* LTL formulas, in the plain syntax and in that of RERS. docs/ltl.md has the grammar. */
#ifndef GS_ORACLE_LTL_FORMULA_H
#define GS_ORACLE_LTL_FORMULA_H

#include "base/libc/fault.h"
#include "base/vector.h"

enum {
    GS_MAX_ATOM_COUNT = 64,   /* distinct inputs and outputs in a formula */
    GS_MAX_TERM_COUNT = 1000, /* operators and operands in a formula */
};

/* Each value is the operator's letter in the prefix notation of lbt, which lacks only W. */
typedef enum gs_ltl_operator {
    GS_LTL_TRUE = 't',
    GS_LTL_FALSE = 'f',
    GS_LTL_ATOM = 'p',
    GS_LTL_NOT = '!',
    GS_LTL_NEXT = 'X',
    GS_LTL_FINALLY = 'F',
    GS_LTL_GLOBALLY = 'G',
    GS_LTL_AND = '&',
    GS_LTL_OR = '|',
    GS_LTL_IMPLIES = 'i',
    GS_LTL_IFF = 'e',
    GS_LTL_UNTIL = 'U',
    GS_LTL_RELEASE = 'V',
    GS_LTL_WEAK_UNTIL = 'W',
} gs_ltl_operator;

typedef struct gs_ltl_term {
    gs_ltl_operator kind;
    uint32_t left, right; /* earlier terms, or GS_ABSENT; for an atom, `left` indexes the atoms */
} gs_ltl_term;

typedef struct gs_ltl_atom {
    bool is_output;
    bool is_rers; /* RERS syntax, such as iA; name is that identifier until it is mapped */
    char *name;
} gs_ltl_atom;

/* Initialize with {0}. The last term is the root. */
typedef struct gs_formula {
    GS_VECTOR(gs_ltl_term) terms;
    GS_VECTOR(gs_ltl_atom) atoms;
} gs_formula;

/* Parses one line, up to any comment. The caller must free formula, also on failure. */
bool gs_formula_parse(gs_formula *formula, const char *text, gs_fault *fault);
void gs_formula_free(gs_formula *formula);

#endif
