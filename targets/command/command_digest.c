#include "targets/command/command_digest.h"

#include "base/file.h"
#include "base/hash.h"
#include "targets/command/code_dependencies.h"
#include "targets/command/shell_lexer.h"

#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

typedef enum language { LANGUAGE_NONE, LANGUAGE_SHELL, LANGUAGE_PYTHON, LANGUAGE_OTHER } language;

static const struct {
    const char *interpreter_pattern, *file_pattern, *inline_option_pattern;
} languages[] = {
    [LANGUAGE_SHELL] = {"^((ba|da|k|z|a)?sh|source|\\.)$", "\\.(ba|k|z)?sh$", "^-[a-z]*c$"},
    [LANGUAGE_PYTHON] = {"^(python|pypy)[0-9.]*t?$", "\\.py$", "^-[a-zA-Z]*c$"},
    [LANGUAGE_OTHER] =
        {"^(node(js)?|deno|bun|ruby|perl|lua(jit)?|php|tclsh|expect|Rscript|guile|julia)[0-9.]*$",
         "\\.([cm]?[jt]s|rb|p[lm]|lua|php|tcl|exp|R|scm|jl|awk|sed|java)$", "^(-[a-z]*[eE]|--eval)$"},
};

/* Programs and keywords that run the command which follows their own arguments. */
static const char wrapper_pattern[] =
    "^(env|exec|command|timeout|nice|ionice|nohup|setsid|stdbuf|unbuffer|time|taskset|chrt|prlimit|setarch|"
    "flock|sudo|unshare|valgrind|strace|xargs|busybox|if|then|else|elif|while|until|do|export|!|\\{)$";
/* Files that a program reads and does not write, although they are not scripts. */
static const char read_only_file_pattern[] =
    "\\.(conf|cfg|cnf|ini|toml|ya?ml|properties|dot|jar|class|wasm|pyz)$|(conf|settings)[^/]*\\.(json|xml)$";

typedef struct digest_state {
    uint64_t hash;
    GHashTable *content_hashes; /* from the path of each visited file to a uint64_t */
    char *python_interpreter;   /* the first that the command runs */
    char **python_path;         /* queried on first use */
} digest_state;

/* The state of the scan of one command line or shell script. */
typedef struct shell_scan {
    digest_state *digest;
    gs_command_scope scope;
    const char *script_directory; /* nullptr for a command line, whose words are hashed too */
    gs_shell_token previous;      /* the last token */
    char *program;                /* the base name of this simple command's program, once it is known */
    language script_language;     /* not LANGUAGE_NONE while the script of an interpreter is still to come */
} shell_scan;

static void scan_shell_text(digest_state *digest, const gs_command_scope *scope, const char *text,
                            const char *script_directory);
static void add_file(digest_state *digest, const gs_command_scope *scope, const char *path,
                     language interpreter_language);

static bool matches(const char *pattern, const char *text) {
    return text && g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

static void add_text(digest_state *digest, const char *text) {
    digest->hash = gs_hash_bytes(digest->hash, text, strlen(text));
}

uint64_t gs_hash_file(uint64_t hash, const char *path) {
    g_autoptr(GMappedFile) file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, false, nullptr) : nullptr;
    return file ? gs_hash_bytes(hash, g_mapped_file_get_contents(file), g_mapped_file_get_length(file))
                : hash;
}

static uint64_t hash_shared_libraries(uint64_t hash, const gs_command_scope *scope, const char *path) {
    g_autoptr(GPtrArray) libraries = g_ptr_array_new_with_free_func(g_free);
    gs_list_shared_libraries(libraries, scope, path);
    for (guint i = 0; i < libraries->len; i++)
        hash = gs_hash_file(hash, libraries->pdata[i]);
    return hash;
}

static bool has_magic(const char *path, const char *magic) {
    char header[SELFMAG + 1] = {};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_match = read(fd, header, SELFMAG) > 0 && g_str_has_prefix(header, magic);
    close(fd);
    return is_match;
}

static language classify_file_name(const char *path) {
    language result = LANGUAGE_OTHER;
    while (result != LANGUAGE_NONE && !matches(languages[result].file_pattern, path))
        result--;
    return result;
}

static language classify_interpreter(const char *name) {
    language result = LANGUAGE_OTHER;
    while (result != LANGUAGE_NONE && !matches(languages[result].interpreter_pattern, name))
        result--;
    return result;
}

static bool is_code_file(const char *path) {
    return classify_file_name(path) != LANGUAGE_NONE || matches(read_only_file_pattern, path) ||
           has_magic(path, ELFMAG) || has_magic(path, "#!");
}

static void add_files(digest_state *digest, const gs_command_scope *scope, const GPtrArray *paths) {
    for (guint i = 0; i < paths->len; i++)
        add_file(digest, scope, paths->pdata[i], LANGUAGE_NONE);
}

static void add_code_files(digest_state *digest, const gs_command_scope *scope, const GPtrArray *paths) {
    for (guint i = 0; i < paths->len; i++)
        if (is_code_file(paths->pdata[i]))
            add_file(digest, scope, paths->pdata[i], LANGUAGE_NONE);
}

/* Returns the module search path, which begins with entry_directory if this is the first call. */
static char **get_python_path(digest_state *digest, const gs_command_scope *scope,
                              const char *entry_directory) {
    if (!digest->python_path) {
        g_auto(GStrv) installed = digest->python_interpreter
                                      ? gs_query_python_path(scope, digest->python_interpreter)
                                      : g_new0(char *, 1);
        g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
        g_strv_builder_add(builder, entry_directory);
        g_strv_builder_addv(builder, (const char **)installed);
        digest->python_path = g_strv_builder_end(builder);
    }
    return digest->python_path;
}

static void scan_script_text(digest_state *digest, const gs_command_scope *scope, const char *text,
                             const char *script_directory, language script_language) {
    if (script_language == LANGUAGE_SHELL) {
        scan_shell_text(digest, scope, text, script_directory);
        return;
    }
    g_autoptr(GPtrArray) modules = g_ptr_array_new_with_free_func(g_free);
    if (script_language == LANGUAGE_PYTHON)
        gs_list_python_imports(modules, get_python_path(digest, scope, script_directory), script_directory,
                               text);
    else
        gs_list_required_modules(modules, script_directory, text);
    add_files(digest, scope, modules);
    g_autoptr(GPtrArray) named_files = g_ptr_array_new_with_free_func(g_free);
    gs_list_quoted_files(named_files, script_directory, text);
    if (strcmp(script_directory, scope->directory) != 0)
        gs_list_quoted_files(named_files, scope->directory, text);
    add_code_files(digest, scope, named_files);
}

/* Adds the interpreter that the #! line of text names, and returns its language. */
static language scan_interpreter_line(digest_state *digest, const gs_command_scope *scope, const char *text) {
    g_autofree char *line = g_strndup(text + strlen("#!"), strcspn(text, "\n") - strlen("#!"));
    scan_shell_text(digest, scope, line, scope->directory);
    g_auto(GStrv) parts = g_strsplit_set(line, "/ \t", -1);
    language result = LANGUAGE_NONE;
    for (char **part = parts; *part && result == LANGUAGE_NONE; part++)
        result = classify_interpreter(*part);
    return result == LANGUAGE_NONE ? LANGUAGE_OTHER : result;
}

static void scan_script_file(digest_state *digest, const gs_command_scope *scope, const char *path,
                             language interpreter_language) {
    language script_language =
        interpreter_language != LANGUAGE_NONE ? interpreter_language : classify_file_name(path);
    bool has_interpreter_line = interpreter_language == LANGUAGE_NONE && has_magic(path, "#!");
    g_autofree char *text = script_language != LANGUAGE_NONE || has_interpreter_line
                                ? gs_file_read(path, nullptr, &(gs_fault){})
                                : nullptr;
    if (!text)
        return;
    if (has_interpreter_line && g_str_has_prefix(text, "#!"))
        script_language = scan_interpreter_line(digest, scope, text);
    g_autofree char *real_path = realpath(path, nullptr);
    g_autofree char *script_directory = g_path_get_dirname(real_path ? real_path : path);
    scan_script_text(digest, scope, text, script_directory, script_language);
}

/* Adds the contents of path, and on the first visit those of the files that it loads. `interpreter_language`
 * is the language of the interpreter that is given path, or LANGUAGE_NONE if the file itself decides. */
static void add_file(digest_state *digest, const gs_command_scope *scope, const char *path,
                     language interpreter_language) {
    uint64_t *content_hash = g_hash_table_lookup(digest->content_hashes, path);
    bool is_first_visit = !content_hash;
    if (is_first_visit) {
        content_hash = g_new(uint64_t, 1);
        *content_hash = gs_hash_file(0, path);
        g_hash_table_insert(digest->content_hashes, g_strdup(path), content_hash);
    }
    digest->hash = gs_hash_combine(digest->hash, *content_hash);
    if (is_first_visit && has_magic(path, ELFMAG))
        digest->hash = hash_shared_libraries(digest->hash, scope, path);
    else if (is_first_visit)
        scan_script_file(digest, scope, path, interpreter_language);
}

/* Returns the regular file that `word` names, or nullptr. In a script, an unknown prefix such as
 * $(dirname "$0") is taken to be the directory of the script. */
static char *resolve_file(const shell_scan *scan, const char *word) {
    const char *unknown_prefix_end = scan->script_directory ? g_strrstr(word, "$/") : nullptr;
    g_autofree char *path = unknown_prefix_end ? g_canonicalize_filename(unknown_prefix_end + strlen("$/"),
                                                                         scan->script_directory)
                                               : g_canonicalize_filename(word, scan->scope.directory);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : nullptr;
}

/* g_find_program_in_path would search this process's PATH and directory, which the command may change. */
static char *resolve_program(const shell_scan *scan, const char *word) {
    if (strchr(word, '/'))
        return resolve_file(scan, word);
    const char *search_path = g_environ_getenv(scan->scope.environment, "PATH");
    g_auto(GStrv) directories = g_strsplit(search_path ? search_path : "/usr/bin:/bin", ":", -1);
    for (char **directory = directories; *directory; directory++) {
        g_autofree char *candidate = g_build_filename(*directory, word, nullptr);
        g_autofree char *path = resolve_file(scan, candidate);
        if (path && access(path, X_OK) == 0)
            return g_steal_pointer(&path);
    }
    return nullptr;
}

/* Returns word without a leading "./" or the absolute path of the working directory. */
static const char *strip_working_directory(const shell_scan *scan, const char *word) {
    size_t length = strlen(scan->scope.directory);
    if (strncmp(word, scan->scope.directory, length) == 0 && word[length] == '/')
        return word + length + 1;
    return g_str_has_prefix(word, "./") ? word + strlen("./") : word;
}

static void add_token_text(const shell_scan *scan, const gs_shell_token *token) {
    if (scan->script_directory)
        return;
    scan->digest->hash = gs_hash_combine(scan->digest->hash, token->kind);
    add_text(scan->digest, strip_working_directory(scan, token->spelling->str));
    add_text(scan->digest, strip_working_directory(scan, token->value->str));
}

/* A program may act on the name by which it was started, so its base name counts. */
static void add_named_file(const shell_scan *scan, const char *path, language interpreter_language) {
    add_text(scan->digest, strrchr(path, '/') + 1);
    add_file(scan->digest, &scan->scope, path, interpreter_language);
}

/* Adds the code that a part of word names, as in --plugin=a.so, LD_PRELOAD=a.so:b.so, EXEC:./server or
 * lib/?.jar. On a command line, a part may also be a program on PATH that an unknown wrapper runs. */
static void add_embedded_files(const shell_scan *scan, const char *word) {
    g_auto(GStrv) parts = g_strsplit_set(word, "=:, ", -1);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (char **part = parts; *part; part++) {
        g_autofree char *pattern = g_canonicalize_filename(*part, scan->scope.directory);
        glob_t files = {};
        glob(pattern, GLOB_NOCHECK, nullptr, &files);
        for (size_t i = 0; i < files.gl_pathc; i++)
            gs_append_existing_file(paths, scan->scope.directory, files.gl_pathv[i]);
        globfree(&files);
        char *program = scan->script_directory ? resolve_file(scan, *part) : resolve_program(scan, *part);
        if (program)
            g_ptr_array_add(paths, program);
    }
    add_code_files(scan->digest, &scan->scope, paths);
}

static void scan_argument(const shell_scan *scan, const gs_shell_token *token) {
    const char *option = scan->previous.value ? scan->previous.value->str : nullptr;
    bool is_read_only = matches("^(0?<|--?conf(ig)?(-file)?)$", option) ||
                        (matches("^([gmn]?awk|sed)$", scan->program) && matches("^-[a-zA-Z]*f$", option));
    g_autofree char *path = resolve_file(scan, token->value->str);
    if (path && (is_read_only || is_code_file(path))) {
        add_named_file(scan, path, LANGUAGE_NONE);
        return;
    }
    add_token_text(scan, token);
    add_embedded_files(scan, token->value->str);
}

static void change_directory(shell_scan *scan, const gs_shell_token *token) {
    add_token_text(scan, token);
    char *directory = scan->script_directory && g_str_has_prefix(token->value->str, "$")
                          ? g_build_filename(scan->script_directory, token->value->str + 1, nullptr)
                          : g_canonicalize_filename(token->value->str, scan->scope.directory);
    g_free(scan->scope.directory);
    scan->scope.directory = directory;
    scan->scope.environment = g_environ_setenv(scan->scope.environment, "PWD", directory, true);
}

/* Scans a word that precedes the program or is the program: also an assignment, or an argument of a wrapper.
 */
static void scan_command_word(shell_scan *scan, const gs_shell_token *token) {
    const char *word = token->value->str;
    if (matches("^[A-Za-z_]\\w*=", word)) {
        g_autofree char *name = g_strndup(word, strcspn(word, "="));
        scan->scope.environment =
            g_environ_setenv(scan->scope.environment, name, word + strlen(name) + 1, true);
        scan_argument(scan, token);
        return;
    }
    g_autofree char *name = g_path_get_basename(word);
    g_autofree char *path = resolve_program(scan, word);
    if (path && access(path, X_OK) != 0)
        g_clear_pointer(&path, g_free);
    scan->script_language = classify_interpreter(name);
    if (scan->script_language == LANGUAGE_PYTHON && !scan->digest->python_interpreter)
        scan->digest->python_interpreter = g_strdup(path);
    if (path)
        add_named_file(scan, path, LANGUAGE_NONE);
    else
        scan_argument(scan, token);
    if ((path || matches("^(cd|source|\\.)$", word)) && !matches(wrapper_pattern, name))
        scan->program = g_steal_pointer(&name);
}

static void add_python_module(const shell_scan *scan, const char *module) {
    g_autofree char *main_module = g_strconcat(module, ".__main__", nullptr);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    gs_list_python_module(paths, get_python_path(scan->digest, &scan->scope, scan->scope.directory),
                          main_module);
    add_files(scan->digest, &scan->scope, paths);
}

/* Python also runs a directory, and Node.js a directory or a name without its extension. */
static char *resolve_script(const shell_scan *scan, const char *word) {
    static const char *const suffixes[] = {"", "/__main__.py", ".js", "/index.js"};
    char *path = nullptr;
    for (size_t i = 0; !path && i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *candidate = g_strconcat(word, suffixes[i], nullptr);
        path = resolve_file(scan, candidate);
    }
    return path;
}

/* Scans an argument of an interpreter. Returns true if it is the code to run. */
static bool scan_interpreter_argument(const shell_scan *scan, const gs_shell_token *token) {
    const char *word = token->value->str, *option = scan->previous.value->str;
    bool is_inline = matches(languages[scan->script_language].inline_option_pattern, option);
    bool is_python = scan->script_language == LANGUAGE_PYTHON;
    const char *module = is_python && matches("^-[a-zA-Z]*m$", option) ? word
                         : is_python && matches("^-m.", word)          ? word + strlen("-m")
                                                                       : nullptr;
    g_autofree char *path = is_inline || module ? nullptr : resolve_script(scan, word);
    if (is_inline && scan->script_language == LANGUAGE_SHELL) {
        scan_shell_text(scan->digest, &scan->scope, word, scan->script_directory);
    } else if (is_inline) {
        add_token_text(scan, token);
        scan_script_text(scan->digest, &scan->scope, word, scan->scope.directory, scan->script_language);
    } else if (module) {
        add_token_text(scan, token);
        add_python_module(scan, module);
    } else if (path) {
        add_named_file(scan, path, scan->script_language);
    } else {
        scan_argument(scan, token);
    }
    return is_inline || module || path;
}

static void scan_word(shell_scan *scan, const gs_shell_token *token) {
    const char *previous = scan->previous.value ? scan->previous.value->str : nullptr;
    if (token->substitutions->len)
        scan_shell_text(scan->digest, &scan->scope, token->substitutions->str, scan->script_directory);
    bool is_redirected = scan->previous.kind == GS_SHELL_REDIRECTION;
    bool is_directory =
        scan->program ? strcmp(scan->program, "cd") == 0 : matches("^(-C|--chdir)$", previous);
    if (is_redirected && matches(">", previous))
        add_token_text(scan, token);
    else if (!is_redirected && is_directory)
        change_directory(scan, token);
    else if (is_redirected || (scan->program && scan->script_language == LANGUAGE_NONE))
        scan_argument(scan, token);
    else if (!scan->program)
        scan_command_word(scan, token);
    else if (scan_interpreter_argument(scan, token))
        scan->script_language = LANGUAGE_NONE;
}

static void scan_shell_text(digest_state *digest, const gs_command_scope *scope, const char *text,
                            const char *script_directory) {
    shell_scan scan = {.digest = digest,
                       .scope = {g_strdup(scope->directory), g_strdupv(scope->environment)},
                       .script_directory = script_directory};
    g_auto(gs_shell_token) token = {};
    while (gs_shell_read_token(&text, scan.scope.environment, &token)) {
        if (token.kind == GS_SHELL_WORD)
            scan_word(&scan, &token);
        else
            add_token_text(&scan, &token);
        if (token.kind == GS_SHELL_SEPARATOR)
            g_clear_pointer(&scan.program, g_free);
        gs_shell_token_clear(&scan.previous);
        scan.previous = token;
        token = (gs_shell_token){};
    }
    gs_shell_token_clear(&scan.previous);
    g_free(scan.program);
    g_free(scan.scope.directory);
    g_strfreev(scan.scope.environment);
}

uint64_t gs_hash_command(const char *command) {
    g_autofree char *directory = g_get_current_dir();
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "PWD", directory, true);
    g_autoptr(GHashTable) content_hashes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    digest_state digest = {.content_hashes = content_hashes};
    scan_shell_text(&digest, &(gs_command_scope){directory, environment}, command, nullptr);
    g_free(digest.python_interpreter);
    g_strfreev(digest.python_path);
    return digest.hash;
}

uint64_t gs_hash_shared_libraries(const char *path) {
    g_autofree char *directory = g_get_current_dir();
    g_auto(GStrv) environment = g_get_environ();
    return hash_shared_libraries(0, &(gs_command_scope){directory, environment}, path);
}
