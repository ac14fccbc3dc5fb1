/* What afl-fuzz tells its plugin and its target through the environment. Depends only on libc. */
#ifndef GS_PLUGIN_ENTRY_AFL_ENVIRONMENT_H
#define GS_PLUGIN_ENTRY_AFL_ENVIRONMENT_H

#include "plugin/shared_model/paths.h"

/* Returns the output directory of this instance of afl-fuzz, or nullptr under any other program. The
 * documented variable exists from AFL++ 4.07c on. */
static inline const char *gs_get_afl_instance_directory(void) {
    const char *directory = gs_environment_get_variable("AFL_CUSTOM_INFO_OUT");
    return directory ? directory : gs_environment_get_variable("__AFL_OUT_DIR");
}

#endif
