/* Seeded machines and words for property tests. */
#ifndef GS_TESTS_SUPPORT_MACHINES_H
#define GS_TESTS_SUPPORT_MACHINES_H

#include "model/mealy.h"

/* Every state is reachable, but the machine need not be minimal. Inputs are i0, i1, ...; outputs o0, ... */
gs_mealy *gs_create_random_machine(gs_random *random, uint32_t state_count, uint32_t input_count,
                                   uint32_t output_count);
/* Returns a copy without about that percentage of its transitions. Keeps the first, of state 0. */
gs_mealy *gs_delete_random_transitions(gs_random *random, const gs_mealy *machine, uint32_t percentage);
/* Overwrites word with `length` random inputs below input_count. */
void gs_generate_random_word(gs_random *random, uint32_t input_count, size_t length, gs_word *word);

#endif
