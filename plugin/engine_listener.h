/* A callback for the progress of a run, called in the learner's process. */
#ifndef GS_PLUGIN_ENGINE_LISTENER_H
#define GS_PLUGIN_ENGINE_LISTENER_H

#include "oracle/chain.h"

typedef struct gs_engine_listener {
    /* Called about ten times per second, and once at the end with `is_final`. It must not run the target, and
     * must amortise its own passes over `hypothesis`. `access` has the access sequences that were observed,
     * or is NULL if every path of hypothesis is right. Returning false ends the run with `fault`. */
    bool (*notify_progress)(void *context, gs_oracle *oracle, const gs_mealy *hypothesis,
                            const gs_access_tree *access, bool is_final, gs_fault *fault);
    void *context;
} gs_engine_listener;

#endif
