/* Hashes what determines the behaviour of a shell command: its words and the code that it runs. */
#ifndef GS_TARGETS_COMMAND_COMMAND_DIGEST_H
#define GS_TARGETS_COMMAND_COMMAND_DIGEST_H

#include <stdint.h>

/* Covers the programs, scripts, modules, shared libraries and configuration files that command names, or that
 * they load. Any other file may be a log or data that the target writes, so only its name counts. Quoting,
 * and the directory through which a program is named, have no effect. */
uint64_t gs_hash_command(const char *command);
/* Hashes the shared libraries that the ELF file at path loads. */
uint64_t gs_hash_shared_libraries(const char *path);
/* Combines hash with the contents of path. Returns hash if path is not a readable regular file. */
uint64_t gs_hash_file(uint64_t hash, const char *path);

#endif
