/* Exports a complete suite for a test bench that greystate cannot drive. docs/black-box.md has the format. */
#ifndef GS_ORACLE_CONFORMANCE_SUITE_FILE_H
#define GS_ORACLE_CONFORMANCE_SUITE_FILE_H

#include "base/libc/fault.h"
#include "model/mealy.h"

/* Writes the hybrid ADS suite of model for extra_state_count extra states to path, replacing the file
 * atomically. */
bool gs_suite_save(const gs_mealy *model, unsigned extra_state_count, const char *path, gs_fault *fault);

#endif
