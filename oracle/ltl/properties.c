#include "oracle/ltl/properties.h"

#include "base/lines.h"
#include "base/text.h"
#include "base/typography.h"

enum { MAX_LISTED_INPUT_COUNT = 20 }; /* in the error message for an unknown input */

typedef struct property_reader {
    gs_properties *properties;
    GHashTable *mapping; /* NULL without a mapping file */
    GHashTable *ids;
    const char *id, *comment; /* for the next formula */
    bool has_plain_atom;      /* an atom was written as in(...) or out(...) */
} property_reader;

static bool report_line_error(gs_fault *fault, const char *path, size_t line_number, const gs_fault *cause) {
    return gs_fault_set(fault, "%s, line %zu: %s", path, line_number, cause->text);
}

/* Returns the position of the quote that closes `opening`, or end. Only a typographic quote is closed by one.
 */
static const char *find_closing_quote(const char *cursor, const char *end, gs_quote opening) {
    for (; cursor < end; cursor += *cursor == '\\' && cursor + 1 < end ? 2 : 1) {
        gs_quote quote = gs_read_quote(cursor, end);
        if (quote.ascii_form == opening.ascii_form && quote.size <= opening.size)
            break;
    }
    return cursor;
}

/* Applies gs_normalize_typography to line in place, except to quoted names and comments. Returns it trimmed.
 */
static char *normalize_line(char *line) {
    char *destination = line;
    const char *cursor = line, *end = strchr(line, '\0');
    while (cursor < end && *cursor != '#') {
        gs_quote quote = gs_read_quote(cursor, end);
        if (!quote.size) {
            size_t size = MIN((size_t)(g_utf8_next_char(cursor) - cursor), (size_t)(end - cursor));
            g_autoptr(GString) character = gs_normalize_typography(cursor, size);
            destination = mempcpy(destination, character->str, character->len);
            cursor += size;
            continue;
        }
        const char *name = cursor + quote.size, *closing = find_closing_quote(name, end, quote);
        cursor = closing + gs_read_quote(closing, end).size;
        *destination++ = quote.ascii_form;
        memmove(destination, name, (size_t)(closing - name));
        destination += closing - name;
        if (closing < end)
            *destination++ = quote.ascii_form;
    }
    memmove(destination, cursor, (size_t)(end - cursor) + 1);
    return gs_trim_blanks(line);
}

/* Parses lines such as "iA 1", also as a spreadsheet saves them. A third column matches no line. */
static bool read_mapping(GHashTable *mapping, char *text, const char *path, gs_fault *fault) {
    g_autoptr(GRegex) regex = g_regex_new("^\"?([io]\\w*+)\"?(?:[\\s,;:=]|->)++"
                                          "(?|\"([^\"]++)\"|'([^']++)'|"
                                          "((?:\\([^()]*+\\)|[^\\s,;\"]| ++(?=[^\\s,;#]))++))"
                                          "[\\s,;]*+(?:#.*)?$",
                                          0, 0, nullptr);
    size_t line_number = 1;
    for (char *line = nullptr; (line = gs_lines_read_next(&text)); line_number++) {
        line = normalize_line(line);
        g_autoptr(GMatchInfo) match = nullptr;
        if (!line[strspn(line, " \t,;")] || *line == '#')
            continue;
        if (!g_regex_match(regex, line, 0, &match))
            return gs_fault_set(fault,
                                "%s, line %zu: expected an atom and its name, such as \"iA 1\"\n"
                                "  Start a header with #, and quote a name that has a comma.",
                                path, line_number);
        g_auto(GStrv) groups = g_match_info_fetch_all(match);
        const char *existing_name = g_hash_table_lookup(mapping, groups[1]);
        if (existing_name && strcmp(existing_name, groups[2]) != 0)
            return gs_fault_set(fault, "%s, line %zu: this atom already has another name", path, line_number);
        g_hash_table_insert(mapping, g_strdup(groups[1]), g_strdup(groups[2]));
    }
    return g_hash_table_size(mapping) ||
           gs_fault_set(fault, "%s maps no atom: it is empty, or has only comments", path);
}

static bool map_atom(property_reader *self, gs_ltl_atom *atom, gs_fault *fault) {
    bool is_single_letter = g_ascii_isupper(atom->name[1]) && !atom->name[2];
    char *name = self->mapping      ? g_strdup(g_hash_table_lookup(self->mapping, atom->name))
                 : is_single_letter ? g_strdup_printf("%d", atom->name[1] - 'A' + 1)
                                    : nullptr;
    if (!name && self->mapping)
        return gs_fault_set(fault, "%s is not in the mapping file", atom->name);
    if (!name)
        return gs_fault_set(
            fault, "what is %s?\n  Write in(\"%s\") or out(\"%s\"), or give a RERS file's --mapping.",
            atom->name, atom->name, atom->name);
    g_free(atom->name);
    atom->name = name;
    return true;
}

/* "#12: text" sets the id and description of the next formula. Any other comment sets its description. */
static void read_comment(property_reader *self, char *comment) {
    comment = gs_trim_blanks(comment + 1);
    size_t digit_count = strspn(comment, G_CSET_DIGITS);
    char *colon = gs_trim_blanks(comment + digit_count);
    if (digit_count > 0 && *colon == ':') {
        comment[digit_count] = '\0';
        self->id = comment;
        comment = gs_trim_blanks(colon + 1);
    }
    bool is_header = g_regex_match_simple("^(in|out)puts\\s*\\[", comment, 0, 0);
    self->comment = *comment && !is_header ? comment : nullptr;
}

/* "formula" or "name: formula". */
static bool read_property(property_reader *self, char *line, size_t line_number, gs_fault *fault) {
    gs_properties *properties = self->properties;
    size_t length = strspn(line, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.");
    char *colon = line + length + strspn(line + length, " \t");
    if (length > 0 && *colon == ':') {
        line[length] = '\0';
        self->id = line;
        line = g_strchug(colon + 1);
    }
    char *id = self->id ? g_strdup(self->id) : g_strdup_printf("%zu", properties->list.count);
    gs_push(properties->list, (gs_property){.id = id,
                                            .text = g_strdup(line),
                                            .description = g_strdup(self->comment),
                                            .line_number = line_number});
    self->id = self->comment = nullptr;
    gs_formula *formula = &gs_last(properties->list).formula;
    if (!gs_formula_parse(formula, line, fault))
        return false;
    for (size_t i = 0; i < formula->atoms.count; i++) {
        gs_ltl_atom *atom = &formula->atoms.at[i];
        *(atom->is_rers ? &properties->is_rers : &self->has_plain_atom) = true;
        if (atom->is_rers && !map_atom(self, atom, fault))
            return false;
    }
    if (properties->is_rers && self->has_plain_atom)
        return gs_fault_set(fault, "the file has both RERS atoms, such as iA, and in(...) or out(...)\n"
                                   "  They speak of different paths, so keep them in separate files.");
    return g_hash_table_add(self->ids, id) || gs_fault_set(fault, "a second formula has the id %s", id);
}

gs_properties *gs_properties_parse(char *text, const char *path, char *mapping, const char *mapping_path,
                                   gs_fault *fault) {
    g_autoptr(gs_properties) properties = g_new0(gs_properties, 1);
    properties->automaton_cache = gs_buchi_cache_create();
    g_autoptr(GHashTable) names =
        mapping ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) : nullptr;
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    if (mapping && !read_mapping(names, mapping, mapping_path, fault))
        return nullptr;
    property_reader self = {.properties = properties, .mapping = names, .ids = ids};
    gs_fault cause = {};
    size_t line_number = 1;
    for (char *line = nullptr; (line = gs_lines_read_next(&text)); line_number++) {
        line = normalize_line(line);
        if (*line == '#') {
            read_comment(&self, line);
        } else if (*line && !read_property(&self, line, line_number, &cause)) {
            report_line_error(fault, path, line_number, &cause);
            return nullptr;
        }
    }
    if (properties->list.count > 0)
        return g_steal_pointer(&properties);
    gs_fault_set(fault, "%s has no formula\n  Write one a line, such as: G !out(\"crash:SIGSEGV\")", path);
    return nullptr;
}

static bool check_input_names(const gs_formula *formula, const gs_names *inputs, gs_fault *fault) {
    for (size_t i = 0; i < formula->atoms.count; i++) {
        gs_ltl_atom atom = formula->atoms.at[i];
        if (atom.is_output || gs_names_find(inputs, atom.name) != GS_ABSENT)
            continue;
        g_autoptr(GString) list = g_string_new(nullptr);
        for (gs_symbol input = 0; input < MIN(gs_names_get_count(inputs), MAX_LISTED_INPUT_COUNT); input++)
            g_string_append_printf(list, "%s%s", input ? ", " : "", gs_names_get(inputs, input));
        g_autofree char *name = gs_text_make_printable(atom.name);
        g_autofree char *printable_list = gs_text_make_printable(list->str);
        return gs_fault_set(fault, "there is no input \"%s\"\n  The inputs are: %s%s%s", name, printable_list,
                            gs_names_get_count(inputs) > MAX_LISTED_INPUT_COUNT ? ", ..." : "",
                            atom.is_rers ? "\n  RERS atoms are mapped by --mapping, or else iA is input 1."
                                         : "");
    }
    return true;
}

gs_properties *gs_properties_load(const char *path, const char *mapping_path, gs_ltl_semantics semantics,
                                  const gs_names *inputs, const gs_cancellation *cancellation,
                                  gs_fault *fault) {
    g_autofree char *text = gs_lines_read(path, fault);
    g_autofree char *mapping = mapping_path ? gs_lines_read(mapping_path, fault) : nullptr;
    if (!text || (mapping_path && !mapping))
        return nullptr;
    g_autoptr(gs_properties) properties = gs_properties_parse(text, path, mapping, mapping_path, fault);
    if (!properties)
        return nullptr;
    properties->semantics = semantics;
    gs_fault cause = {};
    for (size_t i = 0; i < properties->list.count; i++) {
        gs_property *property = &properties->list.at[i];
        if (check_input_names(&property->formula, inputs, &cause))
            property->negation_automaton = gs_buchi_translate_negation(
                properties->automaton_cache, &property->formula, cancellation, &cause);
        if (gs_fault_is_set(&cause)) {
            report_line_error(fault, path, property->line_number, &cause);
            return nullptr;
        }
    }
    return g_steal_pointer(&properties);
}

void gs_properties_destroy(gs_properties *properties) {
    if (!properties)
        return;
    for (size_t i = 0; i < properties->list.count; i++) {
        gs_property *property = &properties->list.at[i];
        g_free(property->id);
        g_free(property->text);
        g_free(property->description);
        gs_formula_free(&property->formula);
    }
    gs_release(properties->list);
    g_hash_table_destroy(properties->automaton_cache);
    g_free(properties);
}
