/* Adapts a journal to the run that resumes it: to the current format, and to a target with added inputs. */
#ifndef GS_ENGINE_STORAGE_MIGRATION_H
#define GS_ENGINE_STORAGE_MIGRATION_H

#include "engine/config.h"
#include "engine/storage/record_table.h"

/* Fails, and changes nothing, if the journal is of another target or has an input that config's target has
 * removed or redefined. Otherwise commits it with that target's identity. */
[[nodiscard]] bool gs_migrate_journal(gs_record_table *table, const gs_engine_config *config,
                                      gs_fault *fault);
/* Stores the declared inputs, which the symbols in all other records refer to. */
void gs_save_declared_inputs(gs_record_table *table, const gs_alphabet *alphabet);
/* Adds the stored extensions to `alphabet`, which has the stored declared inputs. */
void gs_load_extensions(gs_record_table *table, gs_alphabet *alphabet);

#endif
