/* A file of LTL properties. */
#ifndef GS_ORACLE_LTL_PROPERTIES_H
#define GS_ORACLE_LTL_PROPERTIES_H

#include "model/names.h"
#include "oracle/ltl/buchi.h"

typedef enum gs_ltl_semantics {
    GS_LTL_ALTERNATING, /* an input and its output are two steps */
    GS_LTL_SYNCHRONOUS, /* an input and its output are one step */
} gs_ltl_semantics;

typedef struct gs_property {
    char *id, *text;
    char *description; /* the comment above it, or NULL */
    size_t line_number;
    gs_formula formula;                 /* RERS atoms are mapped to the target's names */
    const gs_buchi *negation_automaton; /* NULL if the translation was cancelled */
} gs_property;

typedef struct gs_properties {
    GS_VECTOR(gs_property) list;
    gs_ltl_semantics semantics;
    bool is_rers; /* invalid inputs and findings are excluded from all paths */
    GHashTable *automaton_cache;
} gs_properties;

/* Parses and translates all formulas, so that errors are reported before learning or checking starts.
 * mapping_path and cancellation may be NULL. A property whose translation is cancelled stays undecided. */
gs_properties *gs_properties_load(const char *path, const char *mapping_path, gs_ltl_semantics semantics,
                                  const gs_names *inputs, const gs_cancellation *cancellation,
                                  gs_fault *fault);
void gs_properties_destroy(gs_properties *properties);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_properties, gs_properties_destroy)

/* The parsing phase of gs_properties_load. text and mapping come from base/lines.h and are modified in
 * place; mapping may be NULL. Does not run lbt, so each negation_automaton is NULL. The paths are for error
 * messages. */
gs_properties *gs_properties_parse(char *text, const char *path, char *mapping, const char *mapping_path,
                                   gs_fault *fault);

#endif
