/* Reads resource limits and cache sizes from /proc and /sys, and wraps a few system calls. */
#include "runtime/os.h"

#include <ctype.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif
#ifdef __linux__
#include <sys/syscall.h>
#endif

static FILE *open_file(const char *directory, const char *name) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", directory, name) >= (int)sizeof path) return nullptr;
    return fopen(path, "re");
}

/* Parses number `index` of the first line of directory/name that starts with `label`. Returns
 * SIZE_MAX if there is none, and for a cgroup's "max" and "-1". */
static size_t read_number(const char *directory, const char *name, const char *label, int index) {
    char line[256];
    FILE *file = open_file(directory, name);
    if (!file) return SIZE_MAX;
    size_t number = SIZE_MAX;
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, label, strlen(label)) != 0) continue;
        char *start = line + strlen(label), *end = start;
        for (int i = 0; i <= index; i++) number = strtoull(start = end, &end, 10);
        if (end == start) number = SIZE_MAX;
        break;
    }
    (void)fclose(file);
    return number;
}

static size_t divide_quota(size_t quota, size_t period) {
    return quota == SIZE_MAX || period == SIZE_MAX ? SIZE_MAX : tn_ceil_divide(quota, period);
}

static size_t read_cpu_limit_v1(const char *directory) {
    return divide_quota(read_number(directory, "cpu.cfs_quota_us", "", 0),
                        read_number(directory, "cpu.cfs_period_us", "", 0));
}

static size_t read_cpu_limit_v2(const char *directory) {
    return divide_quota(read_number(directory, "cpu.max", "", 0),
                        read_number(directory, "cpu.max", "", 1));
}

static size_t read_memory_stat(const char *directory, const char *label) {
    size_t bytes = read_number(directory, "memory.stat", label, 0);
    return bytes == SIZE_MAX ? 0 : bytes;
}

/* A cgroup's usage includes caches that the kernel reclaims before it enforces the limit. */
static size_t subtract_usage(size_t limit, size_t usage, size_t reclaimable) {
    if (usage == SIZE_MAX) return limit;
    return limit - tn_min(usage - tn_min(reclaimable, usage), limit);
}

static size_t read_memory_limit_v1(const char *directory) {
    size_t limit = read_number(directory, "memory.limit_in_bytes", "", 0);
    if (limit == SIZE_MAX) return limit;
    return subtract_usage(limit, read_number(directory, "memory.usage_in_bytes", "", 0),
                          read_memory_stat(directory, "total_inactive_file ") +
                              read_memory_stat(directory, "total_active_file "));
}

/* Above memory.high, the kernel throttles a process severely, so that is a limit too. */
static size_t read_memory_limit_v2(const char *directory) {
    size_t limit = tn_min(read_number(directory, "memory.max", "", 0),
                          read_number(directory, "memory.high", "", 0));
    if (limit == SIZE_MAX) return limit;
    return subtract_usage(limit, read_number(directory, "memory.current", "", 0),
                          read_memory_stat(directory, "inactive_file ") +
                              read_memory_stat(directory, "active_file ") +
                              read_memory_stat(directory, "slab_reclaimable "));
}

typedef size_t limit_reader(const char *directory);

/* Limits of ancestor cgroups apply too. A container may mount only a prefix of the path. */
static size_t read_min_limit(const char *root, const char *mount, char *group, limit_reader *read) {
    size_t limit = SIZE_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char directory[PATH_MAX];
        if (snprintf(directory, sizeof directory, "%s/sys/fs/cgroup/%s%s", root, mount, group) <
            (int)sizeof directory)
            limit = tn_min(limit, read(directory));
    }
    return limit;
}

static bool has_controller(char *list, const char *controller) {
    for (char *name; (name = strsep(&list, ","));)
        if (strcmp(name, controller) == 0) return true;
    return false;
}

/* Lines of /proc/self/cgroup read "id:controllers:path"; version 2 lists no controllers. */
static size_t read_cgroup_limit(const char *root, const char *controller, limit_reader *v1,
                                limit_reader *v2) {
    char line[PATH_MAX];
    FILE *file = open_file(root, "proc/self/cgroup");
    if (!file) return SIZE_MAX;
    size_t limit = SIZE_MAX;
    while (fgets(line, sizeof line, file)) {
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group) continue;
        group[strcspn(group, "\n")] = '\0';
        if (!*controllers)
            limit = tn_min(limit, read_min_limit(root, "", group, v2));
        else if (has_controller(controllers, controller))
            limit = tn_min(limit, read_min_limit(root, controller, group, v1));
    }
    (void)fclose(file);
    return limit;
}

size_t tn_os_read_cpu_quota(const char *root) {
    return read_cgroup_limit(root, "cpu", read_cpu_limit_v1, read_cpu_limit_v2);
}

/* Returns the bytes left under an rlimit. Only resident pages count as used, because allocators
 * reuse their mappings. */
static size_t get_rlimit_headroom(const char *root, const char *limit_label,
                                  const char *usage_label) {
    size_t limit = read_number(root, "proc/self/limits", limit_label, 0);
    if (limit == SIZE_MAX) return limit;
    size_t kib = read_number(root, "proc/self/status", usage_label, 0);
    return kib == SIZE_MAX ? limit : limit - tn_min(kib * TN_KIB, limit);
}

size_t tn_os_read_available_memory(const char *root) {
    size_t kib = read_number(root, "proc/meminfo", "MemAvailable:", 0);
    size_t bytes = kib * TN_KIB;
    if (kib == SIZE_MAX) bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    bytes = tn_min(bytes, get_rlimit_headroom(root, "Max address space", "VmRSS:"));
    bytes = tn_min(bytes, get_rlimit_headroom(root, "Max data size", "RssAnon:"));
    return tn_min(bytes,
                  read_cgroup_limit(root, "memory", read_memory_limit_v1, read_memory_limit_v2));
}

size_t tenon_available_memory(void) {
    return tn_os_read_available_memory("");
}

typedef struct cpu_list {
    size_t count, first, last;
} cpu_list;

/* Parses a list such as "0-7,64-71". Its count is 0 if the file is missing. */
static cpu_list read_cpu_list(const char *directory, const char *name) {
    cpu_list list = {};
    char line[4096];
    FILE *file = open_file(directory, name);
    if (!file) return list;
    for (char *next = fgets(line, sizeof line, file); next && isdigit((unsigned char)*next);) {
        size_t first = strtoull(next, &next, 10);
        list.last = *next == '-' ? strtoull(next + 1, &next, 10) : first;
        if (list.count == 0) list.first = first;
        if (list.last >= first) list.count += list.last - first + 1;
        if (*next == ',') next++;
    }
    (void)fclose(file);
    return list;
}

/* Leaves the levels that `cpu` does not report unchanged. */
static void read_cpu_caches(const char *root, size_t cpu, tn_cache *levels) {
    /* Backwards, because a level's data cache is listed before its instruction cache. */
    for (int index = 3; index >= 0; index--) {
        char directory[PATH_MAX];
        (void)snprintf(directory, sizeof directory,
                       "%s/sys/devices/system/cpu/cpu%zu/cache/index%d", root, cpu, index);
        size_t level = read_number(directory, "level", "", 0);
        size_t kib = read_number(directory, "size", "", 0);
        if (level < 1 || level > 3 || kib == 0 || kib == SIZE_MAX) continue;
        size_t cpu_count = read_cpu_list(directory, "shared_cpu_list").count;
        levels[level - 1] = (tn_cache){kib * TN_KIB, tn_max(cpu_count, 1)};
    }
}

#ifdef __APPLE__
static size_t read_sysctl(const char *name, size_t default_value) {
    size_t value = 0, length = sizeof value;
    return sysctlbyname(name, &value, &length, nullptr, 0) == 0 && value ? value : default_value;
}

static void read_sysctl_caches(tn_cache_topology *topology) {
    const char *names[] = {"hw.l1dcachesize", "hw.l2cachesize", "hw.l3cachesize"};
    for (size_t i = 0; i < TN_COUNT_OF(names); i++)
        topology->levels[i].bytes = read_sysctl(names[i], topology->levels[i].bytes);
    topology->levels[1].cpu_count = read_sysctl("hw.perflevel0.cpusperl2", 1);
    topology->cpu_count = read_sysctl("hw.logicalcpu", 1);
}
#endif

/* A hybrid CPU numbers its kinds of core consecutively, so its first and last CPU cover both.
 * Reading all CPUs would open thousands of files. */
tn_cache_topology tn_os_read_cache_topology(const char *root) {
    cpu_list online = read_cpu_list(root, "sys/devices/system/cpu/online");
    tn_cache_topology topology = {{{32 * TN_KIB, 1}, {1 * TN_MIB, 1}, {8 * TN_MIB, 1}},
                                  tn_max(online.count, 1)};
#ifdef __APPLE__
    if (!*root) read_sysctl_caches(&topology);
#endif
    read_cpu_caches(root, online.first, topology.levels);
    tn_cache_topology last = topology;
    read_cpu_caches(root, online.last, last.levels);
    for (size_t i = 0; i < TN_COUNT_OF(topology.levels); i++) {
        tn_cache *cache = &topology.levels[i], other = last.levels[i];
        if (other.bytes / other.cpu_count < cache->bytes / cache->cpu_count) *cache = other;
    }
    return topology;
}

unsigned tn_os_get_numa_node(void) {
    unsigned node = 0;
#ifdef __linux__
    (void)syscall(SYS_getcpu, nullptr, &node, nullptr);
#endif
    return node;
}

void tn_os_advise_huge_pages([[maybe_unused]] void *memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
    (void)madvise(memory, bytes, MADV_HUGEPAGE); /* only a hint */
#endif
}

static void *wait_for_mutex(void *mutex) {
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
    return nullptr;
}

/* OMP_STACKSIZE is a number with the unit B, K, M or G, by default K. 0 if it is not set. */
static size_t read_openmp_stack_bytes(void) {
    static const char units[] = {'B', 'K', 'M', 'G'};
    const char *setting = getenv("OMP_STACKSIZE");
    if (!setting) return 0;
    char *end;
    size_t count = tn_min(strtoull(setting, &end, 10), UINT32_MAX);
    const char *unit = memchr(units, toupper((unsigned char)end[strspn(end, " ")]), sizeof units);
    return count << 10 * (unit ? unit - units : 1);
}

/* The C library caches these threads' stacks for later threads that need no more. Clang's OpenMP
 * runtime requests slightly more than the default. */
bool tn_os_can_start_threads(unsigned thread_count) {
    pthread_attr_t attributes;
    size_t stack_bytes;
    if (pthread_attr_init(&attributes) != 0) return false;
    if (pthread_attr_getstacksize(&attributes, &stack_bytes) == 0)
        (void)pthread_attr_setstacksize(
            &attributes, tn_max(stack_bytes, read_openmp_stack_bytes()) + 256 * TN_KIB);
    pthread_t threads[TENON_MAX_THREADS];
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* keeps them all alive at once */
    unsigned started = 0;
    pthread_mutex_lock(&mutex);
    while (started < thread_count &&
           pthread_create(&threads[started], &attributes, wait_for_mutex, &mutex) == 0)
        started++;
    pthread_mutex_unlock(&mutex);
    for (unsigned i = 0; i < started; i++) pthread_join(threads[i], nullptr);
    pthread_mutex_destroy(&mutex);
    pthread_attr_destroy(&attributes);
    return started == thread_count;
}

void tn_sleep_briefly(void) {
    (void)nanosleep(&(struct timespec){.tv_nsec = 100000}, nullptr);
}

uint64_t tn_os_get_random_seed(void) {
    uint64_t value = 0;
    (void)!getentropy(&value, sizeof value);
    return value;
}
