/* Formats values of a run's report as short, terminal-safe strings. Free each with g_free. */
#ifndef GS_CLI_TERMINAL_FORMAT_H
#define GS_CLI_TERMINAL_FORMAT_H

#include <jansson.h>

/* Returns 0 if `object` lacks `key`. */
double gs_json_get_number(const json_t *object, const char *key);
/* Returns an empty string if `object` lacks `key`. */
char *gs_format_string_field(const json_t *object, const char *key);

/* "12,345". */
char *gs_format_count(double count);
/* "1 state", "12,345 states". */
char *gs_format_count_with_noun(double count, const char *noun);
/* "950", "12.3k", "4.1M". */
char *gs_format_abbreviated_count(double count);
/* "0.42 s", "12 s", "3 min 05 s", "2 h 10 min". */
char *gs_format_duration(double seconds);
/* "user pass put*40 take". Beyond about `width` characters, elides the middle and appends the length. */
char *gs_format_word(const json_t *inputs, size_t width);

#endif
