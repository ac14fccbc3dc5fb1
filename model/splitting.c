/* Partition refinement with Hopcroft's rule of omitting the largest part, recorded as a tree.
 *
 * `states` is ordered so that every node is a range of it. A *block* is a class of the current partition. In
 * a *round*, groups of states with the same outputs for one sequence are marked, and split off the front of
 * their blocks. The remainder of a block keeps its index, so a round's cost is linear in the marked
 * states. */
#include "model/splitting.h"

typedef struct node_range {
    uint32_t begin, end;
    uint32_t first_child, next_sibling;
} node_range;

typedef struct block {
    uint32_t node;
    uint32_t marked_count;
    uint64_t last_split_round;
} block;

typedef struct partition_refiner {
    gs_splitting_tree *tree;
    const gs_mealy *machine;
    gs_state *states;
    uint32_t *positions, *state_blocks; /* by state */
    GS_VECTOR(node_range) ranges;       /* by node */
    GS_VECTOR(block) blocks;
    GS_VECTOR(uint32_t) touched_blocks;
    uint32_t *predecessor_offsets; /* at state * input_count + input: the start in `predecessors` */
    gs_state *predecessors;

    uint64_t round;
    gs_symbol input; /* the round's sequence, as in gs_splitting_node */
    uint32_t suffix_node;
} partition_refiner;

static uint32_t add_node(partition_refiner *self, uint32_t parent, uint32_t begin, uint32_t end) {
    uint32_t node = (uint32_t)self->ranges.count;
    gs_push(self->tree->nodes, (gs_splitting_node){parent, GS_ABSENT, GS_ABSENT, begin});
    gs_push(self->ranges, (node_range){begin, end, GS_ABSENT, GS_ABSENT});
    if (parent != GS_ABSENT) {
        self->ranges.at[node].next_sibling = self->ranges.at[parent].first_child;
        self->ranges.at[parent].first_child = node;
    }
    return node;
}

static void start_round(partition_refiner *self, gs_symbol input, uint32_t suffix_node) {
    self->round++;
    self->input = input;
    self->suffix_node = suffix_node;
}

static void mark_state(partition_refiner *self, gs_state state) {
    block *current_block = &self->blocks.at[self->state_blocks[state]];
    if (current_block->marked_count == 0)
        gs_push(self->touched_blocks, self->state_blocks[state]);
    uint32_t front_index = self->ranges.at[current_block->node].begin + current_block->marked_count++;
    gs_state other = self->states[front_index];
    self->states[self->positions[state]] = other;
    self->positions[other] = self->positions[state];
    self->states[front_index] = state;
    self->positions[state] = front_index;
}

static void split_marked_blocks(partition_refiner *self) {
    while (self->touched_blocks.count) {
        block *current_block = &self->blocks.at[gs_pop(self->touched_blocks)];
        node_range block_range = self->ranges.at[current_block->node];
        uint32_t split_index = block_range.begin + current_block->marked_count;
        current_block->marked_count = 0;
        if (split_index == block_range.end)
            continue;
        if (current_block->last_split_round != self->round) {
            current_block->last_split_round = self->round;
            self->tree->nodes.at[current_block->node].input = self->input;
            self->tree->nodes.at[current_block->node].suffix_node = self->suffix_node;
            gs_push(self->tree->inner_nodes, current_block->node);
            current_block->node = add_node(self, current_block->node, block_range.begin, block_range.end);
        }
        self->ranges.at[current_block->node].begin = self->tree->nodes.at[current_block->node].rank =
            split_index;
        uint32_t node =
            add_node(self, self->tree->nodes.at[current_block->node].parent, block_range.begin, split_index);
        for (uint32_t index = block_range.begin; index < split_index; index++)
            self->state_blocks[self->states[index]] = (uint32_t)self->blocks.count;
        gs_push(self->blocks, (block){.node = node});
    }
}

static void split_by_outputs(partition_refiner *self, const gs_access_tree *access) {
    const gs_mealy *machine = self->machine;
    /* A list of states for each output. Entries are states plus one. The last is for GS_MISSING_OUTPUT. */
    uint32_t output_count = gs_names_get_count(machine->output_names);
    g_autofree uint32_t *heads = g_new0(uint32_t, output_count + 1);
    g_autofree uint32_t *next = g_new0(uint32_t, machine->state_count);
    gs_word outputs = {};
    for (gs_symbol input = 0; input < machine->input_count && self->blocks.count < access->bfs_order.count;
         input++) {
        for (size_t i = 0; i < access->bfs_order.count; i++) {
            gs_state state = access->bfs_order.at[i];
            gs_symbol output = MIN(gs_mealy_get_edge(machine, state, input).output, output_count);
            if (!heads[output])
                gs_push(outputs, output);
            next[state] = heads[output];
            heads[output] = state + 1;
        }
        start_round(self, input, GS_ABSENT);
        while (outputs.count) {
            for (uint32_t *head = &heads[gs_pop(outputs)]; *head; *head = next[*head - 1])
                mark_state(self, *head - 1);
            split_marked_blocks(self);
        }
    }
    gs_word_free(&outputs);
}

static void build_predecessor_index(partition_refiner *self, const gs_access_tree *access) {
    const gs_mealy *machine = self->machine;
    size_t input_count = machine->input_count;
    uint32_t *offsets = self->predecessor_offsets = g_new0(uint32_t, machine->edges.count + 1);
    self->predecessors = g_new(gs_state, machine->edges.count);
    for (size_t i = 0; i < access->bfs_order.count; i++)
        for (gs_symbol input = 0; input < input_count; input++)
            offsets[gs_mealy_get_edge(machine, access->bfs_order.at[i], input).to * input_count + input]++;
    for (size_t i = 0; i < machine->edges.count; i++)
        offsets[i + 1] += offsets[i];
    for (size_t i = 0; i < access->bfs_order.count; i++) {
        gs_state from = access->bfs_order.at[i];
        for (gs_symbol input = 0; input < input_count; input++)
            self->predecessors[--offsets[gs_mealy_get_edge(machine, from, input).to * input_count + input]] =
                from;
    }
}

static uint32_t get_node_size(const partition_refiner *self, uint32_t node) {
    return self->ranges.at[node].end - self->ranges.at[node].begin;
}

/* Fills `states` with those of every child of node but the largest, with GS_ABSENT after each child. */
static void list_smaller_children(const partition_refiner *self, uint32_t node, gs_word *states) {
    const node_range *ranges = self->ranges.at;
    uint32_t largest = ranges[node].first_child;
    for (uint32_t child = largest; child != GS_ABSENT; child = ranges[child].next_sibling)
        if (get_node_size(self, child) > get_node_size(self, largest))
            largest = child;
    states->count = 0;
    for (uint32_t child = ranges[node].first_child; child != GS_ABSENT; child = ranges[child].next_sibling) {
        if (child != largest) {
            gs_word_append(states, self->states + ranges[child].begin, get_node_size(self, child));
            gs_push(*states, GS_ABSENT);
        }
    }
}

/* A node's ancestors were used before it, so a block with one successor in the node has all of them there. */
static void split_by_successors(partition_refiner *self, const gs_access_tree *access) {
    gs_word states = {};
    size_t input_count = self->machine->input_count;
    for (size_t queue_index = 0;
         queue_index < self->tree->inner_nodes.count && self->blocks.count < access->bfs_order.count;
         queue_index++) {
        uint32_t node = self->tree->inner_nodes.at[queue_index];
        list_smaller_children(self, node, &states);
        for (gs_symbol input = 0; input < input_count; input++) {
            start_round(self, input, node);
            for (size_t i = 0; i < states.count; i++) {
                if (states.at[i] == GS_ABSENT) {
                    split_marked_blocks(self);
                    continue;
                }
                const uint32_t *offsets = &self->predecessor_offsets[states.at[i] * input_count + input];
                for (uint32_t index = offsets[0]; index < offsets[1]; index++)
                    mark_state(self, self->predecessors[index]);
            }
        }
    }
    gs_word_free(&states);
}

void gs_splitting_tree_build(gs_splitting_tree *tree, const gs_mealy *machine, const gs_access_tree *access) {
    tree->nodes.count = tree->inner_nodes.count = 0;
    uint32_t reachable_count = (uint32_t)access->bfs_order.count;
    partition_refiner self = {.tree = tree,
                              .machine = machine,
                              .states = g_memdup2(access->bfs_order.at, reachable_count * sizeof(gs_state)),
                              .positions = g_new(uint32_t, machine->state_count),
                              .state_blocks = g_new0(uint32_t, machine->state_count)};
    for (uint32_t index = 0; index < reachable_count; index++)
        self.positions[self.states[index]] = index;
    gs_push(self.blocks, (block){.node = add_node(&self, GS_ABSENT, 0, reachable_count)});
    split_by_outputs(&self, access);
    build_predecessor_index(&self, access);
    split_by_successors(&self, access);

    gs_resize(tree->leaves, machine->state_count);
    memset(tree->leaves.at, 0xff, machine->state_count * sizeof(uint32_t));
    for (uint32_t index = 0; index < reachable_count; index++)
        tree->leaves.at[self.states[index]] = self.blocks.at[self.state_blocks[self.states[index]]].node;
    g_free(self.states);
    g_free(self.positions);
    g_free(self.state_blocks);
    g_free(self.predecessor_offsets);
    g_free(self.predecessors);
    gs_release(self.ranges);
    gs_release(self.blocks);
    gs_release(self.touched_blocks);
}

void gs_splitting_tree_append_sequence(const gs_splitting_tree *tree, uint32_t node, gs_word *word) {
    for (; node != GS_ABSENT; node = tree->nodes.at[node].suffix_node)
        gs_push(*word, tree->nodes.at[node].input);
}

uint32_t gs_splitting_tree_find_lca(const gs_splitting_tree *tree, uint32_t a, uint32_t b) {
    while (a != b) {
        uint32_t *lower = a > b ? &a : &b;
        *lower = tree->nodes.at[*lower].parent;
    }
    return a;
}

void gs_splitting_tree_free(gs_splitting_tree *tree) {
    gs_release(tree->nodes);
    gs_release(tree->leaves);
    gs_release(tree->inner_nodes);
}
