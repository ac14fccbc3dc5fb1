/* Reduces the two kinds of DOT label, quoted and HTML, to lines of text. */
#include "model/formats/dialect.h"
#include "model/formats/dot_graph.h"

/* Any other backslash is kept, as in \x00. */
char *gs_dot_convert_quoted_label(const char *value) {
    GString *label = g_string_append_c(g_string_new(nullptr), GS_DOT_QUOTED);
    for (const char *cursor = value; *cursor; cursor++) {
        if (*cursor != '\\' || !cursor[1] || !strchr("nlr\\|{}<> ", cursor[1]))
            g_string_append_c(label, *cursor);
        else if (g_ascii_isalpha(*++cursor))
            g_string_append_c(label, '\n');
        else
            g_string_append_printf(label, "&#%d;", *cursor);
    }
    return g_string_free(label, FALSE);
}

typedef struct html_converter {
    GString *label;
    bool is_in_row;
    size_t row_start, cell_start; /* offsets in label */
    size_t cell_count;            /* of the cells in this row that have text */
    size_t first_cell_end;
} html_converter;

static void end_cell(html_converter *self) {
    if (gs_dot_is_blank(self->label->str + self->cell_start))
        return;
    if (self->cell_count++ == 0)
        self->first_cell_end = self->label->len;
    self->cell_start = g_string_append_c(self->label, ' ')->len;
}

/* A row is a line. Without a slash of its own, it has one cell, or an input and an output. */
static bool end_row(html_converter *self) {
    self->is_in_row = false;
    if (self->cell_count < 2 || strchr(self->label->str + self->row_start, '/'))
        return true;
    g_string_insert(self->label, (gssize)self->first_cell_end, " /");
    return self->cell_count == 2;
}

static bool begin_row(html_converter *self) {
    if (self->is_in_row) /* a nested table */
        return false;
    if (!gs_dot_is_blank(self->label->str + 1))
        g_string_append_c(self->label, '\n');
    *self = (html_converter){.label = self->label,
                             .is_in_row = true,
                             .row_start = self->label->len,
                             .cell_start = self->label->len};
    return true;
}

/* `name` is in lower case, and starts with a slash in an end tag. Returns false if it is not supported. */
static bool convert_tag(html_converter *self, const char *name) {
    static const char *const style_tags[] = {"b",   "br", "font", "hr", "i",     "o",    "sub",
                                             "sup", "td", "u",    "vr", "table", nullptr};
    if (strcmp(name, "tr") == 0)
        return begin_row(self);
    if (strcmp(name, "/tr") == 0)
        return end_row(self);
    if (strcmp(name, "/td") == 0)
        end_cell(self);
    if (strcmp(name, "br") == 0)
        g_string_append_c(self->label, '\n');
    return g_strv_contains(style_tags, name + (*name == '/'));
}

/* These three convert the markup at cursor. They return its end, or NULL if it is not supported. */

static const char *convert_element(html_converter *self, const char *cursor) {
    const char *terminator = strncmp(cursor, "<!--", strlen("<!--")) == 0 ? "-->" : ">";
    const char *end = strstr(cursor, terminator);
    if (!end || *terminator == '-')
        return end ? end + strlen(terminator) : nullptr;
    g_autofree char *name = g_ascii_strdown(cursor + 1, (gssize)(1 + strcspn(cursor + 2, " \t\n/>")));
    return convert_tag(self, name) ? end + 1 : nullptr;
}

static const char *convert_entity(html_converter *self, const char *cursor) {
    static const char *const entities[][2] = {
        {"&nbsp;", " "},   {"&epsilon;", "ε"},  {"&lambda;", "λ"},   {"&tau;", "τ"},
        {"&rarr;", "→"},   {"&not;", "¬"},      {"&amp;", "&#38;"},  {"&lt;", "&#60;"},
        {"&gt;", "&#62;"}, {"&quot;", "&#34;"}, {"&apos;", "&#39;"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(entities); i++)
        if (strncmp(cursor, entities[i][0], strlen(entities[i][0])) == 0) {
            g_string_append(self->label, entities[i][1]);
            return cursor + strlen(entities[i][0]);
        }
    size_t name_length = strspn(cursor + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS);
    g_string_append_c(self->label, '&');
    return cursor[1 + name_length] == ';' ? nullptr : cursor + 1;
}

static const char *convert_character(html_converter *self, const char *cursor) {
    g_string_append_c(self->label, *cursor == '\n' ? ' ' : *cursor);
    return cursor + 1 + (*cursor == '\n' ? strspn(cursor + 1, " \t\n") : 0);
}

char *gs_dot_convert_html_label(const char *markup) {
    html_converter self = {.label = g_string_append_c(g_string_new(nullptr), GS_DOT_HTML), .cell_start = 1};
    const char *cursor = markup;
    while (cursor && *cursor)
        cursor = (*cursor == '<'   ? convert_element
                  : *cursor == '&' ? convert_entity
                                   : convert_character)(&self, cursor);
    /* A last <br/> only aligns its line, unless it precedes an empty output. */
    char *last_break = strrchr(self.label->str, '\n');
    if (last_break != strchr(self.label->str, '\n') && gs_dot_is_blank(last_break))
        *last_break = '\0';
    if (!cursor)
        g_string_printf(self.label, "%c%s", GS_DOT_UNSUPPORTED_HTML, markup);
    return g_string_free(self.label, FALSE);
}
