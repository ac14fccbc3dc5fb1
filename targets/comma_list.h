/* Splitting the list of --inputs a,b,c. */
#ifndef GS_TARGETS_COMMA_LIST_H
#define GS_TARGETS_COMMA_LIST_H

#include "base/libc/fault.h"

/* Returns the non-empty items of list without surrounding blanks, to be freed with g_strfreev, or NULL.
 *
 * A comma inside a pair of brackets or quotes does not split. Quotes are part of an item's text, unless some
 * item needs its enclosing quotes for a comma, as in CSV: then they are removed from every item. */
char **gs_comma_list_split(const char *list, gs_fault *fault);

#endif
