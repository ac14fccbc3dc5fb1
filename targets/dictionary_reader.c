/* A line that afl-fuzz loads without a warning gives the same token here. Where it drops a line or a byte
 * with a warning, the evident meaning is kept, or else the literal text. An ambiguous line is an error only
 * in a file from which afl-fuzz loads no token. */
#include "targets/dictionary_reader.h"

#include "base/file.h"
#include "base/lines.h"
#include "base/system_error.h"
#include "base/typography.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { AFL_MAX_TOKEN_BYTES = 128 };

typedef enum line_form { FORM_STANDARD, FORM_DECORATED, FORM_UNTERMINATED, FORM_COUNT } line_form;

/* Group 1 is the label with its level and equals sign, and group 2 is the escaped token. */
static const char *const line_patterns[FORM_COUNT] = {
    [FORM_STANDARD] = "^([^\"]*+)\"(.*)\"$",
    /* Typographic quotes, or a comma or comment after the closing quote. */
    [FORM_DECORATED] = "^([^\"“”„]*+)[\"“”„]((?:[^\"“”\\\\]++|\\\\.)*+)[\"“”][\\s,;]*+(?:#.*|//.*)?$",
    [FORM_UNTERMINATED] = "^((?:[\\w@]++\\s*+=\\s*+)?)\"([^\"“”]++)$",
};
/* afl-fuzz ignores an index in brackets after the level. */
static const char level_pattern[] = "@\\d*+(?:\\[\\d*+\\])?$";
/* An unquoted line that matches may be a label with a token, several tokens, or an escaped token. */
static const char ambiguous_line_pattern[] = "^['‘]|[\\\\\\t]|\\w\\s*+(?:[,;]|=\\s*+\\S)";

typedef struct dictionary_parser {
    GArray *entries;
    GRegex *line_regexes[FORM_COUNT], *level_regex, *ambiguous_line_regex;
    bool has_afl_token; /* afl-fuzz loads the file, and skips its malformed lines */
    uint64_t max_level;
    uint64_t min_excluded_level; /* 0 if no entry was above max_level */
} dictionary_parser;

static void clear_entry(void *item) {
    gs_dictionary_entry *entry = item;
    g_free(entry->label);
    g_string_free(entry->bytes, TRUE);
}

static GArray *create_entry_array(void) {
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(gs_dictionary_entry));
    g_array_set_clear_func(entries, clear_entry);
    return entries;
}

/* Takes ownership of bytes. */
static void append_entry(GArray *entries, const char *label, GString *bytes) {
    g_array_append_vals(entries, &(gs_dictionary_entry){g_strdup(label), bytes}, 1);
}

/* A backslash that starts no escape is literal, as in a regular expression, a path or an RTF control word. */
static GString *unescape_token(const char *cursor) {
    static const char escape_characters[] = "\\\"rnt";
    static const char escape_values[] = "\\\"\r\n\t";
    GString *bytes = g_string_new(nullptr);
    while (*cursor) {
        char next = *cursor == '\\' ? cursor[1] : '\0';
        const char *escape = next ? strchr(escape_characters, next) : nullptr;
        if (escape) {
            g_string_append_c(bytes, escape_values[escape - escape_characters]);
            cursor += 2;
        } else if (next == 'x' && g_ascii_isxdigit(cursor[2]) && g_ascii_isxdigit(cursor[3])) {
            g_string_append_c(bytes,
                              (char)(g_ascii_xdigit_value(cursor[2]) * 16 + g_ascii_xdigit_value(cursor[3])));
            cursor += 4;
        } else {
            g_string_append_c(bytes, *cursor++);
        }
    }
    return bytes;
}

/* Removes the equals signs and the level from *label in place, and returns the level. */
static uint64_t extract_level(const dictionary_parser *self, char **label) {
    char *end = strchr(gs_trim_blanks(*label), '\0');
    while (end > *label && (end[-1] == '=' || g_ascii_isspace(end[-1])))
        *--end = '\0';
    *label = gs_trim_blanks(*label);
    g_autoptr(GMatchInfo) match = nullptr;
    int start = 0;
    if (!g_regex_match(self->level_regex, *label, 0, &match))
        return 0;
    g_match_info_fetch_pos(match, 0, &start, nullptr);
    uint64_t level = g_ascii_strtoull(*label + start + 1, nullptr, 10);
    (*label)[start] = '\0';
    *label = gs_trim_blanks(*label);
    return level;
}

static bool parse_quoted_line(dictionary_parser *self, const char *line) {
    for (line_form form = 0; form < FORM_COUNT; form++) {
        g_autoptr(GMatchInfo) match = nullptr;
        if (!g_regex_match(self->line_regexes[form], line, 0, &match))
            continue;
        g_auto(GStrv) groups = g_match_info_fetch_all(match);
        char *label = groups[1];
        uint64_t level = extract_level(self, &label);
        if (level > self->max_level) {
            self->min_excluded_level =
                MIN(self->min_excluded_level ? self->min_excluded_level : level, level);
            return true;
        }
        append_entry(self->entries, label, unescape_token(groups[2]));
        return true;
    }
    append_entry(self->entries, "", unescape_token(line));
    return self->has_afl_token;
}

static bool parse_unquoted_line(dictionary_parser *self, const char *line) {
    append_entry(self->entries, "", g_string_new(line));
    return !g_regex_match(self->ambiguous_line_regex, line, 0, nullptr);
}

/* A file in which no entry has a quote is a list of literal tokens. */
static bool has_quoted_entry(const char *text) {
    return g_regex_match_simple("^(?![\\h\\p{Cf}]*+#).*[\"“”]", text, G_REGEX_MULTILINE, 0);
}

static bool parse_lines(dictionary_parser *self, char *text, const char *source_name, gs_fault *fault) {
    bool is_quoted = has_quoted_entry(text);
    size_t line_number = 1;
    for (char *line = nullptr; (line = gs_lines_read_next(&text)); line_number++) {
        line = gs_trim_blanks(line);
        if (*line && *line != '#' && !(is_quoted ? parse_quoted_line : parse_unquoted_line)(self, line))
            return gs_fault_set(fault,
                                "%s:%zu: write each input on a line of its own, as  name=\"bytes\"  or  "
                                "\"bytes\", and start a comment with #",
                                source_name, line_number);
    }
    if (self->entries->len)
        return true;
    if (self->min_excluded_level)
        return gs_fault_set(fault, "%s has no inputs up to level %" PRIu64 ": use --inputs @%s@%" PRIu64,
                            source_name, self->max_level, source_name, self->min_excluded_level);
    return gs_fault_set(fault, "%s has no inputs: it is empty, or has only comments", source_name);
}

static bool has_afl_token(const char *bytes, size_t size) {
    g_autoptr(GRegex) regex = g_regex_new("^[\\w@\\[\\]= \\t]*+\"[^\\n\\x00]+\"[ \\t\\r]*+$",
                                          G_REGEX_RAW | G_REGEX_MULTILINE, 0, nullptr);
    return size > 0 && g_regex_match_full(regex, bytes, (gssize)size, 0, 0, nullptr, nullptr);
}

/* In a file that afl-fuzz loads, a NUL is a byte of a token, and no sign of UTF-16. */
static char *normalize_dictionary(const char *bytes, size_t size, bool allows_nul, const char *source_name,
                                  gs_fault *fault) {
    g_autoptr(GString) text = g_string_sized_new(size);
    for (size_t i = 0; i < size; i++)
        if (allows_nul && !bytes[i])
            g_string_append(text, "\\x00");
        else
            g_string_append_c(text, bytes[i]);
    return gs_lines_normalize(text->str, text->len, source_name, fault);
}

GArray *gs_dictionary_parse(const char *bytes, size_t size, uint64_t max_level, const char *source_name,
                            gs_fault *fault) {
    bool is_loaded_by_afl = has_afl_token(bytes, size);
    g_autofree char *text = normalize_dictionary(bytes, size, is_loaded_by_afl, source_name, fault);
    if (!text)
        return nullptr;
    g_autoptr(GArray) entries = create_entry_array();
    dictionary_parser self = {.entries = entries,
                              .level_regex = g_regex_new(level_pattern, 0, 0, nullptr),
                              .ambiguous_line_regex = g_regex_new(ambiguous_line_pattern, 0, 0, nullptr),
                              .has_afl_token = is_loaded_by_afl,
                              .max_level = max_level};
    for (line_form form = 0; form < FORM_COUNT; form++)
        self.line_regexes[form] =
            g_regex_new(line_patterns[form], G_REGEX_DOTALL | G_REGEX_DOLLAR_ENDONLY, 0, nullptr);
    bool is_valid = parse_lines(&self, text, source_name, fault);
    for (line_form form = 0; form < FORM_COUNT; form++)
        g_regex_unref(self.line_regexes[form]);
    g_regex_unref(self.level_regex);
    g_regex_unref(self.ambiguous_line_regex);
    return is_valid ? g_steal_pointer(&entries) : nullptr;
}

/* A file that is too large for afl-fuzz is a long message, unless its name says that it is no token. */
static bool read_token_file(GArray *entries, const char *directory, const char *name, gs_fault *fault) {
    g_autofree char *path = g_build_filename(directory, name, nullptr);
    struct stat status;
    if (stat(path, &status) != 0)
        return gs_fault_set_system_error(fault, errno, "cannot read %s", path);
    if (!S_ISREG(status.st_mode) || status.st_size == 0 ||
        (status.st_size > AFL_MAX_TOKEN_BYTES && (*name == '.' || g_str_has_prefix(name, "README"))))
        return true;
    size_t size = 0;
    g_autofree char *bytes = gs_file_read(path, &size, fault);
    bool is_valid_label = !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+.:,")];
    if (bytes)
        append_entry(entries, is_valid_label ? name : "", g_string_new_len(bytes, (gssize)size));
    return bytes != nullptr;
}

/* Fails if afl-fuzz loads no token from directory, and one of its files is named like a dictionary. */
static bool check_token_files(const GArray *entries, const char *directory, gs_fault *fault) {
    const char *dictionary_name = nullptr;
    for (guint i = 0; i < entries->len; i++) {
        const gs_dictionary_entry *entry = &g_array_index(entries, gs_dictionary_entry, i);
        if (entry->bytes->len <= AFL_MAX_TOKEN_BYTES)
            return true;
        if (g_str_has_suffix(entry->label, ".dict"))
            dictionary_name = entry->label;
    }
    return !dictionary_name ||
           gs_fault_set(fault,
                        "%s/%s is a dictionary, but each file in a directory is one input: name the file "
                        "in --inputs",
                        directory, dictionary_name);
}

static GArray *load_directory(const char *directory, gs_fault *fault) {
    struct dirent **files = nullptr;
    int file_count = scandir(directory, &files, nullptr, versionsort);
    bool is_valid = file_count >= 0 || gs_fault_set_system_error(fault, errno, "cannot read %s", directory);
    g_autoptr(GArray) entries = create_entry_array();
    for (int i = 0; i < file_count; i++) {
        is_valid = is_valid && read_token_file(entries, directory, files[i]->d_name, fault);
        free(files[i]);
    }
    free((void *)files);
    if (is_valid && !entries->len)
        is_valid = gs_fault_set(fault, "the directory %s has no inputs: it has no non-empty file", directory);
    return is_valid && check_token_files(entries, directory, fault) ? g_steal_pointer(&entries) : nullptr;
}

GArray *gs_dictionary_load(const char *location, gs_fault *fault) {
    const char *suffix = strrchr(location, '@');
    bool has_level = suffix && !suffix[1 + strspn(suffix + 1, G_CSET_DIGITS)] &&
                     !g_file_test(location, G_FILE_TEST_EXISTS);
    g_autofree char *path = has_level ? g_strndup(location, (size_t)(suffix - location)) : g_strdup(location);
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        if (has_level)
            gs_fault_set(fault, "%s is a directory, whose tokens have no levels: remove %s", path, suffix);
        return has_level ? nullptr : load_directory(path, fault);
    }
    size_t size = 0;
    g_autofree char *bytes = gs_file_read(path, &size, fault);
    uint64_t max_level = has_level ? g_ascii_strtoull(suffix + 1, nullptr, 10) : UINT64_MAX;
    return bytes ? gs_dictionary_parse(bytes, size, max_level, path, fault) : nullptr;
}

char *gs_dictionary_serialize(const GArray *entries) {
    GString *text = g_string_new(nullptr);
    for (guint i = 0; i < entries->len; i++) {
        const gs_dictionary_entry *entry = &g_array_index(entries, gs_dictionary_entry, i);
        g_string_append_printf(text, "%s@0=\"", entry->label);
        for (size_t j = 0; j < entry->bytes->len; j++)
            g_string_append_printf(text, "\\x%02x", (unsigned char)entry->bytes->str[j]);
        g_string_append(text, "\"\n");
    }
    return g_string_free(text, FALSE);
}
