#include "oracle/ltl/product.h"

static uint32_t intern_node(gs_product *self, gs_state state, uint32_t buchi_state) {
    uint32_t node_index = gs_map_get(&self->node_indexes, gs_pack_pair(state, buchi_state));
    if (node_index == GS_ABSENT) {
        node_index = (uint32_t)self->nodes.count;
        gs_map_put(&self->node_indexes, gs_pack_pair(state, buchi_state), node_index);
        gs_push(self->nodes, (gs_product_node){.state = state, .buchi_state = buchi_state});
    }
    return node_index;
}

/* Any other finding leads to the halted sink, and without that sink's self-loops it lies on no infinite
 * path. */
static bool is_excluded_by_rers(const gs_names *outputs, gs_symbol output) {
    const char *name = gs_names_get(outputs, output);
    return output == GS_HALTED || strcmp(name, "invalid_input") == 0 || g_str_has_prefix(name, "error_");
}

void gs_product_init(gs_product *product, const gs_mealy *model, const gs_properties *properties,
                     const gs_property *property) {
    *product = (gs_product){.model = model, .properties = properties, .property = property};
    gs_resize(product->input_classes, gs_names_get_count(model->input_names));
    gs_resize(product->output_classes, gs_names_get_count(model->output_names));
    gs_push(product->class_atoms, 0);
    for (size_t i = 0; i < property->formula.atoms.count; i++) {
        gs_ltl_atom atom = property->formula.atoms.at[i];
        gs_symbol symbol =
            gs_names_find(atom.is_output ? model->output_names : model->input_names, atom.name);
        if (symbol == GS_ABSENT)
            continue;
        uint32_t *symbol_class =
            &(atom.is_output ? product->output_classes : product->input_classes).at[symbol];
        if (*symbol_class == 0) {
            *symbol_class = (uint32_t)product->class_atoms.count;
            gs_push(product->class_atoms, 0);
        }
        product->class_atoms.at[*symbol_class] |= UINT64_C(1) << i;
    }
    for (gs_symbol output = 0; properties->is_rers && output < product->output_classes.count; output++)
        if (is_excluded_by_rers(model->output_names, output))
            product->output_classes.at[output] = GS_ABSENT;
    intern_node(product, 0, 0);
}

/* Parallel steps merge their acceptance masks: an infinite run can take each of them infinitely often. */
static void add_step(gs_product *self, size_t step_offset, uint32_t buchi_state, uint32_t acceptance_mask) {
    for (size_t i = step_offset; i < self->steps.count; i++)
        if (self->steps.at[i].to == buchi_state) {
            self->steps.at[i].acceptance_mask |= acceptance_mask;
            return;
        }
    gs_push(self->steps, (gs_product_arc){.to = buchi_state, .acceptance_mask = acceptance_mask});
}

/* Adds a step for every path of the automaton from buchi_state on letters, each of which is a set of
 * atoms. */
static void add_steps_for_letters(gs_product *self, size_t step_offset, uint32_t buchi_state,
                                  uint32_t acceptance_mask, const uint64_t *letters, size_t letter_count) {
    if (letter_count == 0) {
        add_step(self, step_offset, buchi_state, acceptance_mask);
        return;
    }
    const gs_buchi *automaton = self->property->negation_automaton;
    for (size_t i = automaton->transition_offsets.at[buchi_state];
         i < automaton->transition_offsets.at[buchi_state + 1]; i++) {
        const gs_buchi_transition *transition = &automaton->transitions.at[i];
        if (gs_buchi_transition_is_enabled(transition, *letters))
            add_steps_for_letters(self, step_offset, transition->to,
                                  acceptance_mask | transition->acceptance_mask, letters + 1,
                                  letter_count - 1);
    }
}

static uint32_t get_step_offset(gs_product *self, uint32_t buchi_state, uint32_t input_class,
                                uint32_t output_class) {
    uint64_t key = gs_pack_pair(buchi_state, input_class << 16 | output_class);
    uint32_t step_offset = gs_map_get(&self->step_offsets, key);
    if (step_offset == GS_ABSENT) {
        step_offset = (uint32_t)self->steps.count;
        uint64_t letters[] = {self->class_atoms.at[input_class], self->class_atoms.at[output_class]};
        bool is_synchronous = self->properties->semantics == GS_LTL_SYNCHRONOUS;
        if (is_synchronous)
            letters[0] |= letters[1];
        add_steps_for_letters(self, step_offset, buchi_state, 0, letters, is_synchronous ? 1 : 2);
        gs_push(self->steps, (gs_product_arc){.to = GS_ABSENT});
        gs_map_put(&self->step_offsets, key, step_offset);
    }
    return step_offset;
}

static void expand_node(gs_product *self, uint32_t node_index) {
    gs_product_node node = self->nodes.at[node_index];
    node.arc_begin = (uint32_t)self->arcs.count;
    for (gs_symbol input = 0; input < self->model->input_count; input++) {
        gs_edge edge = gs_mealy_get_edge(self->model, node.state, input);
        uint32_t output_class = self->output_classes.at[edge.output];
        if (output_class == GS_ABSENT)
            continue;
        uint32_t step_offset =
            get_step_offset(self, node.buchi_state, self->input_classes.at[input], output_class);
        for (const gs_product_arc *step = &self->steps.at[step_offset]; step->to != GS_ABSENT; step++)
            gs_push(self->arcs,
                    (gs_product_arc){intern_node(self, edge.to, step->to), step->acceptance_mask, input});
    }
    node.arc_end = (uint32_t)self->arcs.count;
    self->nodes.at[node_index] = node;
}

bool gs_product_expand_nodes(gs_product *product, size_t arc_limit) {
    while (product->expanded_count < product->nodes.count && product->arcs.count < arc_limit)
        expand_node(product, product->expanded_count++);
    return product->expanded_count == product->nodes.count;
}

void gs_product_free(gs_product *product) {
    gs_release(product->nodes);
    gs_release(product->arcs);
    gs_map_free(&product->node_indexes);
    gs_release(product->input_classes);
    gs_release(product->output_classes);
    gs_release(product->class_atoms);
    gs_map_free(&product->step_offsets);
    gs_release(product->steps);
}
