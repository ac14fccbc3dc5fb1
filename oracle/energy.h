/* Energy: the search priority of a seed, computed from its reward and its cost. A seed is a state of the
 * hypothesis or an entry of the explorer's archive. */
#ifndef GS_ORACLE_ENERGY_H
#define GS_ORACLE_ENERGY_H

#include "base/libc/fault.h"
#include "model/access.h"

typedef struct gs_seed_statistics {
    float spent_steps; /* search steps that started from this seed */
    float reward;      /* for the resulting counterexamples and new coverage */
    uint32_t selection_count;
    uint32_t hit_count; /* observed runs that passed through it */
    uint32_t depth;     /* length of its access sequence */
    uint32_t creation_round;
} gs_seed_statistics;

/* Aggregates over all seeds, against which a schedule normalizes one seed. */
typedef struct gs_population_statistics {
    double mean_spent_steps, mean_hit_count;
    uint32_t max_depth, round;
} gs_population_statistics;

typedef struct gs_schedule {
    const char *name, *summary;
    double (*compute_energy)(const gs_seed_statistics *seed,
                             const gs_population_statistics *population); /* positive */
    /* Optional: the energy of a whole class of states, from the sum of their statistics. Without it, a fuzzer
     * gets the energies of the single states. */
    double (*compute_class_energy)(const gs_seed_statistics *class_total,
                                   const gs_population_statistics *population);
} gs_schedule;

/* Terminated by a NULL name. The first is the default. */
extern const gs_schedule gs_schedules[];
/* Returns the default schedule if name is NULL. */
const gs_schedule *gs_schedule_find(const char *name, gs_fault *fault);

/* The seed statistics of a hypothesis's states. */
typedef struct gs_energy_table {
    const gs_schedule *schedule;
    GS_VECTOR(gs_seed_statistics) states;
    gs_population_statistics population;
    gs_map behavior_keys;                    /* that gs_energy_table_record_counterexample has seen */
    GS_VECTOR(gs_state) new_behavior_states; /* one for each new key; a bridge consumes them */
} gs_energy_table;

void gs_energy_table_free(gs_energy_table *energies);
/* Records the state in which counterexample refutes hypothesis, unless the same input has refuted it in a
 * state of the same class before. */
void gs_energy_table_record_counterexample(gs_energy_table *energies, const gs_mealy *hypothesis,
                                           const gs_word *counterexample);
/* States of one *class* have the same output for every input. A counter unrolls into thousands of states of a
 * few classes. The hash does not depend on state numbers, so it keeps its meaning across hypotheses. */
uint64_t gs_hash_state_class(const gs_mealy *machine, gs_state state);

/* Returns the statistics of state, creating them on first use. */
gs_seed_statistics *gs_energy_table_get_statistics(gs_energy_table *energies, gs_state state);
/* Copies the depths from the access tree, and recomputes the population statistics. */
void gs_energy_table_update_population(gs_energy_table *energies, const gs_access_tree *access);
double gs_energy_table_compute_energy(gs_energy_table *energies, gs_state state);
/* Sorts states by descending energy. The sort is stable. */
void gs_energy_table_sort_states(gs_energy_table *energies, gs_state *states, size_t state_count);
/* Samples one of states in constant time, with a bias toward high energy. */
gs_state gs_energy_table_sample_state(gs_energy_table *energies, const gs_state *states, size_t state_count,
                                      gs_random *random);

#endif
