/* NVIDIA's GPUs as devices. The program hone-cuda finds them, so that the daemon never loads the
 * driver. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "tuner/base/file.h"
#include "tuner/base/process.h"
#include "tuner/base/spelling.h"
#include "tuner/catalog/source.h"
#include "tuner/device/device.h"
#include "tuner/nvidia/cubin_report.h"
#include "tuner/nvidia/gpu_inventory.h"

_Static_assert((int)MAX_GPUS < (int)MAX_DEVICES, "the CPU and every GPU must fit");

enum {
    /* A driver that is not kept loaded takes seconds for each GPU. */
    PROBE_TIMEOUT_S = 60,
    /* The limit on the size of files also binds the driver's shared memory. */
    DRIVER_FILE_BYTES = 1 << 30,
    STATIC_SHARED_BYTES = 48 << 10,
    MAX_SPILL_BYTES = 1024, /* This is as much as all the registers of a thread hold. */
    WARP_THREADS = 32,
    REGISTER_STEP = 8, /* A thread's registers are allocated in multiples of this. */
};

/* A worker needs this much of the host's memory for the driver and the code of cuBLAS. */
static const size_t driver_memory_bytes = (size_t)4 << 30;

#define SUPPORT(...) #__VA_ARGS__ "\n"
static const char support_source[] =
#include "tuner/worker/cuda/support.inc"
    ;

static bool run_probe(const struct host *host, struct gpu_inventory *gpu_inventory,
                      struct error *error)
{
    int answer_fd = memfd_create("gpu_inventory", MFD_CLOEXEC);
    if (answer_fd < 0)
        return fail_errno(error, "cannot search for GPUs");
    struct process_options options = {.argv = (const char *[]){host->cuda_program, "probe", NULL},
                                      .channel_fd = answer_fd,
                                      .file_bytes = DRIVER_FILE_BYTES};
    struct process probe;
    bool ok = process_start(&probe, &options, error);
    if (ok) {
        char output[512], end[64];
        struct pollfd exited = {.fd = probe.exit_fd, .events = POLLIN};
        bool ended = TEMP_FAILURE_RETRY(poll(&exited, 1, PROBE_TIMEOUT_S * 1000)) > 0;
        process_output_tail(&probe, output, sizeof output);
        process_describe_end(process_end(&probe), end, sizeof end);
        ok = pread(answer_fd, gpu_inventory, sizeof *gpu_inventory, 0) == sizeof *gpu_inventory ||
             fail(error, ERROR_UNAVAILABLE, NULL, "the search for GPUs %s; check nvidia-smi%s%s",
                  ended ? end : "did not end in time", *output ? ": " : "", text_trim(output));
    }
    close(answer_fd);
    return ok;
}

/* A GPU worker's threads only fill and check buffers, and must not spin while the CPU is being
 * timed. The variables at the end of the list are removed, as they would have cuBLAS, or every
 * launch, do something other than what is asked. */
static bool describe_worker(struct device *device, size_t ordinal, struct devices *devices,
                            struct error *error)
{
    struct argv argv = {.arena = &devices->arena}, environment = {.arena = &devices->arena};
    const char *unguarded = getenv("HONE_CUDA_UNGUARDED");
    argv_add_all(&argv, (const char *const[]){device->host->worker_program, "cuda", NULL});
    argv_add(&argv, "%zu", ordinal);
    if (unguarded && *unguarded)
        argv_add(&argv, "unguarded");
    argv_add(&environment, "OMP_NUM_THREADS=%" PRId64, devices->items[0].facts.of[FACT_CORES]);
    argv_add_all(&environment, (const char *const[]){"OMP_WAIT_POLICY=passive", "OMP_", "GOMP_",
                                                     "NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_",
                                                     "CUDA_LAUNCH_BLOCKING", NULL});
    device->worker_file_bytes = DRIVER_FILE_BYTES;
    device->worker_own_bytes = driver_memory_bytes;
    return (device->worker_argv = argv_finish(&argv, error)) &&
           (device->worker_environment = argv_finish(&environment, error));
}

/* The spare headers make up for two that pip's wheels include and may lack. */
static bool describe_toolkit(struct device *device, const struct gpu *gpu, struct arena *arena,
                             struct error *error)
{
    const struct toolkit *toolkit = &gpu->toolkit;
    char beside_nvrtc[PATH_MAX], above_nvcc[PATH_MAX], spare[PATH_MAX];
    size_t size = MAX_TOOLKIT_HOMES * sizeof toolkit->homes->headers;
    char *headers = arena_array(arena, size, 1, error),
         *libraries = arena_array(arena, size, 1, error);
    if (!headers || !libraries || !path_beside(beside_nvrtc, toolkit->nvrtc, ".", error) ||
        !path_beside(spare, device->host->cuda_program, "../../share/hone/kernels/common/wheels",
                     error))
        return false;
    /* With these flags the host's compiler builds against the toolkit. The stubs are there to link
     * against the driver. A RUNPATH, unlike an RPATH, gives way to LD_LIBRARY_PATH. */
    struct argv flags = {.arena = arena};
    for (size_t i = 0; i < toolkit->home_count; i++) {
        const struct toolkit_home *home = &toolkit->homes[i];
        text_append(headers, size, "%s%s", i ? ":" : "", home->headers);
        text_append(libraries, size, "%s%s", i ? ":" : "", home->libraries);
        argv_add(&flags, "-I%s", home->headers);
        argv_add(&flags, "-L%s", home->libraries);
        argv_add(&flags, "-L%s/stubs", home->libraries);
        argv_add(&flags, "-Wl,--enable-new-dtags,-rpath,%s", home->libraries);
    }
    argv_add(&flags, "-idirafter%s", spare);
    const struct tool tools[] = {
        {"driver", gpu->driver, gpu->driver_path},
        {"NVRTC", toolkit->nvrtc_version, toolkit->nvrtc},
        {"CUDA headers", "", headers},
        {"CUDA libraries", "", libraries},
    };
    memcpy(device->tools, tools, sizeof tools);
    struct tool *next = device->tools + LENGTH(tools);
    if (*toolkit->nvcc)
        *next++ = (struct tool){"nvcc", toolkit->nvcc_version, toolkit->nvcc};
    if (*toolkit->cutlass)
        *next = (struct tool){"CUTLASS", toolkit->cutlass_version, toolkit->cutlass};
    /* nvcc runs programs from the folders beside its own. */
    if (*toolkit->nvcc && (!path_beside(above_nvcc, toolkit->nvcc, "..", error) ||
                           !(device->folders[4] = arena_text(arena, above_nvcc, error))))
        return false;
    device->folders[5] = toolkit->cutlass;
    device->folders[0] = headers;
    device->folders[1] = libraries;
    return (device->folders[2] = arena_text(arena, beside_nvrtc, error)) &&
           (device->folders[3] = arena_text(arena, spare, error)) &&
           (device->target.host_flags = argv_finish(&flags, error));
}

static bool add_gpu(const struct host *host, struct devices *devices, const struct gpu *found,
                    size_t ordinal, struct error *error)
{
    char name[NAME_SIZE];
    text_format(name, sizeof name, "cuda:%zu", ordinal);
    if (!found->usable) {
        devices_note_absence(devices, name, &found->why_not);
        return true;
    }
    struct gpu *gpu = arena_array(&devices->arena, 1, sizeof *gpu, error);
    if (!gpu)
        return false;
    *gpu = *found;
    struct device *device = &devices->items[devices->count];
    *device = (struct device){.type = &cuda_device_type, .host = host, .details = gpu};
    text_copy(device->name, sizeof device->name, name);
    text_copy(device->model, sizeof device->model, gpu->model);
    text_format(device->identity, sizeof device->identity, "%s, %d SMs", gpu->model,
                gpu->limits.sms);
    device->driver = gpu->driver;
    device->target =
        (struct build_target){.compiler = &host->compiler,
                              .cuda_program = host->cuda_program,
                              .toolkit = &gpu->toolkit,
                              .compute_capability = gpu_compute_capability(&gpu->limits)};
    device->memory_bytes = gpu->memory_bytes;
    device->facts.of[FACT_CORES] = device->facts.of[FACT_SMS] = gpu->limits.sms;
    device->facts.of[FACT_L2_BYTES] = gpu->limits.l2_bytes;
    device->facts.of[FACT_SHARED_BYTES] = gpu->limits.block_shared_bytes;
    device->facts.of[FACT_COMPUTE_CAPABILITY] = gpu_compute_capability(&gpu->limits);
    if (!describe_worker(device, ordinal, devices, error) ||
        !describe_toolkit(device, gpu, &devices->arena, error))
        return false;
    devices->count++;
    return true;
}

static bool cuda_find(const struct host *host, struct devices *devices, struct error *error)
{
    struct gpu_inventory *gpu_inventory = allocated(calloc(1, sizeof *gpu_inventory), error);
    bool ok = gpu_inventory && run_probe(host, gpu_inventory, error);
    if (ok && gpu_inventory->count == 0) {
        *error = gpu_inventory->why_none;
        ok = false;
    }
    for (size_t i = 0; ok && i < gpu_inventory->count; i++)
        ok = add_gpu(host, devices, &gpu_inventory->gpus[i], i, error);
    free(gpu_inventory);
    return ok;
}

static bool cuda_support_unit(const struct device *device, struct unit *unit, struct error *error)
{
    *unit = (struct unit){.text = allocated(strdup(support_source), error)};
    return unit->text &&
           toolchain_set_command(&nvrtc_toolchain, (struct unit_source){.target = &device->target},
                                 unit, error);
}

static bool launch_fits(const struct gpu_limits *limits, const struct cubin_entry *entry,
                        const struct launch *launch, struct error *why)
{
    if (entry->shared_bytes > STATIC_SHARED_BYTES)
        return fail(why, ERROR_LIMIT, NULL,
                    "it has %" PRId64 " bytes of static shared memory, and the limit is %d: make "
                    "it extern, and give \"shared_bytes\"",
                    entry->shared_bytes, STATIC_SHARED_BYTES);
    if (!launch_is_within_limits(launch, gpu_compute_capability(limits),
                                 limits->block_shared_bytes - entry->shared_bytes, why))
        return false;
    int64_t threads = launch->block[0] * launch->block[1] * launch->block[2];
    return roundup(threads, WARP_THREADS) * roundup(entry->registers, REGISTER_STEP) <=
               limits->block_registers ||
           fail(why, ERROR_LIMIT, NULL,
                "%" PRId64 " threads with %" PRId64 " registers each need more than the %d of "
                "a block: use fewer threads, or __launch_bounds__",
                threads, entry->registers, limits->block_registers);
}

/* NVRTC does not suggest names, so this adds the nearest word that the source follows with "(". */
static void suggest_entry(const char *source, const char *entry, struct error *why)
{
    char name[NAME_SIZE], *words = strdup(source);
    struct spelling spelling = {.word = name};
    source_entry_name(entry, name);
    for (char *rest = words, *word; (word = strsep(&rest, "(")) && rest;) {
        char *start = word + strlen(word);
        while (start > word && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
            start--;
        spelling_offer(&spelling, start);
    }
    if (spelling.nearest && spelling.distance > 0 && spelling.distance <= strlen(name))
        text_append(why->message, sizeof why->message, ": did you mean %s?", spelling.nearest);
    else
        text_append(why->message, sizeof why->message,
                    ": an entry needs its namespace and its template arguments");
    free(words);
}

/* NVRTC enforces no limits, and a failed or very slow launch costs far more than this look at the
 * compiler's report. The main launch, whose resources go in the readings, is the one with the most
 * registers. */
static enum launch_check cuda_check_launches(const struct device *device,
                                             const struct candidate *candidate,
                                             const struct problem *problem, const char *module,
                                             struct launches *launches, struct readings *readings,
                                             struct error *why)
{
    const struct gpu *gpu = device->details;
    struct cubin_report report;
    if (candidate->kernel->launches.count == 0)
        return LAUNCH_OK;
    if (!cubin_report_read(&report, module, why) ||
        !candidate_launches(candidate, problem, &device->facts, launches, why))
        return LAUNCH_IMPOSSIBLE;
    int64_t most_registers = -1;
    for (size_t i = 0; i < launches->count; i++) {
        const struct launch *launch = &launches->items[i];
        const struct cubin_entry *entry = cubin_report_entry(&report, launch->entry, why);
        if (!entry) {
            suggest_entry(candidate->kernel->source, launch->entry, why);
            return LAUNCH_IMPOSSIBLE;
        }
        bool fits = launch_fits(&gpu->limits, entry, launch, why);
        bool is_too_slow = entry->spill_bytes > MAX_SPILL_BYTES;
        if (!fits || is_too_slow || entry->registers > most_registers) {
            most_registers = entry->registers;
            launches->main = i;
            readings_set(readings, READING_REGISTERS, (double)entry->registers);
            readings_set(readings, READING_SHARED_BYTES,
                         (double)entry->shared_bytes + (double)launch->shared_bytes);
            readings_set(readings, READING_SPILL_BYTES, (double)entry->spill_bytes);
        }
        if (!fits) {
            error_locate(why, "%s was not launched", launch->entry);
            return LAUNCH_IMPOSSIBLE;
        }
        if (is_too_slow) {
            error_set(why, ERROR_LIMIT, NULL,
                      "%s was not launched: each thread spills %" PRId64 " bytes of registers, and "
                      "over %d is too slow to be worth timing",
                      launch->entry, entry->spill_bytes, MAX_SPILL_BYTES);
            return LAUNCH_TOO_SLOW;
        }
    }
    return LAUNCH_OK;
}

const struct device_type cuda_device_type = {.kind = DEVICE_CUDA,
                                             .find = cuda_find,
                                             .support_unit = cuda_support_unit,
                                             .check_launches = cuda_check_launches};
