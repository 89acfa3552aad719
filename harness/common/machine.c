/* Reads the machine description from /proc and /sys. */
#include "harness/common/machine.h"

#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <tenon/context.h>

#define CPU_DIRECTORY "/sys/devices/system/cpu/cpu%u/"

/* Copies the value of the first line "key : value", or with an empty key the whole first line. */
static void read_value(const char *path, const char *key, char *value, size_t capacity) {
    *value = '\0';
    FILE *file = fopen(path, "re");
    if (!file) return;
    for (char line[256]; fgets(line, sizeof line, file);) {
        if (strncmp(line, key, strlen(key)) != 0) continue;
        const char *start = line + strlen(key);
        start += strspn(start, " \t:");
        (void)snprintf(value, capacity, "%.*s", (int)strcspn(start, "\n"), start);
        break;
    }
    (void)fclose(file);
}

static void erase_substring(char *string, const char *substring) {
    const size_t length = strlen(substring);
    for (char *match; (match = strstr(string, substring));)
        memmove(match, match + length, strlen(match + length) + 1);
}

void tenon_read_cpu_name(const char *path, char name[TENON_CPU_NAME_BYTES]) {
    char implementer[16], part[16];
    read_value(path, "CPU implementer", implementer, sizeof implementer);
    read_value(path, "CPU part", part, sizeof part);
    if (*part) {
        (void)snprintf(name, TENON_CPU_NAME_BYTES, "Arm implementer %s part %s", implementer, part);
        return;
    }
    read_value(path, "model name", name, TENON_CPU_NAME_BYTES);
    erase_substring(name, "(R)");
    erase_substring(name, "(TM)");
    erase_substring(name, " CPU");
    const char *clock_rate = strstr(name, " @");
    size_t length = clock_rate ? (size_t)(clock_rate - name) : strlen(name);
    while (length > 0 && name[length - 1] == ' ') length--;
    name[length] = '\0';
}

/* Returns 0 if the key is missing. */
static unsigned read_number(const char *path, const char *key) {
    char value[16];
    read_value(path, key, value, sizeof value);
    return (unsigned)strtoul(value, nullptr, 0);
}

tenon_cpu_id tenon_read_cpu_id(const char *path) {
    const unsigned implementer = read_number(path, "CPU implementer");
    if (implementer)
        return (tenon_cpu_id){TENON_CPU_ARM, implementer, read_number(path, "CPU part"), 0};
    char vendor[16];
    read_value(path, "vendor_id", vendor, sizeof vendor);
    return (tenon_cpu_id){.vendor = strcmp(vendor, "AuthenticAMD") == 0   ? TENON_CPU_AMD
                                    : strcmp(vendor, "GenuineIntel") == 0 ? TENON_CPU_INTEL
                                                                          : TENON_CPU_UNKNOWN,
                          .family = read_number(path, "cpu family"),
                          .model = read_number(path, "model\t"), /* not "model name" */
                          .stepping = read_number(path, "stepping")};
}

void tenon_format_machine_label(tenon_machine_description *machine) {
    const char *name = machine->cpu, *generation = tenon_find_cpu_generation(machine->cpu_id);
    char prefix[24] = "", suffix[24] = "";
    if (generation && machine->cpu_id.vendor == TENON_CPU_ARM)
        name = generation; /* `cpu` has only numbers */
    else if (generation)
        (void)snprintf(prefix, sizeof prefix, "%s, ", generation);
    if (machine->cpu_count > machine->core_count)
        (void)snprintf(suffix, sizeof suffix, ", %u threads", machine->cpu_count);
    char label[TENON_LABEL_BYTES]; /* snprintf's target must not alias `name` */
    (void)snprintf(label, sizeof label, "%s (%s%u core%s%s)", name, prefix, machine->core_count,
                   machine->core_count == 1 ? "" : "s", suffix);
    memcpy(machine->label, label, sizeof label);
}

typedef struct cpu_mask {
    cpu_set_t sets[TENON_MAX_CPUS / CPU_SETSIZE];
} cpu_mask;

static void add_thread_affinity(cpu_mask *mask) {
    cpu_mask affinity = {};
    (void)sched_getaffinity(0, sizeof affinity, affinity.sets);
#pragma omp critical
    CPU_OR_S(sizeof *mask, mask->sets, mask->sets, affinity.sets);
}

/* OMP_PROC_BIND binds the initial thread to one CPU when libgomp loads. The process may then use
 * the union of the affinity masks of a whole team. */
static cpu_mask get_allowed_mask() {
    cpu_mask mask = {};
    bool is_bound = omp_get_proc_bind() != omp_proc_bind_false;
    [[maybe_unused]] unsigned thread_count =
        is_bound ? tenon_start_threads(omp_get_num_procs()) : 1;
#pragma omp parallel proc_bind(spread) num_threads(thread_count)
    add_thread_affinity(&mask);
    return mask;
}

/* Identifies a physical core by its lowest CPU number. */
static unsigned read_core_id(unsigned cpu) {
    char path[96], siblings[16];
    (void)snprintf(path, sizeof path, CPU_DIRECTORY "topology/thread_siblings_list", cpu);
    read_value(path, "", siblings, sizeof siblings);
    return *siblings ? (unsigned)strtoul(siblings, nullptr, 10) : cpu;
}

/* Returns the first CPU of `allowed` in each physical core. */
static cpu_mask select_one_cpu_per_core(const cpu_mask *allowed) {
    cpu_mask selected = {}, seen_cores = {};
    for (unsigned cpu = 0; cpu < TENON_MAX_CPUS; cpu++) {
        if (!CPU_ISSET_S(cpu, sizeof *allowed, allowed->sets)) continue;
        const unsigned core = read_core_id(cpu);
        if (CPU_ISSET_S(core, sizeof seen_cores, seen_cores.sets)) continue;
        CPU_SET_S(core, sizeof seen_cores, seen_cores.sets);
        CPU_SET_S(cpu, sizeof selected, selected.sets);
    }
    return selected;
}

size_t tenon_list_allowed_cpus(unsigned *cpus, size_t capacity) {
    const cpu_mask allowed = get_allowed_mask();
    cpu_mask groups[2] = {select_one_cpu_per_core(&allowed)};
    CPU_XOR_S(sizeof allowed, groups[1].sets, allowed.sets, groups[0].sets);
    size_t count = 0;
    for (size_t group = 0; group < 2; group++)
        for (unsigned cpu = 0; cpu < TENON_MAX_CPUS && count < capacity; cpu++)
            if (CPU_ISSET_S(cpu, sizeof allowed, groups[group].sets)) cpus[count++] = cpu;
    return count;
}

tenon_machine_description tenon_describe_machine() {
    const cpu_mask allowed = get_allowed_mask(), cores = select_one_cpu_per_core(&allowed);
    tenon_machine_description machine = {.cpu_count = CPU_COUNT_S(sizeof allowed, allowed.sets),
                                         .core_count = CPU_COUNT_S(sizeof cores, cores.sets)};
    struct utsname system = {};
    uname(&system);
    (void)snprintf(machine.architecture, sizeof machine.architecture, "%s", system.machine);
    tenon_read_cpu_name("/proc/cpuinfo", machine.cpu);
    if (!*machine.cpu) (void)snprintf(machine.cpu, sizeof machine.cpu, "%s", system.machine);
    machine.cpu_id = tenon_read_cpu_id("/proc/cpuinfo");
    tenon_format_machine_label(&machine);

    char path[96], value[64];
    unsigned first_cpu = 0;
    tenon_list_allowed_cpus(&first_cpu, 1);
    (void)snprintf(path, sizeof path, CPU_DIRECTORY "cpufreq/scaling_governor", first_cpu);
    read_value(path, "", machine.governor, sizeof machine.governor);
    read_value("/proc/meminfo", "MemTotal", value, sizeof value);
    machine.memory_bytes = strtoull(value, nullptr, 10) * 1024;
    /* The active mode is in brackets: "always [madvise] never". */
    read_value("/sys/kernel/mm/transparent_hugepage/enabled", "", value, sizeof value);
    const char *active_mode = strchr(value, '[');
    if (active_mode) (void)sscanf(active_mode, "[%31[^]]", machine.huge_pages);
    return machine;
}
