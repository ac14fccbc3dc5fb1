/* The bridge publishes the hypothesis, energies, interesting inputs and findings of a run for the mutators of
 * the fuzzers. It runs in the learner process. */
#ifndef GS_PLUGIN_BRIDGE_H
#define GS_PLUGIN_BRIDGE_H

#include "plugin/engine_listener.h"

typedef struct gs_bridge gs_bridge;

/* Accesses no file until the first listener callback, so it may be called before run_directory exists and
 * before a fork. */
gs_bridge *gs_bridge_create(const char *run_directory);
gs_engine_listener gs_bridge_get_listener(gs_bridge *bridge);
void gs_bridge_destroy(gs_bridge *bridge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_bridge, gs_bridge_destroy)

#endif
