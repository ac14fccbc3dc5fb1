#include "plugin/mutator/model_search.h"

enum { MAX_TRANSITION_COUNT = 1 << 15 }; /* that one search examines */

static void add_node(gs_model_search *search, gs_search_node node, uint64_t key) {
    uint32_t *visit_number = &search->visit_numbers[gs_mix_bits(key) % GS_VISITED_SET_SIZE];
    if (*visit_number == search->search_number || search->node_count == GS_MAX_SEARCH_NODE_COUNT)
        return;
    *visit_number = search->search_number;
    search->nodes[search->node_count++] = node;
}

static void expand_node(gs_model_search *search, const gs_shared_model *model, uint32_t node_index,
                        gs_random *random) {
    uint32_t state = search->nodes[node_index].state, input_count = model->header.input_count;
    uint32_t input = gs_random_draw_below(random, input_count);
    for (uint32_t i = 0; i < input_count; i++, input = input + 1 < input_count ? input + 1 : 0) {
        /* The terminal flag makes a successor exceed the state count. */
        uint32_t successor = gs_shared_model_get_edge(model, state, input).to;
        if (successor != state && successor < model->header.state_count)
            add_node(search, (gs_search_node){successor, node_index, input},
                     (uint64_t)input << 32 | (uint32_t)model->state_classes[state] << 16 |
                         model->state_classes[successor]);
    }
}

uint32_t gs_model_search_find_class(gs_model_search *search, const gs_shared_model *model,
                                    uint32_t source_state, uint32_t goal_class, gs_random *random) {
    search->search_number++;
    search->node_count = 0;
    search->nodes[search->node_count++] = (gs_search_node){.state = source_state};
    for (uint32_t index = 0; index < search->node_count; index++) {
        if (model->state_classes[search->nodes[index].state] == goal_class)
            return index;
        if (search->node_count < GS_MAX_SEARCH_NODE_COUNT &&
            (uint64_t)index * model->header.input_count < MAX_TRANSITION_COUNT)
            expand_node(search, model, index, random);
    }
    return GS_SHARED_MODEL_NONE;
}

uint32_t gs_model_search_get_reversed_path(const gs_model_search *search, uint32_t node_index,
                                           uint32_t *path) {
    uint32_t length = 0;
    for (; node_index != 0; node_index = search->nodes[node_index].parent_index)
        path[length++] = search->nodes[node_index].input;
    return length;
}
