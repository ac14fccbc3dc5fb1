/* Model files: the common DOT dialects, greystate's JSON, and NuSMV. docs/models.md describes them. */
#ifndef GS_MODEL_FORMATS_FORMATS_H
#define GS_MODEL_FORMATS_FORMATS_H

#include "base/libc/fault.h"
#include "model/mealy.h"

/* The outputs of a DFA's states. */
#define GS_ACCEPT "accept"
#define GS_REJECT "reject"

/* Reads DOT or JSON, detected by content. Unreachable DOT nodes are dropped, and the others keep their order
 * after the initial one. Fails if the machine is partial. */
gs_mealy *gs_mealy_load(const char *path, gs_fault *fault);
/* Like gs_mealy_load, for the contents of a file. `name` appears in error messages. */
gs_mealy *gs_mealy_parse(const char *bytes, size_t size, const char *name, gs_fault *fault);

/* Like gs_mealy_parse, but also accepts a partial machine. */
gs_mealy *gs_mealy_parse_partial(const char *bytes, size_t size, const char *name, gs_fault *fault);

/* These append to text. SMV needs a complete machine. A Moore machine or DFA in which a state has two
 * outputs is written in DOT and JSON as its gs_moore_minimize. */
void gs_mealy_write_dot(const gs_mealy *machine, GString *text);
void gs_mealy_write_json(const gs_mealy *machine, GString *text);
void gs_mealy_write_smv(const gs_mealy *machine, GString *text);

/* "mealy", "moore" or "dfa". */
const char *gs_machine_kind_get_name(gs_machine_kind kind);

#endif
