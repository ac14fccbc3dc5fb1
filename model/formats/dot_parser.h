/* Running cgraph's parser on a text. */
#ifndef GS_MODEL_FORMATS_DOT_PARSER_H
#define GS_MODEL_FORMATS_DOT_PARSER_H

#include "base/libc/fault.h"

#include <cgraph.h>

/* Returns the only digraph in text, with an edge for each one that is written: neither `strict` nor a key
 * merges two. Free the result with agclose. */
Agraph_t *gs_dot_parse_digraph(const char *text, gs_fault *fault);

#endif
