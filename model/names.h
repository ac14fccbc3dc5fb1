/* A reference-counted table of names, numbered in insertion order. Targets and machines share one. */
#ifndef GS_MODEL_NAMES_H
#define GS_MODEL_NAMES_H

#include "base/map.h"
#include "model/word.h"

/* Every table of outputs starts with these. */
enum {
    GS_NONE,   /* "(none)": the step gave no output */
    GS_HALTED, /* "(halted)": every output after a finding */
};

typedef struct gs_names {
    GS_VECTOR(char *) texts;
    GHashTable *symbols;
} gs_names;

gs_names *gs_names_create(void);
gs_names *gs_names_create_outputs(void);
gs_names *gs_names_ref(gs_names *names);
void gs_names_unref(gs_names *names);

/* Returns the symbol of text, inserting text if it is new. */
gs_symbol gs_names_intern(gs_names *names, const char *text);
/* Returns the symbol of text, or GS_ABSENT. */
gs_symbol gs_names_find(const gs_names *names, const char *text);
/* Returns whether `name` has the form of a discovered input: NAME:BYTES, where NAME is in `inputs`. Only the
 * target can distinguish it from a declared input with such a name. */
bool gs_is_discovered_input_name(const gs_names *inputs, const char *name);

static inline const char *gs_names_get(const gs_names *names, gs_symbol symbol) {
    return names->texts.at[symbol];
}

static inline uint32_t gs_names_get_count(const gs_names *names) {
    return (uint32_t)names->texts.count;
}

#endif
