/* The table of energy schedules. Energies are relative, so AFL++'s constant factors are omitted. hit_count
 * corresponds to AFL++'s executions of a path, and selection_count to its fuzz level. */
#include "oracle/energy.h"

#include <math.h>

static double get_relative_hit_count(const gs_seed_statistics *seed,
                                     const gs_population_statistics *population) {
    return (seed->hit_count + 1.0) / (population->mean_hit_count + 1.0);
}

/* Near 0 for the oldest seed, and 1 for a seed created in this round. */
static double compute_recency(const gs_seed_statistics *seed, const gs_population_statistics *population) {
    return (seed->creation_round + 1.0) / (population->round + 1.0);
}

/* Strictly decreasing in spent_steps, so no seed starves. */
static double compute_yield_energy(const gs_seed_statistics *seed,
                                   const gs_population_statistics *population) {
    return (1 + sqrt((double)seed->reward)) /
           (0.1 + (seed->spent_steps + 1) / (population->mean_spent_steps + 1));
}

/* A class is due the mean cost of a class, and the search effort that its discoveries took: guards
 * tend to be in the same state. Its energy is what it has not received of that, so a new class comes first.
 */
static double compute_yield_class_energy(const gs_seed_statistics *class_total,
                                         const gs_population_statistics *population) {
    constexpr double MIN_ENERGY = 0.05;
    double due_cost = 1 + class_total->reward;
    return MIN_ENERGY + MAX(due_cost - class_total->spent_steps / (population->mean_spent_steps + 1), 0);
}

static double compute_uniform_energy(const gs_seed_statistics *seed,
                                     const gs_population_statistics *population) {
    (void)seed, (void)population;
    return 1;
}

/* AFL++'s base score: higher for a deep seed, and for a recent seed with a low selection_count. */
static double compute_explore_energy(const gs_seed_statistics *seed,
                                     const gs_population_statistics *population) {
    uint32_t depth = seed->depth;
    double depth_factor = 1 + (depth >= 4) + (depth >= 8) + (depth >= 14) + (depth >= 26);
    bool is_recent = compute_recency(seed, population) > 0.5;
    return depth_factor * (is_recent && seed->selection_count == 0  ? 4
                           : is_recent && seed->selection_count < 4 ? 2
                                                                    : 1);
}

static double compute_fast_energy(const gs_seed_statistics *seed,
                                  const gs_population_statistics *population) {
    static const double factors[] = {4, 3, 2, 1, 0.8, 0.6, 0.4};
    double log2_bucket = CLAMP(log2(get_relative_hit_count(seed, population)) + 4, 0, 6);
    double factor = seed->selection_count ? factors[(int)log2_bucket] : 1;
    return compute_explore_energy(seed, population) * (seed->reward > 0 ? MAX(factor, 1) * 1.15 : factor);
}

static double compute_coe_energy(const gs_seed_statistics *seed, const gs_population_statistics *population) {
    if (seed->selection_count == 0 || get_relative_hit_count(seed, population) <= 1)
        return compute_fast_energy(seed, population);
    return seed->reward > 0 ? compute_explore_energy(seed, population) : 0.01;
}

static double compute_level_energy(const gs_seed_statistics *seed, const gs_population_statistics *population,
                                   double level) {
    return compute_explore_energy(seed, population) *
           (seed->selection_count ? CLAMP(level / (seed->hit_count + 1.0), 0.01, 32) : 1);
}

static double compute_lin_energy(const gs_seed_statistics *seed, const gs_population_statistics *population) {
    return compute_level_energy(seed, population, seed->selection_count);
}

static double compute_quad_energy(const gs_seed_statistics *seed,
                                  const gs_population_statistics *population) {
    return compute_level_energy(seed, population, (double)seed->selection_count * seed->selection_count);
}

static double compute_exploit_energy(const gs_seed_statistics *seed,
                                     const gs_population_statistics *population) {
    return compute_explore_energy(seed, population) * (seed->reward > 0 ? 32 : 1);
}

static double compute_rare_energy(const gs_seed_statistics *seed,
                                  const gs_population_statistics *population) {
    return (compute_explore_energy(seed, population) + seed->reward / 10) /
           (1 + get_relative_hit_count(seed, population));
}

static double compute_shortest_energy(const gs_seed_statistics *seed,
                                      const gs_population_statistics *population) {
    (void)population;
    return 1 / (seed->depth + 1.0);
}

static double compute_longest_energy(const gs_seed_statistics *seed,
                                     const gs_population_statistics *population) {
    (void)population;
    return seed->depth + 1.0;
}

static double compute_interleave_energy(const gs_seed_statistics *seed,
                                        const gs_population_statistics *population) {
    return 1 + fabs(seed->depth - population->max_depth / 2.0);
}

static double compute_interesting_energy(const gs_seed_statistics *seed,
                                         const gs_population_statistics *population) {
    (void)population;
    return 1 + seed->reward;
}

static double compute_newest_energy(const gs_seed_statistics *seed,
                                    const gs_population_statistics *population) {
    return 1 / (1.0 + population->round - MIN(seed->creation_round, population->round));
}

static double compute_new_first_energy(const gs_seed_statistics *seed,
                                       const gs_population_statistics *population) {
    return seed->creation_round >= population->round ? 2 : 1 / (seed->creation_round + 1.0);
}

static double compute_age_quadratic_energy(const gs_seed_statistics *seed,
                                           const gs_population_statistics *population) {
    return compute_recency(seed, population) * compute_recency(seed, population);
}

/* Doubles with each round, over the last 64. */
static double compute_age_exponential_energy(const gs_seed_statistics *seed,
                                             const gs_population_statistics *population) {
    return exp2(MAX((double)seed->creation_round - population->round, -64));
}

const gs_schedule gs_schedules[] = {
    {"yield", "reward over cost, for each class of states", compute_yield_energy, compute_yield_class_energy},
    {"uniform", "the same for all", compute_uniform_energy, nullptr},
    {"explore", "AFL++: by depth and late arrival", compute_explore_energy, compute_explore_energy},
    {"fast", "AFL++: more for states that few executions reach", compute_fast_energy, compute_fast_energy},
    {"coe", "AFL++: as fast, and almost none for states with many hits", compute_coe_energy,
     compute_coe_energy},
    {"lin", "AFL++: selections over hits", compute_lin_energy, compute_lin_energy},
    {"quad", "AFL++: squared selections over hits", compute_quad_energy, compute_quad_energy},
    {"exploit", "AFL++: the most for states with a reward", compute_exploit_energy, compute_exploit_energy},
    {"rare", "AFL++: by reward and rarity", compute_rare_energy, compute_rare_energy},
    {"shortest", "Catshoek: short access sequences first", compute_shortest_energy, nullptr},
    {"longest", "Catshoek: long access sequences first", compute_longest_energy, nullptr},
    {"interleave", "Catshoek: the shortest and the longest in turn", compute_interleave_energy, nullptr},
    {"interesting", "Catshoek: states that gave counterexamples first", compute_interesting_energy, nullptr},
    {"newest", "Anagnostou: newest to oldest", compute_newest_energy, nullptr},
    {"new-first", "Anagnostou: the last round's states, then oldest to newest", compute_new_first_energy,
     nullptr},
    {"age-linear", "Anagnostou: weight grows with the round of birth", compute_recency, nullptr},
    {"age-quadratic", "Anagnostou: weight grows with its square", compute_age_quadratic_energy, nullptr},
    {"age-exponential", "Anagnostou: weight doubles with each round", compute_age_exponential_energy,
     nullptr},
    {},
};

const gs_schedule *gs_schedule_find(const char *name, gs_fault *fault) {
    g_autoptr(GString) known_names = g_string_new(nullptr);
    for (const gs_schedule *schedule = gs_schedules; schedule->name; schedule++) {
        if (!name || strcmp(name, schedule->name) == 0)
            return schedule;
        g_string_append_printf(known_names, known_names->len ? ", %s" : "%s", schedule->name);
    }
    gs_fault_set(fault, "there is no schedule \"%s\"\n  The schedules are: %s", name, known_names->str);
    return nullptr;
}
