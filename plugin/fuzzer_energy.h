/* Closes the loop between the fuzzers and the energy schedule: takes what they report for each state, and
 * computes the energies by which they choose start states. */
#ifndef GS_PLUGIN_FUZZER_ENERGY_H
#define GS_PLUGIN_FUZZER_ENERGY_H

#include "oracle/energy.h"
#include "plugin/shared_model/shared_model_file.h"

typedef struct gs_fuzzer_energy gs_fuzzer_energy;

/* Accesses no file. */
gs_fuzzer_energy *gs_fuzzer_energy_create(const char *run_directory);
void gs_fuzzer_energy_destroy(gs_fuzzer_energy *self);

/* Adds what the fuzzers have reported since the last call to `table`, and copies the statistics of the states
 * in `access`. The first call creates the shared file. */
[[nodiscard]] bool gs_fuzzer_energy_collect_statistics(gs_fuzzer_energy *self, gs_energy_table *table,
                                                       const gs_access_tree *access, gs_fault *fault);
/* Returns the energy of each state of that copy, to be freed with g_free. */
double *gs_fuzzer_energy_compute_energies(const gs_fuzzer_energy *self, const gs_state_class *state_classes);
void gs_fuzzer_energy_remove_file(const gs_fuzzer_energy *self);

#endif
