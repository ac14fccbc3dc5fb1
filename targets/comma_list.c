/* A *group* is a pair of brackets or quotes with its contents. A bracket or quote is also a valid input by
 * itself, as in (,) or push(,pop), so no group starts with a comma, and no bracket group ends with one. */
#include "targets/comma_list.h"

#include "base/typography.h"
#include "base/vector.h"

static const char opening_brackets[] = "([{", closing_brackets[] = ")]}";

typedef struct list_parser {
    const char *start, *end;
    size_t *group_sizes; /* by the offset of a group's first byte; otherwise 0 */
} list_parser;

static bool is_followed_by_comma(const list_parser *self, const char *cursor) {
    return *gs_skip_blanks(cursor, self->end) == ',';
}

static bool is_preceded_by_comma(const list_parser *self, const char *cursor) {
    while (cursor > self->start && cursor[-1] == ' ')
        cursor--;
    return cursor > self->start && cursor[-1] == ',';
}

/* An apostrophe within a word, as in don't, is no quote. "," is the only group that starts with a comma. */
static void find_quote_groups(list_parser *self) {
    const char *opening = nullptr;
    for (const char *cursor = self->start; cursor < self->end; cursor++) {
        gs_quote quote = gs_read_quote(cursor, self->end);
        if (!quote.size)
            continue;
        const char *next = cursor + quote.size;
        if (opening && gs_read_quote(opening, self->end).ascii_form == quote.ascii_form) {
            if (g_ascii_isalnum(*next))
                continue;
            self->group_sizes[opening - self->start] = (size_t)(next - opening);
            opening = nullptr;
        } else if (!opening && (cursor == self->start || !g_ascii_isalnum(cursor[-1])) &&
                   (*next != ',' || gs_read_quote(next + 1, self->end).ascii_form == quote.ascii_form)) {
            opening = cursor;
        }
    }
}

static void find_bracket_groups(list_parser *self) {
    GS_VECTOR(const char *) openings = {};
    for (const char *cursor = self->start; cursor < self->end;
         cursor += MAX(self->group_sizes[cursor - self->start], 1)) {
        const char *closing = strchr(closing_brackets, *cursor);
        if (strchr(opening_brackets, *cursor)) {
            gs_push(openings, cursor);
        } else if (closing && openings.count &&
                   *gs_last(openings) == opening_brackets[closing - closing_brackets]) {
            const char *opening = gs_pop(openings);
            if (!is_followed_by_comma(self, opening + 1) && !is_preceded_by_comma(self, cursor))
                self->group_sizes[opening - self->start] = (size_t)(cursor + 1 - opening);
        }
    }
    gs_release(openings);
}

typedef struct list_item {
    char *text;
    bool is_group; /* all of text is one group */
} list_item;

/* Reads the item at *cursor, and advances it past the comma. */
static list_item read_item(const list_parser *self, const char **cursor) {
    const char *start = gs_skip_blanks(*cursor, self->end), *end = start;
    while (*end && *end != ',')
        end += MAX(self->group_sizes[end - self->start], 1);
    *cursor = end + (*end == ',');
    char *text = gs_trim_blanks(g_strndup(start, (size_t)(end - start)));
    return (list_item){text, *text && strlen(text) == self->group_sizes[start - self->start]};
}

static size_t measure_opening_quote(list_item item) {
    return item.is_group ? gs_read_quote(item.text, strchr(item.text, '\0')).size : 0;
}

static char *copy_without_quotes(list_item item) {
    size_t quote_size = measure_opening_quote(item);
    const char *start = item.text + quote_size, *end = strchr(item.text, '\0');
    return g_strndup(start, (size_t)((quote_size ? g_utf8_find_prev_char(item.text, end) : end) - start));
}

/* [a,b] or "a,b" may be one input or a list in the syntax of another language. {"a":1,"b":2} is one input. */
static bool check_single_item(list_item item, gs_fault *fault) {
    return !item.is_group || !strchr(item.text, ',') || strchr(item.text, ':') ||
           gs_fault_set(
               fault, "all of --inputs is enclosed in brackets or quotes, so its commas are ambiguous\n"
                      "  For several inputs, remove the enclosing pair. For one input, use --inputs @FILE.");
}

char **gs_comma_list_split(const char *list, gs_fault *fault) {
    g_autofree size_t *group_sizes = g_new0(size_t, strlen(list) + 1);
    list_parser self = {list, strchr(list, '\0'), group_sizes};
    find_quote_groups(&self);
    find_bracket_groups(&self);
    GS_VECTOR(list_item) items = {};
    bool is_csv = false;
    for (const char *cursor = list; *cursor;) {
        list_item item = read_item(&self, &cursor);
        is_csv |= measure_opening_quote(item) && strchr(item.text, ',');
        if (*item.text)
            gs_push(items, item);
        else
            g_free(item.text);
    }
    bool is_valid = items.count != 1 || check_single_item(items.at[0], fault);
    g_auto(GStrv) texts = g_new0(char *, items.count + 1);
    for (size_t i = 0; i < items.count; i++) {
        texts[i] = is_csv ? copy_without_quotes(items.at[i]) : g_strdup(items.at[i].text);
        g_free(items.at[i].text);
    }
    gs_release(items);
    return is_valid ? g_steal_pointer(&texts) : nullptr;
}
