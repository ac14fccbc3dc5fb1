/* The alphabet of --exec and --connect. */
#ifndef GS_TARGETS_INPUT_LIST_H
#define GS_TARGETS_INPUT_LIST_H

#include "targets/alphabet.h"
#include "targets/dictionary_reader.h"

/* Parses "a,b,c" or "@DICTIONARY". Messages have no line terminator, unless the dictionary specifies one. */
gs_alphabet *gs_input_list_load(const char *list, gs_fault *fault);
/* Returns the alphabet of an array of gs_dictionary_entry, with a distinct name for each input. */
gs_alphabet *gs_input_list_create(const GArray *entries, gs_fault *fault);
/* Returns true if every message is text without a line terminator. If not, a server receives the bytes
 * unmodified. */
bool gs_alphabet_is_line_based(const gs_alphabet *alphabet);

#endif
