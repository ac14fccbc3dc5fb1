/* A discovery is worth the steps that the fuzzers spent since the one before. The hundreds of discoveries of
 * the first second then count for little, and one that ends a long search counts for much. */
#include "plugin/fuzzer_energy.h"

#include "base/file.h"
#include "base/system_error.h"
#include "plugin/shared_model/paths.h"
#include "plugin/shared_model/state_statistics.h"

#include <errno.h>
#include <stdio.h>

typedef struct state_record {
    gs_seed_statistics statistics; /* of all oracles and fuzzers, at the last collection */
    double fuzzer_steps;
    double discovery_steps;    /* the worth of the discoveries made in this state */
    float new_discovery_count; /* that are not in discovery_steps yet */
} state_record;

struct gs_fuzzer_energy {
    char *directory, *path;
    gs_state_statistics *shared; /* nullptr until the first collection */
    GS_VECTOR(state_record) states;
    const gs_schedule *schedule;
    gs_population_statistics population;
    double steps_since_discovery;
};

gs_fuzzer_energy *gs_fuzzer_energy_create(const char *run_directory) {
    gs_fuzzer_energy *self = g_new0(gs_fuzzer_energy, 1);
    self->directory = g_build_filename(run_directory, GS_FUZZER_DIRECTORY, nullptr);
    self->path = g_build_filename(run_directory, GS_STATE_STATISTICS_FILE, nullptr);
    return self;
}

void gs_fuzzer_energy_destroy(gs_fuzzer_energy *self) {
    gs_state_statistics_unmap(self->shared);
    gs_release(self->states);
    g_free(self->directory);
    g_free(self->path);
    g_free(self);
}

void gs_fuzzer_energy_remove_file(const gs_fuzzer_energy *self) {
    remove(self->path);
}

/* Collecting statistics */

static bool map_shared_file(gs_fuzzer_energy *self, gs_fault *fault) {
    if (!gs_directory_create(self->directory, fault))
        return false;
    self->shared = gs_state_statistics_map(self->path, true);
    return self->shared || gs_fault_set_system_error(fault, errno, "cannot write %s", self->path);
}

/* Most counters are zero, and reading one is much cheaper than an exchange. */
static uint32_t take_count(_Atomic uint32_t *counter) {
    return atomic_load_explicit(counter, memory_order_relaxed) ? atomic_exchange(counter, 0) : 0;
}

static void collect_counters(gs_fuzzer_energy *self, gs_state state, gs_seed_statistics *statistics) {
    gs_state_counters *counters = gs_state_statistics_get_counters(self->shared, state);
    if (!counters)
        return;
    uint32_t spent_steps = take_count(&counters->spent_steps);
    float reward = (float)take_count(&counters->reward) / (float)GS_REWARD_UNIT;
    statistics->selection_count += take_count(&counters->selection_count);
    statistics->hit_count += take_count(&counters->hit_count);
    statistics->spent_steps += (float)spent_steps;
    statistics->reward += reward;
    self->states.at[state].fuzzer_steps += spent_steps;
    self->states.at[state].new_discovery_count += reward;
    self->steps_since_discovery += spent_steps;
}

static void credit_discoveries(gs_fuzzer_energy *self) {
    double discovery_count = 0;
    for (size_t state = 0; state < self->states.count; state++)
        discovery_count += self->states.at[state].new_discovery_count;
    if (discovery_count == 0)
        return;
    for (size_t state = 0; state < self->states.count; state++) {
        state_record *record = &self->states.at[state];
        record->discovery_steps +=
            self->steps_since_discovery * record->new_discovery_count / discovery_count;
        record->new_discovery_count = 0;
    }
    self->steps_since_discovery = 0;
}

bool gs_fuzzer_energy_collect_statistics(gs_fuzzer_energy *self, gs_energy_table *table,
                                         const gs_access_tree *access, gs_fault *fault) {
    if (!self->shared && !map_shared_file(self, fault))
        return false;
    size_t state_count = access->nodes.count;
    self->schedule = table->schedule;
    self->population = table->population;
    gs_resize(self->states, state_count);
    for (gs_state state = 0; state < state_count; state++) {
        gs_seed_statistics *statistics = gs_energy_table_get_statistics(table, state);
        collect_counters(self, state, statistics);
        self->states.at[state].statistics = *statistics;
        self->states.at[state].statistics.depth = access->nodes.at[state].depth;
    }
    while (table->new_behavior_states.count) {
        gs_state state = gs_pop(table->new_behavior_states);
        if (state < state_count)
            self->states.at[state].new_discovery_count++;
    }
    credit_discoveries(self);
    return true;
}

/* Computing energies */

typedef struct class_record {
    gs_seed_statistics total;
    double weight_sum, energy;
} class_record;

/* Within a class, the cheaper states start more mutants. */
static double get_weight_in_class(const state_record *record) {
    return 1 / (1.0 + record->statistics.depth);
}

/* The cost of a class is that of the fuzzers alone: a complete suite spends steps on each state of an
 * unrolled counter, and those are no reason to fuzz it less. */
static void add_to_class(class_record *class, const state_record *record) {
    gs_seed_statistics *total = &class->total;
    if (class->weight_sum == 0)
        *total = (gs_seed_statistics){.depth = record->statistics.depth,
                                      .creation_round = record->statistics.creation_round};
    total->spent_steps += (float)record->fuzzer_steps;
    total->reward += (float)record->discovery_steps;
    total->selection_count += record->statistics.selection_count;
    total->hit_count += record->statistics.hit_count;
    class->weight_sum += get_weight_in_class(record);
}

static void compute_class_energies(const gs_fuzzer_energy *self, class_record *classes, size_t class_count) {
    gs_population_statistics population = {.max_depth = self->population.max_depth,
                                           .round = self->population.round};
    for (size_t i = 0; i < class_count; i++) {
        population.mean_spent_steps += classes[i].total.spent_steps / (double)class_count;
        population.mean_hit_count += classes[i].total.hit_count / (double)class_count;
    }
    for (size_t i = 0; i < class_count; i++) {
        classes[i].total.reward /= (float)population.mean_spent_steps + 1;
        classes[i].energy = self->schedule->compute_class_energy(&classes[i].total, &population);
    }
}

static void distribute_class_energies(const gs_fuzzer_energy *self, const gs_state_class *state_classes,
                                      double *energies) {
    g_autofree uint32_t *class_numbers = g_new0(uint32_t, GS_STATE_CLASS_COUNT); /* 1 + an index of classes */
    g_autofree class_record *classes = g_new0(class_record, MIN(self->states.count, GS_STATE_CLASS_COUNT));
    uint32_t class_count = 0;
    for (size_t state = 0; state < self->states.count; state++) {
        uint32_t *number = &class_numbers[state_classes[state]];
        *number = *number ? *number : ++class_count;
        add_to_class(&classes[*number - 1], &self->states.at[state]);
    }
    compute_class_energies(self, classes, class_count);
    for (size_t state = 0; state < self->states.count; state++) {
        const class_record *class = &classes[class_numbers[state_classes[state]] - 1];
        energies[state] = class->energy * get_weight_in_class(&self->states.at[state]) / class->weight_sum;
    }
}

double *gs_fuzzer_energy_compute_energies(const gs_fuzzer_energy *self, const gs_state_class *state_classes) {
    double *energies = g_new(double, self->states.count);
    if (self->schedule->compute_class_energy)
        distribute_class_energies(self, state_classes, energies);
    else
        for (size_t state = 0; state < self->states.count; state++)
            energies[state] =
                self->schedule->compute_energy(&self->states.at[state].statistics, &self->population);
    return energies;
}
