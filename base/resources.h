/* The memory and the processors that this process may use. */
#ifndef GS_BASE_RESOURCES_H
#define GS_BASE_RESOURCES_H

#include <stdint.h>

/* Returns the least memory limit of the cgroups of a process and of their ancestors, in version 1 or 2, or
 * UINT64_MAX if there is none. proc_directory is that of the process, such as /proc/self. */
uint64_t gs_read_cgroup_memory_limit(const char *proc_directory);
/* The default of --memory: 4 GiB, or half of what the machine or the cgroup has if that is less. The other
 * half is for the fuzzers and the target's own processes. */
uint64_t gs_get_default_memory_limit(void);
unsigned gs_count_usable_cores(void);

#endif
