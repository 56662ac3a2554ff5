/* hone-cuda: what honed needs of the driver and of NVRTC, in a process that may hang or crash.
 *
 *     hone-cuda probe                      writes a struct gpu_inventory to its channel
 *     hone-cuda compile NVRTC [OPTION]...  builds the unit in the current folder */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tuner/base/file.h"
#include "tuner/base/process.h"
#include "tuner/base/text.h"
#include "tuner/build/builder.h"
#include "tuner/cuda_tool/nvrtc.h"
#include "tuner/cuda_tool/toolkit.h"
#include "tuner/nvidia/cubin_report.h"
#include "tuner/nvidia/monitor.h"

enum { MAX_UNIT_BYTES = 16 << 20 };

static bool read_limits(const struct driver *driver, int device, struct gpu_limits *limits,
                        struct error *error)
{
    const struct {
        unsigned attribute;
        int *value;
    } wanted[] = {
        {DRIVER_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, &limits->block_registers},
        {DRIVER_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &limits->block_shared_bytes},
        {DRIVER_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &limits->sm_threads},
        {DRIVER_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &limits->sms},
        {DRIVER_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &limits->l2_bytes},
        {DRIVER_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &limits->major},
        {DRIVER_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &limits->minor},
    };
    for (size_t i = 0; i < LENGTH(wanted); i++)
        if (!driver_ok(driver,
                       driver->device_attribute(wanted[i].value, wanted[i].attribute, device),
                       "cannot read the GPU's limits", error))
            return false;
    return true;
}

static bool examine(const struct driver *driver, int ordinal, char *python_path, struct gpu *gpu,
                    struct error *error)
{
    static const char what[] = "cannot identify the GPU";
    int device = 0;
    unsigned char uuid[16];
    if (!driver_ok(driver, driver->device_get(&device, ordinal), what, error) ||
        !driver_ok(driver, driver->device_name(gpu->model, sizeof gpu->model - 1, device), what,
                   error) ||
        !driver_ok(driver, driver->device_uuid((struct CUuuid_st *)uuid, device), what, error) ||
        !driver_ok(driver, driver->device_memory(&gpu->memory_bytes, device), what, error) ||
        !read_limits(driver, device, &gpu->limits, error))
        return false;
    struct monitor monitor;
    monitor_open(&monitor, uuid);
    text_format(gpu->driver, sizeof gpu->driver, "CUDA %d.%d", driver->version / 1000,
                driver->version % 1000 / 10);
    text_copy(gpu->driver_path, sizeof gpu->driver_path, driver->path);
    monitor_describe(&monitor, gpu->driver, sizeof gpu->driver);
    return toolkit_find(&gpu->toolkit, driver->version, gpu_compute_capability(&gpu->limits),
                        python_path, error);
}

static void take_inventory(struct gpu_inventory *gpu_inventory)
{
    struct driver driver;
    char python_path[PYTHON_PATH_BYTES] = "";
    int count = 0;
    if (!driver_open(&driver, &gpu_inventory->why_none) ||
        !driver_ok(&driver, driver.device_count(&count), "cannot count the GPUs",
                   &gpu_inventory->why_none))
        return;
    error_set(&gpu_inventory->why_none, ERROR_UNAVAILABLE, NULL,
              "the NVIDIA driver finds no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES");
    for (int ordinal = 0; ordinal < count && ordinal < MAX_GPUS; ordinal++) {
        struct gpu *gpu = &gpu_inventory->gpus[gpu_inventory->count++];
        gpu->usable = examine(&driver, ordinal, python_path, gpu, &gpu->why_not);
    }
}

static bool probe(struct error *error)
{
    static struct gpu_inventory inventory; /* It is too large for the stack. */
    take_inventory(&inventory);
    return write(PROCESS_CHANNEL_FD, &inventory, sizeof inventory) == sizeof inventory ||
           fail_errno(error, "cannot answer honed");
}

static bool nvrtc_ok(const struct nvrtc *nvrtc, unsigned result, struct error *error)
{
    return result == 0 || fail(error, ERROR_SYSTEM, NULL, "%s", nvrtc->error_text(result));
}

/* The log or the cubin, followed by a NUL. The caller frees it. */
static char *fetch(const struct nvrtc *nvrtc, nvrtc_program program,
                   unsigned (*get_size)(nvrtc_program, size_t *),
                   unsigned (*get)(nvrtc_program, char *), size_t *size, struct error *error)
{
    char *bytes = nvrtc_ok(nvrtc, get_size(program, size), error)
                      ? allocated(calloc(*size + 1, 1), error)
                      : NULL;
    if (bytes && nvrtc_ok(nvrtc, get(program, bytes), error))
        return bytes;
    free(bytes);
    return NULL;
}

static bool write_module(const struct cubin_report *report, const char *cubin, size_t size,
                         struct error *error)
{
    if (size == 0)
        return fail(error, ERROR_INVALID, NULL,
                    "NVRTC made no cubin: an architecture in \"flags\" must begin with sm_");
    FILE *file = fopen(UNIT_OUTPUT, "wbe");
    bool written =
        file && fwrite(report, sizeof *report, 1, file) == 1 && fwrite(cubin, size, 1, file) == 1;
    return (file && fclose(file) == 0 && written) || fail_errno(error, "cannot write the cubin");
}

/* Of what NVRTC printed, the absolute paths are the headers that it read. */
static bool write_dependencies(char *printed, struct error *error)
{
    FILE *rule = fopen(UNIT_DEPENDENCIES, "we");
    for (const char *line; rule && (line = strsep(&printed, "\n"));) {
        line += strspn(line, " "); /* A header is indented as deeply as it is nested. */
        if (*line != '/') {
            if (*line && strncmp(line, "__nv_", strlen("__nv_")) != 0)
                fprintf(stderr, "%s\n", line);
            continue;
        }
        for (; *line; line++)
            fprintf(rule, "%s%c", *line == ' ' ? "\\" : *line == '$' ? "$" : "", *line);
        fputc('\n', rule);
    }
    return (rule && fclose(rule) == 0) || fail_errno(error, "cannot write the list of headers");
}

/* Compiles the source, with the entries that have no complaint yet. Returns the log, which the
 * caller frees, or NULL if NVRTC could not be run.
 *
 * NVRTC has no -MD. With -H its front end names each header that it reads, not in the log but on
 * the stream stderr. `options` has room for one more. */
static char *run_nvrtc(const struct nvrtc *nvrtc, nvrtc_program program,
                       const struct cubin_report *report, char **options, int count,
                       unsigned *result, struct error *error)
{
    for (size_t i = 0; i < report->count; i++)
        if (!*report->entries[i].complaint &&
            !nvrtc_ok(nvrtc, nvrtc->add_name(program, report->entries[i].name), error))
            return NULL;
    char *printed = NULL, *log = NULL;
    size_t size = 0;
    FILE *own = stderr, *capture = allocated(text_stream_open(&printed, &size), error);
    if (!capture)
        return NULL;
    options[count] = "-Xcudafe=-H";
    stderr = capture;
    *result = nvrtc->compile(program, count + 1, (const char *const *)options);
    stderr = own;
    text_stream_close(capture, &printed);
    if (allocated(printed, error) && write_dependencies(printed, error))
        log = fetch(nvrtc, program, nvrtc->log_size, nvrtc->log, &size, error);
    free(printed);
    return log;
}

/* A config may leave out, with #if, an entry that it never launches, so that must not fail its
 * build. NVRTC quotes the name under its error. Returns whether any entry got a complaint. */
static bool note_missing_entries(struct cubin_report *report, const char *log)
{
    bool found = false;
    for (struct cubin_entry *entry = report->entries; entry < report->entries + report->count;
         entry++) {
        char quote[sizeof entry->name + 64];
        text_format(quote, sizeof quote, "\n  #pragma nv_mangled_name %s\n", entry->name);
        const char *end = strstr(log, quote), *start = end;
        while (start && start > log && strncmp(start, "error: ", strlen("error: ")) != 0)
            start--;
        if (!end || start == end || *entry->complaint)
            continue;
        text_format(entry->complaint, sizeof entry->complaint, "%.*s", (int)(end - start), start);
        found = true;
    }
    return found;
}

static bool find_symbols(const struct nvrtc *nvrtc, nvrtc_program program,
                         struct cubin_report *report, struct error *error)
{
    for (struct cubin_entry *entry = report->entries; entry < report->entries + report->count;
         entry++) {
        const char *symbol = "";
        if (!*entry->complaint &&
            !nvrtc_ok(nvrtc, nvrtc->lowered_name(program, entry->name, &symbol), error))
            return false;
        if (!text_copy(entry->symbol, sizeof entry->symbol, symbol))
            return fail(error, ERROR_LIMIT, NULL, "the symbol of %s has over %zu characters",
                        entry->name, sizeof entry->symbol - 1);
    }
    return true;
}

/* Moves the entries from the options to the report, and returns the count of the options left. */
static int take_entries(struct cubin_report *report, char **options, int count)
{
    int kept = 0;
    for (int i = 0; i < count; i++) {
        if (strncmp(options[i], ENTRY_OPTION, strlen(ENTRY_OPTION)) != 0)
            options[kept++] = options[i];
        else if (report->count < MAX_ENTRIES)
            text_copy(report->entries[report->count++].name, sizeof report->entries->name,
                      options[i] + strlen(ENTRY_OPTION));
    }
    return kept;
}

static bool compile(const char *library, char **options, int count, struct error *error)
{
    static struct cubin_report report = {.format = REPORT_FORMAT};
    struct nvrtc nvrtc;
    nvrtc_program program = NULL;
    unsigned result = 0;
    size_t size = 0;
    char *source = file_read(UNIT_INPUT, MAX_UNIT_BYTES, NULL, error), *log = NULL, *cubin = NULL;
    bool ok = source && nvrtc_open(&nvrtc, library, error);
    count = take_entries(&report, options, count);
    while (ok && (!log || (result != 0 && note_missing_entries(&report, log)))) {
        free(log);
        log = NULL;
        if (program)
            nvrtc.destroy(&program);
        ok = nvrtc_ok(&nvrtc, nvrtc.create(&program, source, "unit.cu", 0, NULL, NULL), error) &&
             (log = run_nvrtc(&nvrtc, program, &report, options, count, &result, error));
    }
    if (ok)
        fputs(log, stderr);
    ok = ok && nvrtc_ok(&nvrtc, result, error) && find_symbols(&nvrtc, program, &report, error);
    if (ok)
        cubin_report_parse(&report, log);
    ok = ok && (cubin = fetch(&nvrtc, program, nvrtc.cubin_size, nvrtc.cubin, &size, error)) &&
         write_module(&report, cubin, size, error);
    if (program)
        nvrtc.destroy(&program);
    free(cubin);
    free(log);
    free(source);
    return ok;
}

int main(int argc, char **argv)
{
    struct error error;
    bool ok = false;
    if (argc == 2 && strcmp(argv[1], "probe") == 0)
        ok = probe(&error);
    else if (argc >= 3 && strcmp(argv[1], "compile") == 0)
        ok = compile(argv[2], argv + 3, argc - 3, &error);
    else
        error_set(&error, ERROR_INVALID, NULL,
                  "hone-cuda is started by honed, and is not for use on its own");
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    _exit(!ok); /* NVIDIA's libraries take a while to unload. */
}
