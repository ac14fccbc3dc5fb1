/* The cgroup memory limit, read from a directory tree that stands for /proc/self and /sys/fs/cgroup. */
#include "base/resources.h"
#include "tests/support/process.h"

#define ROOT_MOUNT "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"

static void write_process_files(const char *cgroups, const char *cgroup_mounts) {
    gs_write_text("proc/cgroup", cgroups);
    gs_write_text("proc/mountinfo", gs_format_string(ROOT_MOUNT "%s", cgroup_mounts));
}

static void version_2_gives_the_least_limit_of_the_cgroup_and_its_ancestors(void **) {
    write_process_files("0::/outer/inner\n", "30 22 0:26 / unified rw shared:4 - cgroup2 cgroup2 rw\n");
    gs_write_text("unified/outer/inner/memory.max", "max\n");
    gs_write_text("unified/outer/sibling/memory.max", "100\n");
    gs_write_text("unified/outer/inner/child/memory.max", "100\n");
    assert_int_equal(gs_read_cgroup_memory_limit("proc"), UINT64_MAX);
    gs_write_text("unified/outer/inner/memory.max", "6442450944\n");
    assert_int_equal(gs_read_cgroup_memory_limit("proc"), 6442450944);
    gs_write_text("unified/outer/memory.max", "5000\n");
    assert_int_equal(gs_read_cgroup_memory_limit("proc"), 5000);
    gs_write_text("unified/outer/inner/memory.high", "4000\n");
    assert_int_equal(gs_read_cgroup_memory_limit("proc"), 4000);
}

static void version_1_reads_only_the_hierarchy_of_the_memory_controller(void **) {
    write_process_files("5:cpu,cpuacct:/other\n4:blkio,memory:/outer/inner\n0::/\n",
                        "30 22 0:26 / cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                        "31 22 0:27 / memory rw - cgroup cgroup rw,blkio,memory\n"
                        "32 22 0:28 / unified rw - cgroup2 cgroup2 rw\n");
    gs_write_text("cpu/outer/inner/memory.limit_in_bytes", "100\n");
    gs_write_text("memory/other/memory.limit_in_bytes", "100\n");
    gs_write_text("memory/outer/inner/memory.limit_in_bytes", "9223372036854771712\n");
    gs_write_text("memory/outer/memory.limit_in_bytes", "7000\n");
    assert_int_equal(gs_read_cgroup_memory_limit("proc"), 7000);
}

static void a_container_mounts_its_own_cgroup(void **) {
    write_process_files("4:memory:/docker/abc/job\n",
                        "31 22 0:27 /docker/abc memory ro - cgroup cgroup rw,memory\n");
    gs_write_text("memory/memory.limit_in_bytes", "8000\n");
    assert_int_equal(gs_read_cgroup_memory_limit("proc"), 8000);
    gs_write_text("memory/job/memory.limit_in_bytes", "3000\n");
    assert_int_equal(gs_read_cgroup_memory_limit("proc"), 3000);
}

static void a_cgroup_namespace_has_its_limit_at_the_mount_point(void **) {
    write_process_files("0::/\n", "30 22 0:26 / with\\040space ro - cgroup2 cgroup rw\n");
    gs_write_text("with space/memory.max", "9000\n");
    assert_int_equal(gs_read_cgroup_memory_limit("proc"), 9000);
}

static void missing_or_malformed_files_give_no_limit(void **) {
    assert_int_equal(gs_read_cgroup_memory_limit("proc"), UINT64_MAX);
    write_process_files("malformed\n0::/\n", "x - cgroup2 \n30 22 0:26 / unified rw - cgroup2 cgroup2 rw\n");
    gs_write_text("unified/memory.max", "");
    assert_int_equal(gs_read_cgroup_memory_limit("proc"), UINT64_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(version_2_gives_the_least_limit_of_the_cgroup_and_its_ancestors),
        gs_scratch_test(version_1_reads_only_the_hierarchy_of_the_memory_controller),
        gs_scratch_test(a_container_mounts_its_own_cgroup),
        gs_scratch_test(a_cgroup_namespace_has_its_limit_at_the_mount_point),
        gs_scratch_test(missing_or_malformed_files_give_no_limit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
