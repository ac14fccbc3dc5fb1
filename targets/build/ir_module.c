#include "targets/build/ir_module.h"

#include "base/file.h"
#include "base/text.h"
#include "targets/build/demangle.h"

/* A global or local identifier of the IR, without its sigil. */
#define IDENTIFIER "(?:[-\\w.$]+|\"[^\"]*\")"
/* <iostream> has this at file scope. It only refers to a symbol. */
#define IOSTREAM_DIRECTIVE "module asm \".globl _ZSt21ios_base_library_initv\""

struct gs_ir_module {
    char *text;          /* a NUL ends each definition */
    GPtrArray *names;    /* of the definitions, in order */
    GHashTable *by_name; /* from the name of a function or a variable to its definition in text */
    bool has_file_assembly;
};

/* Operations that read or write a register, a clock or a device. The first group of a pattern, if it has one,
 * names the operation. Every intrinsic of the processor is matched, except for the arithmetic families. */
static const struct {
    const char *pattern, *description;
} hidden_state_rules[] = {
    {"\\b(?:call|callbr|invoke) [^\"\\n@]* asm (?:[a-z]+ )*\"", "has inline assembly"},
    {"@llvm\\.(read(?:cycle|steady)counter|(?:frame|stack|local|return|addressofreturn)address|sponentry|"
     "eh\\.dwarf\\.cfa|thread\\.pointer|(?:read|read_volatile|write)_register|set\\.rounding|"
     "(?:get|set|reset)\\.fp(?:env|mode))\\b",
     "uses the processor state of"},
    {"@llvm\\.(?:x86|aarch64)\\.(?:sse3?\\.(?=..mxcsr|monitor|mwait)|(?!s?sse|avx|mmx|fma|xop|bmi|tbm|aesni|"
     "pclmul|v?sha|vsm|vgf2p8|vcvt|addcarry|subborrow|neon|crc32|crypto))([a-z0-9]+(?:\\.[a-z]+)*)",
     "uses the processor state of"},
    {"addrspace\\(25[678]\\)", "accesses memory through a segment register"},
    {"^@.*, section \"\\.text", "is machine code in a variable"},
};

static GRegex *compile_pattern(const char *pattern) {
    return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, nullptr);
}

/* Returns the identifier that follows the sigil at text. */
static char *copy_identifier(const char *text) {
    text++;
    return g_strndup(text, *text == '"' ? strcspn(text + 1, "\"") + 2
                                        : strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.$"));
}

gs_ir_module *gs_ir_module_read(const char *path, gs_fault *fault) {
    char *text = gs_file_read(path, nullptr, fault);
    if (!text)
        return nullptr;
    gs_ir_module *module = g_new(gs_ir_module, 1);
    *module = (gs_ir_module){.text = text,
                             .names = g_ptr_array_new_with_free_func(g_free),
                             .by_name = g_hash_table_new(g_str_hash, g_str_equal)};
    for (char *line = text, *end = nullptr; line; line = end ? end + 1 : nullptr) {
        bool is_function = g_str_has_prefix(line, "define ");
        end = is_function ? strstr(line, "\n}\n") : strchr(line, '\n');
        if (end)
            *end = '\0';
        module->has_file_assembly |=
            g_str_has_prefix(line, "module asm ") && strcmp(line, IOSTREAM_DIRECTIVE) != 0;
        const char *sigil = is_function || *line == '@' ? strchr(line, '@') : nullptr;
        if (sigil) {
            char *name = copy_identifier(sigil);
            g_ptr_array_add(module->names, name);
            g_hash_table_insert(module->by_name, name, line);
        }
    }
    return module;
}

void gs_ir_module_destroy(gs_ir_module *module) {
    g_hash_table_unref(module->by_name);
    g_ptr_array_unref(module->names);
    g_free(module->text);
    g_free(module);
}

static bool is_string_constant(const char *definition) {
    /* An aggregate, which may hold both strings and addresses, has a brace before its first string. */
    const char *string = *definition == '@' ? strstr(definition, " x i8] c\"") : nullptr;
    return string && !memchr(definition, '{', (size_t)(string - definition));
}

/* An inlined function has no symbol, so the references of each linked definition are followed. A quoted name
 * is not spelled as its symbol, and counts as linked. */
static GPtrArray *list_reachable_names(const gs_ir_module *module, GHashTable *linked_symbols) {
    GPtrArray *queue = g_ptr_array_new();
    g_autoptr(GHashTable) visited = g_hash_table_new(nullptr, nullptr);
    for (guint i = 0; i < module->names->len; i++) {
        char *name = module->names->pdata[i];
        if ((*name == '"' || g_hash_table_contains(linked_symbols, name)) && g_hash_table_add(visited, name))
            g_ptr_array_add(queue, name);
    }
    for (guint i = 0; i < queue->len; i++) {
        const char *definition = g_hash_table_lookup(module->by_name, queue->pdata[i]);
        for (const char *sigil = is_string_constant(definition) ? nullptr : strchr(definition, '@'); sigil;
             sigil = strchr(sigil + 1, '@')) {
            g_autofree char *reference = copy_identifier(sigil);
            void *name = nullptr;
            if (g_hash_table_lookup_extended(module->by_name, reference, &name, nullptr) &&
                g_hash_table_add(visited, name))
                g_ptr_array_add(queue, name);
        }
    }
    return queue;
}

/* Returns true if the local value `name` of function points into the stack frame. */
static bool is_stack_address(const char *function, const char *name) {
    g_autofree char *assignment = g_strdup_printf("  %%%s = ", name);
    const char *match = strstr(function, assignment);
    if (!match)
        return false;
    const char *instruction = match + strlen(assignment);
    g_autofree char *line = g_strndup(instruction, strcspn(instruction, "\n"));
    g_auto(GStrv) parts = g_regex_split_simple("^(?:getelementptr|bitcast) .*?(?:ptr|\\*) %(" IDENTIFIER ")",
                                               line, G_REGEX_RAW, 0);
    return g_str_has_prefix(line, "alloca ") ||
           (parts[0] && parts[1] && is_stack_address(function, parts[1]));
}

/* The result of a cast in the source is numbered. The casts of a pointer subtraction are named. */
static bool has_stack_address_cast(const char *function, const GRegex *cast_regex) {
    g_autoptr(GMatchInfo) match = nullptr;
    for (g_regex_match(cast_regex, function, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, nullptr)) {
        g_autofree char *operand = g_match_info_fetch(match, 1);
        if (is_stack_address(function, operand))
            return true;
    }
    return false;
}

static void add_reason(GPtrArray *reasons, const char *symbol, const char *description,
                       const char *operation) {
    g_autofree char *name = gs_demangle_symbol(symbol);
    g_ptr_array_add(reasons, g_strjoin(" ", name, description, operation, nullptr));
}

static void apply_rule(const gs_ir_module *module, const GPtrArray *names, size_t rule_index,
                       GPtrArray *reasons) {
    g_autoptr(GRegex) regex = compile_pattern(hidden_state_rules[rule_index].pattern);
    for (guint i = 0; i < names->len; i++) {
        const char *definition = g_hash_table_lookup(module->by_name, names->pdata[i]);
        if (is_string_constant(definition) && !strstr(definition, "\", section \""))
            continue;
        g_autoptr(GMatchInfo) match = nullptr;
        for (g_regex_match(regex, definition, 0, &match); g_match_info_matches(match);
             g_match_info_next(match, nullptr)) {
            g_autofree char *operation = g_match_info_fetch(match, 1);
            add_reason(reasons, names->pdata[i], hidden_state_rules[rule_index].description, operation);
        }
    }
}

void gs_ir_module_find_hidden_state(const gs_ir_module *module, GHashTable *linked_symbols,
                                    GPtrArray *reasons) {
    if (module->has_file_assembly)
        g_ptr_array_add(reasons, g_strdup("it has inline assembly at file scope"));
    g_autoptr(GPtrArray) names = list_reachable_names(module, linked_symbols);
    for (size_t i = 0; i < G_N_ELEMENTS(hidden_state_rules); i++)
        apply_rule(module, names, i, reasons);
    g_autoptr(GRegex) cast_regex =
        compile_pattern("%\\d+ = ptrtoint [^\\n]*?(?:ptr|\\*) %(" IDENTIFIER ") to ");
    for (guint i = 0; i < names->len; i++) {
        const char *definition = g_hash_table_lookup(module->by_name, names->pdata[i]);
        if (strstr(definition, "ptrtoint") && has_stack_address_cast(definition, cast_regex))
            add_reason(reasons, names->pdata[i], "converts a stack address to an integer", nullptr);
    }
}

/* Returns what printf writes for the format in the constant `definition`, or nullptr if that is not constant.
 * The IR escapes a backslash as \\ and any other byte as \XX. */
static char *expand_constant_format(const char *definition) {
    if (!definition || !is_string_constant(definition) || !strstr(definition, " constant ["))
        return nullptr;
    g_autoptr(GString) format = g_string_new(nullptr);
    for (const char *cursor = strstr(definition, "] c\"") + strlen("] c\""); *cursor != '"'; cursor++) {
        char byte = *cursor;
        if (byte == '\\' && *++cursor != '\\') {
            byte = (char)(g_ascii_xdigit_value(cursor[0]) * 16 + g_ascii_xdigit_value(cursor[1]));
            cursor++;
        }
        if (byte == '%' && *++cursor != '%')
            return nullptr;
        if (byte == '\0')
            break;
        g_string_append_c(format, byte);
    }
    return format->len ? gs_text_escape_bytes(format->str, format->len) : nullptr;
}

GPtrArray *gs_ir_module_list_error_labels(const gs_ir_module *module, bool is_rers) {
    g_autoptr(GRegex) call_regex =
        compile_pattern(is_rers ? "@__VERIFIER_error(?: to .*?\\))?\\(i32 (?:noundef )?(-?\\d+)\\)"
                                : "@gs_error\\([^@%\\n]*@(" IDENTIFIER ")");
    GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < module->names->len; i++) {
        g_autoptr(GMatchInfo) match = nullptr;
        for (g_regex_match(call_regex, g_hash_table_lookup(module->by_name, module->names->pdata[i]), 0,
                           &match);
             g_match_info_matches(match); g_match_info_next(match, nullptr)) {
            g_autofree char *argument = g_match_info_fetch(match, 1);
            char *label = is_rers ? g_strconcat("error_", argument, nullptr)
                                  : expand_constant_format(g_hash_table_lookup(module->by_name, argument));
            if (label)
                g_ptr_array_add(labels, label);
        }
    }
    return labels;
}
