#include "oracle/energy.h"

enum { CANDIDATE_COUNT = 4 }; /* states compared per sample */

void gs_energy_table_free(gs_energy_table *energies) {
    gs_release(energies->states);
    gs_map_free(&energies->behavior_keys);
    gs_release(energies->new_behavior_states);
}

uint64_t gs_hash_state_class(const gs_mealy *machine, gs_state state) {
    uint64_t hash = 0;
    for (gs_symbol input = 0; input < machine->input_count; input++)
        hash = gs_hash_combine(hash, gs_mealy_get_edge(machine, state, input).output);
    return gs_mix_bits(hash);
}

void gs_energy_table_record_counterexample(gs_energy_table *energies, const gs_mealy *hypothesis,
                                           const gs_word *counterexample) {
    gs_state state = gs_mealy_run_word(hypothesis, 0, counterexample->at, counterexample->count - 1, nullptr);
    uint64_t key = gs_hash_combine(gs_hash_state_class(hypothesis, state), gs_last(*counterexample));
    if (gs_map_get(&energies->behavior_keys, key) != GS_ABSENT)
        return;
    gs_map_put(&energies->behavior_keys, key, 0);
    gs_push(energies->new_behavior_states, state);
}

gs_seed_statistics *gs_energy_table_get_statistics(gs_energy_table *energies, gs_state state) {
    while (energies->states.count <= state)
        gs_push(energies->states, (gs_seed_statistics){.creation_round = energies->population.round});
    return &energies->states.at[state];
}

void gs_energy_table_update_population(gs_energy_table *energies, const gs_access_tree *access) {
    gs_population_statistics population = {.round = energies->population.round};
    for (size_t i = 0; i < access->bfs_order.count; i++) {
        gs_seed_statistics *statistics = gs_energy_table_get_statistics(energies, access->bfs_order.at[i]);
        statistics->depth = access->nodes.at[access->bfs_order.at[i]].depth;
        population.max_depth = MAX(population.max_depth, statistics->depth);
        population.mean_spent_steps += statistics->spent_steps / (double)access->bfs_order.count;
        population.mean_hit_count += statistics->hit_count / (double)access->bfs_order.count;
    }
    energies->population = population;
}

double gs_energy_table_compute_energy(gs_energy_table *energies, gs_state state) {
    return energies->schedule->compute_energy(gs_energy_table_get_statistics(energies, state),
                                              &energies->population);
}

typedef struct ranked_state {
    double energy;
    gs_state state;
} ranked_state;

static int compare_energy_descending(const void *left, const void *right, void *unused) {
    (void)unused;
    const ranked_state *a = left, *b = right;
    return (a->energy < b->energy) - (a->energy > b->energy);
}

void gs_energy_table_sort_states(gs_energy_table *energies, gs_state *states, size_t state_count) {
    g_autofree ranked_state *ranked_states = g_new(ranked_state, state_count);
    for (size_t i = 0; i < state_count; i++)
        ranked_states[i] = (ranked_state){gs_energy_table_compute_energy(energies, states[i]), states[i]};
    g_qsort_with_data(ranked_states, (int)state_count, sizeof *ranked_states, compare_energy_descending,
                      nullptr); /* stable */
    for (size_t i = 0; i < state_count; i++)
        states[i] = ranked_states[i].state;
}

gs_state gs_energy_table_sample_state(gs_energy_table *energies, const gs_state *states, size_t state_count,
                                      gs_random *random) {
    gs_state selected_state = states[0];
    double total_energy = 0;
    for (int i = 0; i < CANDIDATE_COUNT; i++) {
        gs_state state = states[gs_random_draw_below(random, state_count)];
        double energy = gs_energy_table_compute_energy(energies, state);
        total_energy += energy;
        if (gs_random_draw_fraction(random) * total_energy <= energy)
            selected_state = state;
    }
    return selected_state;
}
