#include "cli/suggestion.h"

#include <glib.h>

enum { MAX_NAME_LENGTH = 40 };

/* Counts insertions, deletions, substitutions and adjacent transpositions. */
static size_t compute_edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t cost[MAX_NAME_LENGTH + 1][MAX_NAME_LENGTH + 1] = {{}};
    for (size_t i = 0; i <= a_length; i++)
        for (size_t j = 0; j <= b_length; j++) {
            size_t min_cost = i + j;
            if (i && j) {
                min_cost = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                min_cost = MIN(min_cost, cost[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != b[j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                min_cost = MIN(min_cost, cost[i - 2][j - 2] + 1);
            cost[i][j] = min_cost;
        }
    return cost[a_length][b_length];
}

void gs_suggestion_add_candidate(gs_suggestion *suggestion, const char *candidate) {
    size_t query_length = strlen(suggestion->query), candidate_length = strlen(candidate);
    if (query_length > MAX_NAME_LENGTH || candidate_length > MAX_NAME_LENGTH)
        return;
    size_t distance =
        query_length >= 3 && strstr(candidate, suggestion->query)
            ? 1
            : compute_edit_distance(suggestion->query, query_length, candidate, candidate_length);
    if (distance <= 1 + query_length / 4 && (!suggestion->best_match || distance < suggestion->distance)) {
        suggestion->best_match = candidate;
        suggestion->distance = distance;
    }
}
