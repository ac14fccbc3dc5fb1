/* A file of formulas and, after a form feed, its mapping file. */
#include "base/lines.h"
#include "oracle/ltl/properties.h"

#include <stdlib.h>

static bool is_valid_operand(uint32_t operand, size_t term_index) {
    return operand == GS_ABSENT || operand < term_index;
}

static bool is_well_formed(const gs_formula *formula) {
    for (size_t i = 0; i < formula->terms.count; i++) {
        gs_ltl_term formula_term = formula->terms.at[i];
        if (formula_term.kind == GS_LTL_ATOM
                ? formula_term.left >= formula->atoms.count
                : !is_valid_operand(formula_term.left, i) || !is_valid_operand(formula_term.right, i))
            return false;
    }
    return formula->terms.count > 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    gs_fault fault = {};
    g_autofree char *text = gs_lines_normalize((const char *)data, size, "formulas", &fault);
    if (!text)
        return 0;
    char *mapping = text;
    strsep(&mapping, "\f");
    g_autoptr(gs_properties) properties = gs_properties_parse(text, "formulas", mapping, "mapping", &fault);
    if (!properties != gs_fault_is_set(&fault))
        abort();
    for (size_t i = 0; properties && i < properties->list.count; i++)
        if (!is_well_formed(&properties->list.at[i].formula))
            abort();
    return 0;
}
