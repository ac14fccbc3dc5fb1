#include "plugin/shared_model/paths.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

gs_path gs_path_join(const char *directory, const char *name) {
    gs_path path;
    if (snprintf(path.text, sizeof path.text, "%s/%s", directory, name) >= (int)sizeof path.text)
        path.text[0] = '\0';
    return path;
}

gs_path gs_path_get_parent(const char *path) {
    gs_path parent = {"."};
    const char *slash = strrchr(path, '/');
    if (slash)
        snprintf(parent.text, sizeof parent.text, "%.*s", slash == path ? 1 : (int)(slash - path), path);
    return parent;
}

gs_path gs_path_make_absolute(const char *path) {
    gs_path working_directory;
    if (*path == '/')
        return gs_path_join("", path + 1);
    return gs_path_join(
        getcwd(working_directory.text, sizeof working_directory.text) ? working_directory.text : ".", path);
}

bool gs_path_create_directories(const char *directory) {
    if (mkdir(directory, 0777) == 0 || errno == EEXIST)
        return true;
    if (errno != ENOENT || !strchr(directory, '/'))
        return false;
    gs_path parent = gs_path_get_parent(directory);
    return gs_path_create_directories(parent.text) && (mkdir(directory, 0777) == 0 || errno == EEXIST);
}

const char *gs_environment_get_variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : nullptr;
}

bool gs_environment_is_enabled(const char *name) {
    const char *value = gs_environment_get_variable(name);
    return value && strcmp(value, "0") != 0;
}
