#include "oracle/random/transition_weights.h"

#include <math.h>

/* Anchor weights by kind of transition, relative to a move to a state of in-degree 1. An edge of the access
 * tree is correct by definition, though the transitions after it need not be. */
static const float self_loop_weight = 0.5F, tree_edge_weight = 0.2F, sink_entry_weight = 0.1F,
                   sink_edge_weight = 0.04F, halted_edge_weight = 1e-6F;
/* Added for a transition into a sink with a unique output, which is more often the next step of the
 * protocol. */
static const float unique_sink_entry_bonus = 0.15F;
static const float base_input_weight = 0.6F; /* of an input without moves, relative to the mean move weight */

/* Counts of similar transitions. */
typedef struct edge_histogram {
    float *in_degrees;        /* by state, excluding self-loops */
    float *row_target_counts; /* by state, within the current row */
    float *row_output_counts; /* by output, within the current row */
    gs_map class_counts;      /* by (output, successor); all self-loops count as one successor */
} edge_histogram;

static uint64_t get_edge_class(gs_state from, gs_edge edge) {
    return gs_pack_pair(edge.output, edge.to == from ? GS_ABSENT : edge.to);
}

static void count_machine_edges(edge_histogram *histogram, const gs_mealy *machine) {
    for (gs_state from = 0; from < machine->state_count; from++) {
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(machine, from, input);
            uint32_t class_count = gs_map_get(&histogram->class_counts, get_edge_class(from, edge));
            gs_map_put(&histogram->class_counts, get_edge_class(from, edge),
                       class_count == GS_ABSENT ? 1 : class_count + 1);
            histogram->in_degrees[edge.to] += (float)(edge.to != from);
        }
    }
}

static void count_row_edges(edge_histogram *histogram, const gs_mealy *machine, gs_state from, float delta) {
    for (gs_symbol input = 0; input < machine->input_count; input++) {
        histogram->row_target_counts[gs_mealy_get_edge(machine, from, input).to] += delta;
        histogram->row_output_counts[gs_mealy_get_edge(machine, from, input).output] += delta;
    }
}

static float compute_anchor_weight(const edge_histogram *histogram, const gs_test_basis *basis, gs_state from,
                                   gs_symbol input) {
    gs_edge edge = gs_mealy_get_edge(basis->machine, from, input);
    gs_access_node access_node = basis->access_tree.nodes.at[edge.to];
    float class_count = (float)gs_map_get(&histogram->class_counts, get_edge_class(from, edge));
    float rarity = 1 / sqrtf(histogram->row_target_counts[edge.to] *
                             histogram->row_output_counts[edge.output] * sqrtf(class_count));
    if (basis->state_kinds.at[from] != GS_STATE_LIVE)
        return rarity *
               (basis->state_kinds.at[from] == GS_STATE_SINK ? sink_edge_weight : halted_edge_weight);
    if (basis->state_kinds.at[edge.to] != GS_STATE_LIVE)
        return rarity * sink_entry_weight + unique_sink_entry_bonus / (class_count * class_count);
    if (edge.to == from)
        return rarity * self_loop_weight;
    return rarity * (access_node.parent == from && access_node.input == input
                         ? tree_edge_weight
                         : 1 / sqrtf(histogram->in_degrees[edge.to]));
}

/* Returns the sum of the row's anchor weights. */
static float compute_row_weights(gs_transition_weights *weights, const edge_histogram *histogram,
                                 const gs_test_basis *basis, gs_state from) {
    const gs_mealy *machine = basis->machine;
    float move_sum = 0;
    float self_loop_sum = 0;
    float anchor_sum = 0;
    for (gs_symbol input = 0; input < machine->input_count; input++) {
        gs_edge edge = gs_mealy_get_edge(machine, from, input);
        float similar_edge_count =
            histogram->row_target_counts[edge.to] * histogram->row_output_counts[edge.output];
        bool is_live = basis->state_kinds.at[edge.to] == GS_STATE_LIVE;
        float weight = is_live ? powf(edge.to == from ? similar_edge_count
                                                      : similar_edge_count * histogram->in_degrees[edge.to],
                                      -0.75F)
                               : 0;
        float move_weight = edge.to == from ? 0 : weight;
        size_t edge_index = (size_t)from * machine->input_count + input;
        weights->moves.at[edge_index] = move_sum += move_weight;
        weights->self_loops.at[edge_index] = self_loop_sum += weight - move_weight;
        weights->anchors.at[edge_index] = anchor_sum += compute_anchor_weight(histogram, basis, from, input);
        weights->inputs.at[input] += move_weight;
    }
    return anchor_sum;
}

static void accumulate_input_weights(gs_cumulative_weights *input_weights) {
    float mean = FLT_MIN;
    for (size_t input = 0; input < input_weights->count; input++)
        mean += input_weights->at[input] / (float)input_weights->count;
    float sum = 0;
    for (size_t input = 0; input < input_weights->count; input++)
        input_weights->at[input] = sum += powf(base_input_weight + input_weights->at[input] / mean, 0.25F);
}

void gs_transition_weights_compute(gs_transition_weights *weights, const gs_test_basis *basis) {
    const gs_mealy *machine = basis->machine;
    gs_resize(weights->moves, machine->edges.count);
    gs_resize(weights->self_loops, machine->edges.count);
    gs_resize(weights->anchors, machine->edges.count);
    gs_resize(weights->anchor_states, basis->access_tree.bfs_order.count);
    gs_resize(weights->in_degree_fractions, machine->state_count);
    gs_resize(weights->inputs, machine->input_count);
    memset(weights->inputs.at, 0, machine->input_count * sizeof(float));
    edge_histogram histogram = {.in_degrees = g_new0(float, machine->state_count),
                                .row_target_counts = g_new0(float, machine->state_count),
                                .row_output_counts =
                                    g_new0(float, gs_names_get_count(machine->output_names))};
    count_machine_edges(&histogram, machine);
    double anchor_sum = 0;
    for (size_t i = 0; i < basis->access_tree.bfs_order.count; i++) {
        gs_state state = basis->access_tree.bfs_order.at[i];
        count_row_edges(&histogram, machine, state, 1);
        anchor_sum += compute_row_weights(weights, &histogram, basis, state);
        count_row_edges(&histogram, machine, state, -1);
        weights->anchor_states.at[i] = (float)anchor_sum;
        /* The first hypothesis often has one state, which is not a real sink. */
        bool is_sink = state != 0 && basis->state_kinds.at[state] != GS_STATE_LIVE;
        weights->in_degree_fractions.at[state] =
            is_sink ? 1 : histogram.in_degrees[state] / (float)machine->edges.count;
    }
    accumulate_input_weights(&weights->inputs);
    g_free(histogram.in_degrees);
    g_free(histogram.row_target_counts);
    g_free(histogram.row_output_counts);
    gs_map_free(&histogram.class_counts);
}

void gs_transition_weights_free(gs_transition_weights *weights) {
    gs_release(weights->moves);
    gs_release(weights->self_loops);
    gs_release(weights->anchors);
    gs_release(weights->anchor_states);
    gs_release(weights->inputs);
    gs_release(weights->in_degree_fractions);
}

uint32_t gs_cumulative_weights_draw_index(const float *cumulative_weights, size_t count, gs_random *random) {
    double threshold = gs_random_draw_fraction(random) * cumulative_weights[count - 1];
    size_t low = 0;
    for (size_t high = count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (cumulative_weights[middle] > threshold)
            high = middle;
        else
            low = middle + 1;
    }
    return (uint32_t)low;
}
