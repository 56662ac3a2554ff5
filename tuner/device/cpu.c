/* The CPU as a device: the cores that this process may use, one hardware thread of each. */
#include <hwloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tuner/device/cgroup.h"
#include "tuner/device/device.h"

/* These sizes are assumed on a machine that does not report its caches. */
static const int64_t usual_cache_bytes[] = {32 << 10, 512 << 10, 8 << 20};
static const hwloc_obj_type_t cache_types[] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE,
                                               HWLOC_OBJ_L3CACHE};

/* With HWLOC_XMLFILE set, hwloc takes the topology for another machine's, and ignores which CPUs
 * hone may use. The file may indeed be another machine's, as when a batch job inherits the
 * variable. Returns true if the variable was removed. */
static bool ignore_topology_file(void)
{
    const char *is_this_system = getenv("HWLOC_THISSYSTEM");
    if (!getenv("HWLOC_XMLFILE") || (is_this_system && strcmp(is_this_system, "1") == 0))
        return false;
    return unsetenv("HWLOC_XMLFILE") == 0;
}

static int core_depth(hwloc_topology_t topology)
{
    return hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
}

static hwloc_obj_t core_at(hwloc_topology_t topology, unsigned index)
{
    return hwloc_get_obj_by_depth(topology, core_depth(topology), index);
}

static unsigned count_cores(hwloc_topology_t topology)
{
    return hwloc_get_nbobjs_by_depth(topology, core_depth(topology));
}

/* Leaves in the topology only the cores that kernels will run on. More threads than the quota pays
 * for look fast in a short sample, and are throttled in use. `former_cores` is how many version 0.1
 * counted. */
static bool load_topology(hwloc_topology_t *topology, const struct cgroup_limits *limits,
                          unsigned *former_cores, struct error *error)
{
    bool had_file = ignore_topology_file();
    if (hwloc_topology_init(topology) != 0)
        return fail_errno(error, "cannot read the CPU's topology");
    hwloc_bitmap_t ours = hwloc_bitmap_alloc();
    bool ok = ours && hwloc_topology_load(*topology) == 0;
    unsigned all = ok ? count_cores(*topology) : 0;
    ok = ok && hwloc_get_cpubind(*topology, ours, HWLOC_CPUBIND_THREAD) == 0 &&
         hwloc_topology_restrict(*topology, ours, 0) == 0;
    unsigned allowed = ok ? count_cores(*topology) : 0;
    *former_cores = (unsigned)fmin(had_file ? all : allowed, ceil(limits->cores));
    for (unsigned i = cgroup_whole_cores(limits, allowed); ok && i < allowed; i++)
        ok = hwloc_bitmap_andnot(ours, ours, core_at(*topology, i)->cpuset) == 0;
    ok = ok && hwloc_topology_restrict(*topology, ours, 0) == 0;
    if (!ok) {
        error_set_errno(error, "cannot read the CPU's topology");
        hwloc_topology_destroy(*topology);
    }
    hwloc_bitmap_free(ours);
    return ok;
}

/* Virtual machines often give only a brand, such as "AMD EPYC", so the numbers are part of it. */
static void name_model(hwloc_topology_t topology, struct device *device)
{
    hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
    hwloc_obj_t object = package ? package : hwloc_get_root_obj(topology);
    const char *model = hwloc_obj_get_info_by_name(object, "CPUModel");
    const char *family = hwloc_obj_get_info_by_name(object, "CPUFamilyNumber");
    const char *number = hwloc_obj_get_info_by_name(object, "CPUModelNumber");
    const char *maker = hwloc_obj_get_info_by_name(object, "CPUImplementer");
    const char *part = hwloc_obj_get_info_by_name(object, "CPUPart");
    char brand[96];
    text_copy(brand, sizeof brand, model ? model : "CPU");
    text_copy(device->model, sizeof device->model, text_trim(brand));
    if (family && number)
        text_append(device->model, sizeof device->model, " (family %s, model %s)", family, number);
    else if (maker && part)
        text_append(device->model, sizeof device->model, " (implementer %s, part %s)", maker, part);
}

/* Returns the largest size of such a cache that is under `under_bytes`, or 0, and gives how many
 * caches have that size. */
static uint64_t next_cache_bytes(hwloc_topology_t topology, hwloc_obj_type_t type,
                                 uint64_t under_bytes, unsigned *count)
{
    uint64_t largest = 0;
    for (hwloc_obj_t cache = NULL; (cache = hwloc_get_next_obj_by_type(topology, type, cache));) {
        uint64_t bytes = cache->attr->cache.size;
        if (bytes < under_bytes && bytes >= largest) {
            *count = bytes == largest ? *count + 1 : 1;
            largest = bytes;
        }
    }
    return largest;
}

/* "MODEL, 12 cores, L1 4x48K+8x32K, L2 2x4M+4x2M, L3 1x30M". The caches tell a model's performance
 * cores from its efficiency cores, and cores that share a last cache from those that do not. */
static void name_identity(hwloc_topology_t topology, unsigned former_cores, struct device *device)
{
    char *identity = device->identity;
    size_t size = sizeof device->identity;
    text_format(identity, size, "%s, %u cores", device->model, count_cores(topology));
    text_copy(device->former_identity, sizeof device->former_identity, identity);
    if (former_cores != count_cores(topology))
        text_format(device->miscounted_identity, sizeof device->miscounted_identity, "%s, %u cores",
                    device->model, former_cores);
    for (size_t level = 0; level < LENGTH(cache_types); level++) {
        char before[8];
        text_format(before, sizeof before, ", L%zu ", level + 1);
        unsigned count = 0;
        for (uint64_t bytes = UINT64_MAX;
             (bytes = next_cache_bytes(topology, cache_types[level], bytes, &count)) > 0;) {
            bool is_mib = bytes % (1 << 20) == 0;
            text_append(identity, size, "%s%ux%llu%s", before, count,
                        (unsigned long long)bytes >> (is_mib ? 20 : 10), is_mib ? "M" : "K");
            text_copy(before, sizeof before, "+");
        }
    }
    if (strcmp(identity, device->former_identity) == 0) /* No cache is reported. */
        device->former_identity[0] = '\0';
}

/* Returns the size of all the caches together. */
static int64_t read_caches(hwloc_topology_t topology, struct facts *facts)
{
    int64_t total_bytes = 0;
    for (size_t level = 0; level < LENGTH(cache_types); level++) {
        hwloc_obj_t cache = hwloc_get_obj_by_type(topology, cache_types[level], 0);
        bool known = cache && cache->attr->cache.size > 0;
        int64_t bytes = known ? (int64_t)cache->attr->cache.size : usual_cache_bytes[level];
        facts->of[FACT_L1_BYTES + level] = bytes;
        total_bytes += bytes * (known ? hwloc_get_nbobjs_by_type(topology, cache_types[level]) : 1);
    }
    return total_bytes;
}

/* Counts the cores, from the first on, that have the same nearest memory. */
static int count_local_cores(hwloc_topology_t topology, int64_t cores)
{
    hwloc_const_nodeset_t home = core_at(topology, 0)->nodeset;
    unsigned count = 1;
    while (count < cores && hwloc_bitmap_isequal(home, core_at(topology, count)->nodeset))
        count++;
    return (int)count;
}

/* Idle threads spin for about a millisecond: long enough to be awake for the next call, and short
 * enough not to slow the next kernel's threads, or a compiler. */
static const char *const thread_settings[] = {"OMP_PROC_BIND=close",
                                              "GOMP_SPINCOUNT=40000",
                                              "OPENBLAS_THREAD_TIMEOUT=21",
                                              "OMP_",
                                              "GOMP_",
                                              "OPENBLAS_NUM_THREADS",
                                              "GOTO_NUM_THREADS",
                                              NULL};

static bool describe_worker(hwloc_topology_t topology, struct device *device, struct arena *arena,
                            struct error *error)
{
    struct argv argv = {.arena = arena}, environment = {.arena = arena};
    int64_t cores = device->facts.of[FACT_CORES],
            all_caches_bytes = read_caches(topology, &device->facts);
    /* The worker evicts the caches with a buffer of this size. */
    device->worker_own_bytes = 2 * (size_t)all_caches_bytes;
    argv_add_all(&argv, (const char *const[]){device->host->worker_program, "cpu", NULL});
    argv_add(&argv, "%lld", (long long)all_caches_bytes);
    argv_add(&argv, "%d", count_local_cores(topology, cores));
    size_t size = 16 * (size_t)cores;
    char *places = arena_array(arena, size, 1, error);
    if (!places)
        return false;
    for (unsigned i = 0; i < cores; i++)
        text_append(places, size, "%s{%d}", i ? "," : "",
                    hwloc_bitmap_first(core_at(topology, i)->cpuset));
    argv_add(&environment, "OMP_PLACES=%s", places);
    argv_add_all(&environment, thread_settings);
    return (device->worker_argv = argv_finish(&argv, error)) &&
           (device->worker_environment = argv_finish(&environment, error));
}

static bool cpu_find(const struct host *host, struct devices *devices, struct error *error)
{
    hwloc_topology_t topology = NULL;
    struct cgroup_limits limits = cgroup_limits("");
    unsigned former_cores = 0;
    if (!load_topology(&topology, &limits, &former_cores, error))
        return false;
    struct device *device = &devices->items[devices->count++];
    *device = (struct device){.type = &cpu_device_type, .host = host, .name = "cpu", .driver = ""};
    device->target.compiler = &host->compiler;
    device->facts.of[FACT_CORES] = count_cores(topology);
    device->facts.of[FACT_SIMD_BYTES] = host->compiler.simd_bytes;
    device->facts.of[FACT_SIMD_REGISTERS] = host->compiler.simd_registers;
    device->memory_bytes = (size_t)fmin(
        (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE), limits.memory_bytes);
    device->tools[0] = (struct tool){"compiler", host->compiler.version, host->compiler.program};
    name_model(topology, device);
    name_identity(topology, former_cores, device);
    bool ok = describe_worker(topology, device, &devices->arena, error);
    hwloc_topology_destroy(topology);
    return ok;
}

const struct device_type cpu_device_type = {.kind = DEVICE_CPU, .is_host = true, .find = cpu_find};
