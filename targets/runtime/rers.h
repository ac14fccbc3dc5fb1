/* The storage of a RERS problem's alphabet. Its size depends on the problem, so `build` defines it. */
#ifndef GS_TARGETS_RUNTIME_RERS_H
#define GS_TARGETS_RUNTIME_RERS_H

#include <greystate/harness.h>

enum { GS_RERS_NUMBER_BYTES = 12 }; /* any int in decimal, and a NUL */

typedef struct gs_rers_input {
    int value;
    char name[GS_RERS_NUMBER_BYTES];
} gs_rers_input;

enum { GS_RERS_BYTES_PER_INPUT = sizeof(gs_rers_input) + sizeof(gs_input) };

/* One gs_rers_input for each input, followed by one gs_input for each. It is outside the snapshots. */
[[gnu::visibility("hidden")]] extern gs_rers_input gs_rers_storage[];

#endif
