/* Tests that CPU limits, memory limits and caches are read from fake /proc and /sys trees. */
#include "runtime/caches.h"
#include "runtime/os.h"
#include "support/testing.h"

#include <stdio.h>
#include <sys/stat.h>

static void write_file(const char *root, const char *name, const char *contents) {
    char path[256];
    (void)snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(contents, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

TEST(test_available_memory_defaults_to_meminfo) {
    write_file("plain", "proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    4000 kB\n");
    assert_int_equal(tn_os_read_available_memory("plain"), 4000 * 1024);
    assert_int_equal(tn_os_read_cpu_quota("plain"), SIZE_MAX);
}

TEST(test_cgroup_v2_ancestor_limits_apply) {
    write_file("v2", "proc/meminfo", "MemAvailable: 4000 kB\n");
    write_file("v2", "proc/self/cgroup", "0::/pod/job\n");
    write_file("v2", "sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
    write_file("v2", "sys/fs/cgroup/pod/job/memory.max", "max\n");
    write_file("v2", "sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
    write_file("v2", "sys/fs/cgroup/pod/memory.max", "1000\n");
    write_file("v2", "sys/fs/cgroup/pod/memory.current", "700\n");
    write_file("v2", "sys/fs/cgroup/pod/memory.stat", "anon 500\ninactive_file 150\n");
    assert_int_equal(tn_os_read_cpu_quota("v2"), 3);
    assert_int_equal(tn_os_read_available_memory("v2"), 450);
}

TEST(test_cgroup_v1_limits_apply_if_only_root_is_mounted) {
    write_file("v1", "proc/meminfo", "MemAvailable: 4000 kB\n");
    write_file("v1", "proc/self/cgroup", "5:cpuset:/\n4:memory:/box/1\n2:cpu,cpuacct:/box/1\n");
    write_file("v1", "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
    write_file("v1", "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    write_file("v1", "sys/fs/cgroup/memory/memory.limit_in_bytes", "2000\n");
    write_file("v1", "sys/fs/cgroup/memory/memory.usage_in_bytes", "500\n");
    assert_int_equal(tn_os_read_cpu_quota("v1"), 1);
    assert_int_equal(tn_os_read_available_memory("v1"), 1500);
    write_file("v1", "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(tn_os_read_cpu_quota("v1"), SIZE_MAX);
}

TEST(test_reclaimable_caches_do_not_count_as_used) {
    write_file("cache", "proc/meminfo", "MemAvailable: 4000 kB\n");
    write_file("cache", "proc/self/cgroup", "0::/\n");
    write_file("cache", "sys/fs/cgroup/memory.max", "1000\n");
    write_file("cache", "sys/fs/cgroup/memory.current", "990\n");
    write_file("cache", "sys/fs/cgroup/memory.stat",
               "anon 100\nshmem 50\ninactive_file 40\nactive_file 700\nslab_reclaimable 100\n");
    assert_int_equal(tn_os_read_available_memory("cache"), 850);

    write_file("cache", "proc/self/cgroup", "4:memory:/\n");
    write_file("cache", "sys/fs/cgroup/memory/memory.limit_in_bytes", "2000\n");
    write_file("cache", "sys/fs/cgroup/memory/memory.usage_in_bytes", "1900\n");
    write_file("cache", "sys/fs/cgroup/memory/memory.stat",
               "active_file 1\ntotal_inactive_file 200\ntotal_active_file 1000\n");
    assert_int_equal(tn_os_read_available_memory("cache"), 1300);
}

TEST(test_memory_high_is_a_limit) {
    write_file("high", "proc/meminfo", "MemAvailable: 4000 kB\n");
    write_file("high", "proc/self/cgroup", "0::/job\n");
    write_file("high", "sys/fs/cgroup/job/memory.max", "max\n");
    write_file("high", "sys/fs/cgroup/job/memory.high", "600\n");
    write_file("high", "sys/fs/cgroup/job/memory.current", "100\n");
    assert_int_equal(tn_os_read_available_memory("high"), 500);
}

TEST(test_data_size_rlimit_is_a_limit) {
    write_file("data", "proc/meminfo", "MemAvailable: 4000 kB\n");
    write_file("data", "proc/self/status", "VmRSS:\t 5 kB\nRssAnon:\t 2 kB\n");
    write_file("data", "proc/self/limits", "Max data size   10000   unlimited   bytes\n");
    assert_int_equal(tn_os_read_available_memory("data"), 10000 - 2048);
}

TEST(test_address_space_rlimit_is_a_limit) {
    write_file("ulimit", "proc/meminfo", "MemAvailable: 4000 kB\n");
    write_file("ulimit", "proc/self/status", "VmSize:\t 9 kB\nVmRSS:\t 2 kB\n");
    write_file("ulimit", "proc/self/limits", "Max address space   10000   unlimited   bytes\n");
    assert_int_equal(tn_os_read_available_memory("ulimit"), 10000 - 2048);
    write_file("ulimit", "proc/self/limits", "Max address space   unlimited   unlimited   bytes\n");
    assert_int_equal(tn_os_read_available_memory("ulimit"), 4000 * 1024);
}

static void write_cache(const char *root, int cpu, int level, const char *size, const char *cpus) {
    char directory[128];
    (void)snprintf(directory, sizeof directory, "%s/sys/devices/system/cpu/cpu%d/cache/index%d",
                   root, cpu, level);
    write_file(directory, "level", (char[]){(char)('0' + level), '\0'});
    write_file(directory, "size", size);
    write_file(directory, "shared_cpu_list", cpus);
}

static void assert_share(const char *root, unsigned thread_count, size_t l2_kib, size_t l3_kib) {
    tn_cache_topology topology = tn_os_read_cache_topology(root);
    tn_cache_share share = tn_compute_cache_share(&topology, thread_count);
    assert_int_equal(share.l2_bytes, l2_kib * TN_KIB);
    assert_int_equal(share.l3_bytes, l3_kib * TN_KIB);
}

TEST(test_smt_siblings_and_several_l3_caches_are_divided) {
    write_file("smt", "sys/devices/system/cpu/online", "0-255\n");
    write_cache("smt", 0, 2, "1024K\n", "0,128\n");
    write_cache("smt", 0, 3, "32768K\n", "0-7,128-135\n");
    assert_share("smt", 1, 1024, 32768);
    assert_share("smt", 32, 1024, 16384);
    assert_share("smt", 128, 1024, 4096);
    assert_share("smt", 256, 512, 2048);
    assert_share("smt", 1024, 512, 2048);
}

TEST(test_hybrid_cpu_uses_its_clustered_l2) {
    write_file("hybrid", "sys/devices/system/cpu/online", "0-31\n");
    write_cache("hybrid", 0, 2, "2048K\n", "0-1\n");
    write_cache("hybrid", 0, 3, "32768K\n", "0-31\n");
    write_cache("hybrid", 31, 2, "2048K\n", "28-31\n");
    assert_share("hybrid", 1, 2048, 32768);
    assert_share("hybrid", 32, 512, 1024);
}

TEST(test_missing_or_malformed_cache_files_give_defaults) {
    assert_share("missing", 64, 1024, 8192);
    write_file("malformed", "sys/devices/system/cpu/online", "7-\n");
    write_cache("malformed", 7, 2, "256K\n", "9-3,x\n");
    write_cache("malformed", 7, 3, "0K\n", "");
    assert_share("malformed", 64, 256, 8192);
}
