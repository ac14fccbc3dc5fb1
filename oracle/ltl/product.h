/* The product of a model and a property's automaton, built breadth first and on demand.
 *
 * An arc is one transition of the model, so under alternating semantics it corresponds to two transitions of
 * the automaton. Nodes are indexed in breadth-first order. */
#ifndef GS_ORACLE_LTL_PRODUCT_H
#define GS_ORACLE_LTL_PRODUCT_H

#include "model/mealy.h"
#include "oracle/ltl/properties.h"

typedef struct gs_product_arc {
    uint32_t to, acceptance_mask;
    gs_symbol input;
} gs_product_arc;

typedef struct gs_product_node {
    gs_state state;
    uint32_t buchi_state;        /* of the property's negation_automaton */
    uint32_t arc_begin, arc_end; /* half-open range in arcs; empty until the node is expanded */
} gs_product_node;

typedef struct gs_product {
    GS_VECTOR(gs_product_node) nodes;
    GS_VECTOR(gs_product_arc) arcs;
    uint32_t expanded_count; /* nodes with a lower index have their arcs */

    /* Private. */
    const gs_mealy *model;
    const gs_properties *properties;
    const gs_property *property;
    gs_map node_indexes;                   /* by (state, buchi_state) */
    gs_word input_classes, output_classes; /* symbols that are not in the formula have class 0 */
    GS_VECTOR(uint64_t) class_atoms;       /* the atoms that hold for a class */
    gs_map step_offsets;                   /* (buchi_state, both classes) to the start of a list in steps */
    GS_VECTOR(gs_product_arc) steps;       /* `to` is an automaton state; GS_ABSENT ends each list */
} gs_product;

void gs_product_init(gs_product *product, const gs_mealy *model, const gs_properties *properties,
                     const gs_property *property);
/* Expands nodes until the product has arc_limit arcs. Returns whether every node is expanded. */
bool gs_product_expand_nodes(gs_product *product, size_t arc_limit);
void gs_product_free(gs_product *product);

#endif
