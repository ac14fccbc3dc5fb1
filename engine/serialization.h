/* Serialises words and machines as GVariants, for messages between processes and for the journal. */
#ifndef GS_ENGINE_SERIALIZATION_H
#define GS_ENGINE_SERIALIZATION_H

#include "model/mealy.h"
#include "targets/target.h"

#include <jansson.h>

/* The input names of `word`, as an array. */
json_t *gs_word_build_json(const gs_alphabet *alphabet, const gs_word *word);

/* These return floating references. */
GVariant *gs_serialize_word(const gs_symbol *symbols, size_t count);
GVariant *gs_serialize_finding(const gs_target *target, const gs_finding *finding);
GVariant *gs_serialize_machine(const gs_mealy *machine);

/* Overwrites `word`. Returns false if a symbol is not below `symbol_limit`. */
bool gs_deserialize_word(GVariant *variant, uint32_t symbol_limit, gs_word *word);
/* Records a finding of another instance of the target. */
void gs_deserialize_finding(GVariant *variant, gs_target *target);
/* Returns a machine with its own name tables, or NULL if `variant` is not a valid machine. */
gs_mealy *gs_deserialize_machine(GVariant *variant);

#endif
