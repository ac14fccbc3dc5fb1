/* Options whose value is one of a fixed set of names. */
#ifndef GS_CLI_OPTION_CHOICE_H
#define GS_CLI_OPTION_CHOICE_H

#include "base/libc/fault.h"

/* Sets *index to the index of `value` among the choices (see gs_option.get_choice). If there is no match,
 * returns false and sets a fault that lists the choices. */
bool gs_option_find_choice(const char *option_name, const char *value,
                           const char *(*get_choice)(size_t, const char **), size_t *index, gs_fault *fault);

#endif
