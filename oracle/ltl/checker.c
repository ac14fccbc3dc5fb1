/* A property is violated if the product has a *fair* component: a strongly connected component whose arcs
 * cover every acceptance set. The product is searched each time it has grown fourfold, so a shallow violation
 * of a large model is found early, and the total time stays linear. */
#include "oracle/ltl/checker.h"

#include "oracle/ltl/product.h"

enum {
    INITIAL_ARC_LIMIT = 1 << 14,
    MAX_LOOP_ENTRY_COUNT = 32,         /* nodes tried as the start of the loop */
    LASSO_SEARCH_ARC_BUDGET = 1 << 18, /* total for all those entries */
    POLL_INTERVAL = 1 << 14,           /* arcs or nodes: a few milliseconds */
};

bool gs_ltl_poll_limits(const gs_ltl_limits *limits) {
    return (!limits->target || gs_target_poll(limits->target)) && !gs_is_cancelled(limits->cancellation);
}

typedef struct product_search {
    gs_product product;
    const gs_ltl_limits *limits;
    uint32_t *components; /* by node: the index of a representative node */
    size_t unpolled_work; /* arcs and nodes since the last poll */
    bool is_cancelled;    /* every result since is incomplete */
} product_search;

/* Counts work_count arcs or nodes. Returns false if the search is cancelled. */
static bool charge_work(product_search *self, size_t work_count) {
    self->unpolled_work += work_count;
    if (self->unpolled_work >= POLL_INTERVAL) {
        self->unpolled_work = 0;
        self->is_cancelled |= !gs_ltl_poll_limits(self->limits);
    }
    return !self->is_cancelled;
}

static bool charge_node(product_search *self, uint32_t node) {
    return charge_work(self,
                       1 + self->product.nodes.at[node].arc_end - self->product.nodes.at[node].arc_begin);
}

/* Components, by Tarjan's algorithm without recursion */

typedef struct dfs_frame {
    uint32_t node, next_arc, lowlink;
} dfs_frame;

static void find_components(product_search *self) {
    const gs_product *product = &self->product;
    uint32_t *components = self->components = g_renew(uint32_t, self->components, product->nodes.count);
    memset(components, 0xff, product->nodes.count * sizeof *components);
    g_autofree uint32_t *preorder = g_new0(uint32_t, product->nodes.count);
    GS_VECTOR(dfs_frame) dfs_stack = {};
    gs_word component_stack = {};
    uint32_t visit_count = preorder[0] = 1;
    gs_push(component_stack, 0);
    gs_push(dfs_stack, (dfs_frame){0, product->nodes.at[0].arc_begin, visit_count});
    while (dfs_stack.count > 0 && charge_work(self, 1)) {
        dfs_frame *top = &gs_last(dfs_stack);
        if (top->next_arc < product->nodes.at[top->node].arc_end) {
            uint32_t to = product->arcs.at[top->next_arc++].to;
            if (preorder[to] == 0) {
                preorder[to] = ++visit_count;
                gs_push(component_stack, to);
                gs_push(dfs_stack, (dfs_frame){to, product->nodes.at[to].arc_begin, visit_count});
            } else if (components[to] == GS_ABSENT) {
                top->lowlink = MIN(top->lowlink, preorder[to]);
            }
            continue;
        }
        dfs_frame finished_frame = gs_pop(dfs_stack);
        if (finished_frame.lowlink < preorder[finished_frame.node])
            gs_last(dfs_stack).lowlink = MIN(gs_last(dfs_stack).lowlink, finished_frame.lowlink);
        else
            while (components[finished_frame.node] == GS_ABSENT)
                components[gs_pop(component_stack)] = finished_frame.node;
    }
    gs_release(dfs_stack);
    gs_release(component_stack);
}

/* Appends to entries the nodes of fair components that are nearest to the initial node. */
static void find_loop_entries(product_search *self, gs_word *entries) {
    const gs_product *product = &self->product;
    const uint32_t *components = self->components;
    const uint64_t has_cycle_bit = UINT64_C(1) << 32;
    g_autofree uint64_t *acceptance_masks = g_new0(uint64_t, product->nodes.count);
    for (uint32_t node = 0; node < product->expanded_count && charge_node(self, node); node++)
        for (uint32_t i = product->nodes.at[node].arc_begin; i < product->nodes.at[node].arc_end; i++)
            if (components[product->arcs.at[i].to] == components[node])
                acceptance_masks[components[node]] |= has_cycle_bit | product->arcs.at[i].acceptance_mask;
    size_t max_entry_count =
        MIN(MAX_LOOP_ENTRY_COUNT, 1 + LASSO_SEARCH_ARC_BUDGET / (product->arcs.count + 1));
    for (uint32_t node = 0;
         node < product->expanded_count && entries->count < max_entry_count && charge_work(self, 1); node++)
        if (acceptance_masks[components[node]] ==
            (has_cycle_bit | product->property->negation_automaton->full_acceptance_mask))
            gs_push(*entries, node);
}

/* Lassos */

typedef struct lasso_builder {
    product_search *search;
    uint32_t node, missing_acceptance_mask; /* the current node, and the sets that the loop has not visited */
    gs_word *inputs;
} lasso_builder;

typedef struct bfs_node {
    uint32_t parent_index; /* in the BFS queue */
    gs_product_arc arc;
} bfs_node;

/* Appends a shortest path that ends with an arc in missing_acceptance_mask or, if that is 0, with an arc into
 * goal_node. With stay_in_component, the path stays in the current component. Such a path always exists. */
static void append_shortest_path(lasso_builder *self, uint32_t goal_node, bool stay_in_component) {
    const gs_product *product = &self->search->product;
    const uint32_t *components = self->search->components;
    g_autofree bool *is_visited = g_new0(bool, product->nodes.count);
    GS_VECTOR(bfs_node) queue = {};
    gs_push(queue, (bfs_node){.arc.to = self->node});
    bool is_found = false;
    for (uint32_t index = 0; !is_found && charge_node(self->search, queue.at[index].arc.to); index++) {
        gs_product_node node = product->nodes.at[queue.at[index].arc.to];
        for (uint32_t i = node.arc_begin; i < node.arc_end && !is_found; i++) {
            gs_product_arc arc = product->arcs.at[i];
            if (stay_in_component && components[arc.to] != components[self->node])
                continue;
            is_found = self->missing_acceptance_mask
                           ? (arc.acceptance_mask & self->missing_acceptance_mask) != 0
                           : arc.to == goal_node;
            if (is_found || !is_visited[arc.to])
                gs_push(queue, (bfs_node){index, arc});
            is_visited[arc.to] = true;
        }
    }
    size_t start = self->inputs->count;
    self->node = gs_last(queue).arc.to;
    for (size_t index = queue.count - 1; index > 0; index = queue.at[index].parent_index) {
        gs_push(*self->inputs, queue.at[index].arc.input);
        self->missing_acceptance_mask &= ~queue.at[index].arc.acceptance_mask;
    }
    gs_word_reverse(self->inputs, start);
    gs_release(queue);
}

/* Rewrites lasso as the same infinite run with fewer steps. A cycle of the product often spans several
 * iterations of the model's cycle. */
static void minimize_lasso(const gs_mealy *model, gs_lasso *lasso) {
    const gs_symbol *inputs = lasso->inputs.at;
    g_autofree gs_state *states = g_new0(gs_state, lasso->inputs.count + 1);
    for (size_t i = 0; i < lasso->inputs.count; i++)
        states[i + 1] = gs_mealy_get_edge(model, states[i], inputs[i]).to;
    size_t loop_length = lasso->inputs.count - lasso->loop_start;
    size_t period = 1;
    while (period < loop_length &&
           (loop_length % period != 0 || states[lasso->loop_start + period] != states[lasso->loop_start] ||
            memcmp(inputs + lasso->loop_start, inputs + lasso->loop_start + period,
                   (loop_length - period) * sizeof *inputs) != 0))
        period++;
    while (lasso->loop_start > 0 && inputs[lasso->loop_start - 1] == inputs[lasso->loop_start - 1 + period] &&
           states[lasso->loop_start - 1] == states[lasso->loop_start - 1 + period])
        lasso->loop_start--;
    lasso->inputs.count = lasso->loop_start + period;
}

static void build_lasso(product_search *search, uint32_t entry, gs_lasso *lasso) {
    const gs_product *product = &search->product;
    lasso_builder self = {.search = search, .inputs = &lasso->inputs};
    if (entry != 0)
        append_shortest_path(&self, entry, false);
    lasso->loop_start = lasso->inputs.count;
    self.missing_acceptance_mask = product->property->negation_automaton->full_acceptance_mask;
    do
        append_shortest_path(&self, entry, true);
    while ((self.missing_acceptance_mask || self.node != entry) && !search->is_cancelled);
    if (!search->is_cancelled)
        minimize_lasso(product->model, lasso);
}

static bool find_lasso(product_search *self, gs_lasso *shortest_lasso) {
    find_components(self);
    gs_word entries = {};
    find_loop_entries(self, &entries);
    bool is_found = false;
    for (size_t i = 0; i < entries.count && !self->is_cancelled; i++) {
        gs_lasso lasso = {};
        build_lasso(self, entries.at[i], &lasso);
        if (!self->is_cancelled && (!is_found || lasso.inputs.count < shortest_lasso->inputs.count)) {
            gs_word_assign(&shortest_lasso->inputs, lasso.inputs.at, lasso.inputs.count);
            shortest_lasso->loop_start = lasso.loop_start;
            is_found = true;
        }
        gs_lasso_free(&lasso);
    }
    gs_release(entries);
    return is_found;
}

/* Returns whether every node is expanded. */
static bool expand_product(product_search *self, size_t arc_limit) {
    gs_product *product = &self->product;
    bool is_complete = false;
    while (!is_complete && product->arcs.count < arc_limit && charge_work(self, POLL_INTERVAL))
        is_complete = gs_product_expand_nodes(product, MIN(arc_limit, product->arcs.count + POLL_INTERVAL));
    return is_complete;
}

gs_ltl_outcome gs_ltl_check_property(const gs_mealy *model, const gs_properties *properties,
                                     const gs_property *property, gs_ltl_limits *limits, gs_lasso *lasso) {
    if (!property->negation_automaton)
        return GS_LTL_UNDECIDED;
    product_search self = {.limits = limits};
    gs_product *product = &self.product;
    gs_product_init(product, model, properties, property);
    uint64_t max_arc_count = MIN(limits->work_budget, GS_MAX_PRODUCT_ARC_COUNT);
    gs_ltl_outcome outcome = GS_LTL_UNDECIDED;
    for (size_t arc_limit = INITIAL_ARC_LIMIT;
         outcome == GS_LTL_UNDECIDED && product->arcs.count < max_arc_count && !self.is_cancelled;
         arc_limit *= 4) {
        bool is_complete = expand_product(&self, MIN(arc_limit, max_arc_count));
        if (!self.is_cancelled && find_lasso(&self, lasso))
            outcome = GS_LTL_VIOLATED;
        else if (is_complete && !self.is_cancelled)
            outcome = GS_LTL_HOLDS;
    }
    if (outcome == GS_LTL_VIOLATED) {
        gs_resize(lasso->outputs, lasso->inputs.count);
        gs_mealy_run_word(model, 0, lasso->inputs.at, lasso->inputs.count, lasso->outputs.at);
    }
    limits->work_budget -= MIN(limits->work_budget, product->arcs.count + product->expanded_count);
    g_free(self.components);
    gs_product_free(product);
    return outcome;
}

void gs_lasso_free(gs_lasso *lasso) {
    gs_release(lasso->inputs);
    gs_release(lasso->outputs);
}
