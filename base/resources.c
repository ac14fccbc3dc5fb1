#include "base/resources.h"

#include <glib.h>
#include <sched.h>
#include <unistd.h>

static constexpr uint64_t MAX_DEFAULT_MEMORY_BYTES = UINT64_C(4) << 30;

static GStrv read_lines(const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, nullptr);
    g_autofree char *text = nullptr;
    g_file_get_contents(path, &text, nullptr, nullptr);
    return g_strsplit(text ? text : "", "\n", -1);
}

/* The file holds a number, or "max". */
static uint64_t read_limit(const char *directory, const char *name) {
    g_auto(GStrv) lines = read_lines(directory, name);
    return lines[0] && g_ascii_isdigit(*lines[0]) ? g_ascii_strtoull(lines[0], nullptr, 10) : UINT64_MAX;
}

static bool has_memory_controller(const char *list) {
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    return g_strv_contains((const char *const *)names, "memory");
}

/* A line of /proc/PID/cgroup is ID:CONTROLLERS:PATH, with no controllers in version 2. */
static char *find_cgroup_path(const char *proc_directory, bool is_version_2) {
    g_auto(GStrv) lines = read_lines(proc_directory, "cgroup");
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 && (is_version_2 ? !*fields[1] : has_memory_controller(fields[1])))
            return g_strdup(fields[2]);
    }
    return nullptr;
}

/* The mount shows the hierarchy from mount_root down, which in a container is the container's own cgroup. */
static uint64_t read_hierarchy_limit(const char *mount_point, const char *mount_root,
                                     const char *cgroup_path) {
    g_auto(GStrv) components = g_strsplit(
        g_str_has_prefix(cgroup_path, mount_root) ? cgroup_path + strlen(mount_root) : "", "/", -1);
    g_autoptr(GString) directory = g_string_new(mount_point);
    uint64_t limit = UINT64_MAX;
    for (char **component = components;; component++) {
        for (const char *const *name =
                 (const char *const[]){"memory.max", "memory.high", "memory.limit_in_bytes", nullptr};
             *name; name++) {
            uint64_t value = read_limit(directory->str, *name);
            limit = MIN(limit, value);
        }
        if (!*component)
            return limit;
        g_string_append_printf(directory, "/%s", *component);
    }
}

uint64_t gs_read_cgroup_memory_limit(const char *proc_directory) {
    g_auto(GStrv) mounts = read_lines(proc_directory, "mountinfo");
    uint64_t limit = UINT64_MAX;
    for (char **mount = mounts; *mount; mount++) {
        /* ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS, with octal escapes in paths. */
        bool is_version_2 = strstr(*mount, " - cgroup2 ");
        if (!is_version_2 &&
            !(strstr(*mount, " - cgroup ") && has_memory_controller(strrchr(*mount, ' ') + 1)))
            continue;
        g_auto(GStrv) fields = g_strsplit(*mount, " ", 6);
        g_autofree char *cgroup_path = find_cgroup_path(proc_directory, is_version_2);
        if (!cgroup_path || g_strv_length(fields) < 6)
            continue;
        g_autofree char *mount_root = g_strcompress(fields[3]), *mount_point = g_strcompress(fields[4]);
        uint64_t value = read_hierarchy_limit(mount_point, mount_root, cgroup_path);
        limit = MIN(limit, value);
    }
    return limit;
}

uint64_t gs_get_default_memory_limit(void) {
    uint64_t physical_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t cgroup_bytes = gs_read_cgroup_memory_limit("/proc/self");
    return MIN(MAX_DEFAULT_MEMORY_BYTES, MIN(physical_bytes, cgroup_bytes) / 2);
}

unsigned gs_count_usable_cores(void) {
    cpu_set_t cores[8]; /* the kernel's maximum of 8,192 */
    return sched_getaffinity(0, sizeof cores, cores) == 0 ? (unsigned)CPU_COUNT_S(sizeof cores, cores) : 1;
}
