/* Comparing machines by the names of their inputs and outputs. */
#ifndef GS_MODEL_COMPARE_H
#define GS_MODEL_COMPARE_H

#include "model/mealy.h"

/* Returns a copy of machine over other name tables: its inputs are reordered, and its outputs are added to
 * `outputs`. Fails, naming the input, unless machine and `inputs` have the same input names. */
gs_mealy *gs_mealy_translate(const gs_mealy *machine, gs_names *inputs, gs_names *outputs, gs_fault *fault);

/* Returns whether a and b, which share their name tables, are equivalent. If not, and `difference` is not
 * NULL, sets it to a shortest word on which they differ. Takes time linear in the machine sizes, and stops at
 * the first difference.
 *
 * Partial machines are compared on the words whose transitions both have, in time linear in the number of
 * state pairs that those words reach. */
bool gs_mealy_is_equivalent(const gs_mealy *a, const gs_mealy *b, gs_word *difference);

#endif
