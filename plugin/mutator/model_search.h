/* A bounded breadth-first search over the transitions of a shared model that do not end the run. It takes
 * each transition between two classes once, so an unrolled counter is searched as its cycle. Depends only on
 * libc. */
#ifndef GS_PLUGIN_MUTATOR_MODEL_SEARCH_H
#define GS_PLUGIN_MUTATOR_MODEL_SEARCH_H

#include "base/libc/random.h"
#include "plugin/shared_model/shared_model_file.h"

enum { GS_MAX_SEARCH_NODE_COUNT = 2048, GS_VISITED_SET_SIZE = 1 << 16 };

typedef struct gs_search_node {
    uint32_t state;
    uint32_t parent_index, input; /* of the transition into state */
} gs_search_node;

/* Initialize with {}. */
typedef struct gs_model_search {
    gs_search_node nodes[GS_MAX_SEARCH_NODE_COUNT]; /* the first is the source */
    uint32_t node_count;

    /* Private. By the hash of a transition: a collision only hides a path. */
    uint32_t search_number, visit_numbers[GS_VISITED_SET_SIZE];
} gs_model_search;

/* Returns the index of the nearest node whose state has goal_class, or GS_SHARED_MODEL_NONE. With that value
 * as goal_class, it visits as many states as it may. Ties between paths are broken at random. */
uint32_t gs_model_search_find_class(gs_model_search *search, const gs_shared_model *model,
                                    uint32_t source_state, uint32_t goal_class, gs_random *random);
/* Stores the inputs from the source to node_index in path, which has room for GS_MAX_SEARCH_NODE_COUNT, in
 * reverse order. Returns their count. */
uint32_t gs_model_search_get_reversed_path(const gs_model_search *search, uint32_t node_index,
                                           uint32_t *path);

#endif
