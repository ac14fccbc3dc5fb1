/* Analyses the unoptimised LLVM IR of one source file, in the text form that any clang can write. The IR
 * shows what machine code cannot: which builtin or inline assembly an instruction came from. */
#ifndef GS_TARGETS_BUILD_IR_MODULE_H
#define GS_TARGETS_BUILD_IR_MODULE_H

#include "base/libc/fault.h"

#include <glib.h>

typedef struct gs_ir_module gs_ir_module;

gs_ir_module *gs_ir_module_read(const char *path, gs_fault *fault);
void gs_ir_module_destroy(gs_ir_module *module);

/* Searches the code that the names in the set linked_symbols reach for an operation whose result is not a
 * function of the target's memory. For each, appends a clause that describes it to reasons, to be freed with
 * g_free. */
void gs_ir_module_find_hidden_state(const gs_ir_module *module, GHashTable *linked_symbols,
                                    GPtrArray *reasons);
/* Returns the labels of the calls of gs_error, or of __VERIFIER_error if is_rers, whose argument is a
 * constant. Each is spelled as the label of its finding. */
GPtrArray *gs_ir_module_list_error_labels(const gs_ir_module *module, bool is_rers);

#endif
