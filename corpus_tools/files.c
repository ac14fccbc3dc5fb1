#include "corpus_tools/files.h"

#include "base/libc/limits.h"
#include "base/system_error.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static_assert((size_t)GS_MAX_ENTRY_BYTES <= (size_t)GS_MAX_WORD_LENGTH, "an entry fits a word");

enum { READ_BYTES = 1 << 16 }; /* more than most entries have */

typedef enum directory_layout { LAYOUT_PLAIN, LAYOUT_AFL_INSTANCE, LAYOUT_RUN } directory_layout;

typedef struct directory_traversal {
    GString *path;
    gs_file_visitor *visit;
    void *context;
} directory_traversal;

/* The stack of directories being traversed, for detecting cycles through symbolic links. */
typedef struct ancestor {
    const struct ancestor *parent;
    struct stat status;
} ancestor;

static bool has_entry(int directory_fd, const char *name) {
    return faccessat(directory_fd, name, F_OK, 0) == 0;
}

/* afl-fuzz creates its directories before its files, and renames the queue temporarily when it resumes. */
static directory_layout detect_layout(int directory_fd) {
    if (has_entry(directory_fd, "report.json") &&
        (has_entry(directory_fd, "findings/") || has_entry(directory_fd, "model.dot")))
        return LAYOUT_RUN;
    bool is_afl_instance = has_entry(directory_fd, "fuzzer_stats") ||
                           has_entry(directory_fd, "fuzzer_setup") ||
                           (has_entry(directory_fd, "queue/") && has_entry(directory_fd, "crashes/") &&
                            has_entry(directory_fd, "hangs/"));
    return is_afl_instance ? LAYOUT_AFL_INSTANCE : LAYOUT_PLAIN;
}

/* A resumed campaign keeps earlier findings in crashes.DATE and hangs.DATE. */
static bool is_corpus_directory(directory_layout layout, const char *name) {
    if (layout == LAYOUT_AFL_INSTANCE)
        return strcmp(name, "queue") == 0 || g_str_has_prefix(name, "crashes") ||
               g_str_has_prefix(name, "hangs");
    if (layout == LAYOUT_RUN)
        return strcmp(name, "findings") == 0 || strcmp(name, "fuzzer") == 0;
    return strcmp(name, "greystate") != 0 && strcmp(name, "greystate-run") != 0;
}

static bool is_corpus_file(int directory_fd, const char *name) {
    static const char *const excluded_names[] = {"README", "README.txt", "README.md", "is_main_node",
                                                 nullptr};
    if (g_strv_contains(excluded_names, name) || g_str_has_suffix(name, ".dict"))
        return false;
    if (!g_str_has_suffix(name, ".txt"))
        return true;
    g_autofree char *fuzz_name = g_strdup_printf("%.*s.fuzz", (int)(strlen(name) - strlen(".txt")), name);
    return !has_entry(directory_fd, fuzz_name);
}

/* Follows a symbolic link. Returns DT_UNKNOWN if the link is dangling. */
static unsigned resolve_file_type(int directory_fd, const char *name, unsigned dirent_type) {
    struct stat status;
    if (dirent_type != DT_LNK && dirent_type != DT_UNKNOWN)
        return dirent_type;
    return fstatat(directory_fd, name, &status, 0) == 0 ? IFTODT(status.st_mode) : DT_UNKNOWN;
}

static bool visit_file(directory_traversal *traversal, int directory_fd, const char *name, bool is_regular) {
    return traversal->visit(traversal->context,
                            &(gs_corpus_file){traversal->path->str, directory_fd, name, is_regular});
}

static bool is_directory_cycle(const ancestor *current) {
    for (const ancestor *enclosing = current->parent; enclosing; enclosing = enclosing->parent)
        if (enclosing->status.st_dev == current->status.st_dev &&
            enclosing->status.st_ino == current->status.st_ino)
            return true;
    return false;
}

static bool visit_directory(directory_traversal *traversal, int parent_fd, const char *name,
                            const ancestor *enclosing);

static bool visit_entries(directory_traversal *traversal, DIR *directory_stream, directory_layout layout,
                          const ancestor *current) {
    int directory_fd = dirfd(directory_stream);
    assert(directory_fd >= 0);
    size_t length = traversal->path->len;
    bool should_continue = true;
    for (const struct dirent *entry; should_continue && (entry = readdir(directory_stream));) {
        const char *name = entry->d_name;
        if (*name == '.')
            continue;
        if (traversal->path->str[length - 1] != '/')
            g_string_append_c(traversal->path, '/');
        g_string_append(traversal->path, name);
        unsigned type = resolve_file_type(directory_fd, name, entry->d_type);
        if (type == DT_DIR && is_corpus_directory(layout, name))
            should_continue = visit_directory(traversal, directory_fd, name, current);
        else if (type != DT_DIR && layout == LAYOUT_PLAIN && is_corpus_file(directory_fd, name))
            should_continue = visit_file(traversal, directory_fd, name, type == DT_REG);
        g_string_truncate(traversal->path, length);
    }
    return should_continue;
}

static bool visit_directory(directory_traversal *traversal, int parent_fd, const char *name,
                            const ancestor *enclosing) {
    int directory_fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory_fd < 0)
        return errno == ENOENT || visit_file(traversal, parent_fd, name, false);
    ancestor current = {.parent = enclosing};
    DIR *directory_stream = fstat(directory_fd, &current.status) == 0 ? fdopendir(directory_fd) : nullptr;
    if (!directory_stream) {
        close(directory_fd);
        return visit_file(traversal, parent_fd, name, false);
    }
    directory_layout layout = detect_layout(directory_fd);
    bool should_continue = is_directory_cycle(&current) || (layout == LAYOUT_RUN && enclosing) ||
                           visit_entries(traversal, directory_stream, layout, &current);
    closedir(directory_stream);
    return should_continue;
}

bool gs_corpus_visit_files(const char *path, gs_file_visitor *visit, void *context) {
    g_autoptr(GString) path_buffer = g_string_new(path);
    directory_traversal traversal = {path_buffer, visit, context};
    unsigned type = resolve_file_type(AT_FDCWD, path, DT_UNKNOWN);
    if (type == DT_DIR)
        return visit_directory(&traversal, AT_FDCWD, path, nullptr);
    return type == DT_UNKNOWN || visit_file(&traversal, AT_FDCWD, path, type == DT_REG);
}

bool gs_corpus_check_path(const char *path, gs_fault *fault) {
    struct stat status;
    if (stat(path, &status) != 0 || access(path, S_ISDIR(status.st_mode) ? R_OK | X_OK : R_OK) != 0)
        return gs_fault_set_system_error(fault, errno, "cannot read the corpus %s", path);
    return S_ISDIR(status.st_mode) || S_ISREG(status.st_mode) ||
           gs_fault_set(fault, "the corpus %s is neither a file nor a directory: save it to a file first",
                        path);
}

/* A read may be short before the end of the file, as on FUSE or in /proc, so only an empty one ends it. */
static gs_file_status read_descriptor(int descriptor, gs_bytes *bytes) {
    while (bytes->count <= GS_MAX_ENTRY_BYTES) {
        gs_reserve(*bytes, bytes->count + READ_BYTES);
        ssize_t read_size = TEMP_FAILURE_RETRY(read(descriptor, bytes->at + bytes->count, READ_BYTES));
        if (read_size <= 0)
            return read_size < 0 ? GS_FILE_UNREADABLE : bytes->count ? GS_FILE_READ : GS_FILE_EMPTY;
        bytes->count += (size_t)read_size;
        struct stat status;
        if (bytes->count == READ_BYTES && fstat(descriptor, &status) == 0 &&
            status.st_size > GS_MAX_ENTRY_BYTES)
            break;
    }
    return GS_FILE_OVERSIZED;
}

gs_file_status gs_corpus_read_file(const gs_corpus_file *file, gs_bytes *bytes) {
    bytes->count = 0;
    if (!file->is_regular)
        return GS_FILE_UNREADABLE;
    /* Updating the access time would cost more than the read, but only the owner may use O_NOATIME. */
    int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC;
    int descriptor = openat(file->directory_fd, file->name, flags | O_NOATIME);
    if (descriptor < 0 && errno == EPERM)
        descriptor = openat(file->directory_fd, file->name, flags);
    if (descriptor < 0)
        return errno == ENOENT ? GS_FILE_MISSING : GS_FILE_UNREADABLE;
    gs_file_status status = read_descriptor(descriptor, bytes);
    close(descriptor);
    return status;
}
