#include "tuner/device/cuda_units.h"

#include "tuner/nvidia/cubin_report.h"
#include "tuner/toolchain/glue.h"

enum { MAX_OWN_WORDS = 12 + MAX_TOOLKIT_HOMES, FLAGS_FOR_A_HOME = 4, NO_CACHE_FROM = 1209 };

#define SUPPORT(...) #__VA_ARGS__ "\n"
static const char support_source[] =
#include "tuner/worker/cuda/support.inc"
    ;

static size_t count_of(const char *const *texts)
{
    size_t count = 0;
    while (texts[count])
        count++;
    return count;
}

/* NVRTC refuses an option that is given twice, and a kernel may need its own, such as sm_90a. */
static bool has_option(const char *const *flags, const char *brief, const char *in_full)
{
    for (const char *const *flag = flags; *flag; flag++)
        if (strstr(*flag, brief) == *flag || strstr(*flag, in_full) == *flag)
            return true;
    return false;
}

static const char *joined(struct arena *arena, const char *first, const char *second,
                          const char *third, struct error *error)
{
    char word[TOOLKIT_PATH_SIZE + 64];
    text_format(word, sizeof word, "%s%s%s", first, second, third);
    return arena_text(arena, word, error);
}

/* Gives a unit that has its text the command that builds it with NVRTC. */
static bool set_nvrtc_command(const struct device *device, const char *const *flags,
                              struct unit *unit, struct error *error)
{
    const struct gpu *gpu = device->details;
    const struct toolkit *toolkit = &gpu->toolkit;
    char target[16];
    text_format(target, sizeof target, "%d", gpu_compute_capability(&gpu->limits));
    const char **word = unit->argv =
        arena_array(&unit->arena, MAX_OWN_WORDS + count_of(flags), sizeof *word, error);
    if (!word)
        return false;
#ifdef __SANITIZE_ADDRESS__
    unit->any_memory = true; /* hone-cuda is built as we are, and so reserves terabytes */
#endif
    *word++ = device->host->cuda_program;
    *word++ = "compile";
    *word++ = toolkit->nvrtc;
    *word++ = "--ptxas-options=-v";
    *word++ = "--generate-line-info"; /* for compute-sanitizer; it does not change the code */
    /* With its cache NVRTC starts the driver, and a hit has no report. */
    if (toolkit->nvrtc_release >= NO_CACHE_FROM)
        *word++ = "--no-cache";
    if (!has_option(flags, "-std=", "--std="))
        *word++ = "--std=c++17";
    if (!has_option(flags, "-arch=", "--gpu-architecture=") &&
        !(*word++ = joined(&unit->arena, "--gpu-architecture=sm_", target, "", error)))
        return false;
    for (size_t i = 0; i < toolkit->home_count; i++)
        if (!(*word++ =
                  joined(&unit->arena, "--include-path=", toolkit->homes[i].headers, "", error)))
            return false;
    memcpy(word, flags, count_of(flags) * sizeof *word);
    digest_add(&unit->key, REPORT_FORMAT);
    digest_add(&unit->key, toolkit->nvrtc_version);
    digest_add_all(&unit->key, unit->argv + 1);
    digest_add(&unit->key, unit->text);
    return true;
}

/* The stubs are there to link against the driver. A RUNPATH, unlike an RPATH, gives way to
 * LD_LIBRARY_PATH. */
bool cuda_set_flags(struct device *device, const char *spare_headers, struct arena *arena,
                    struct error *error)
{
    const struct toolkit *toolkit = &((const struct gpu *)device->details)->toolkit;
    const char **flag =
        arena_array(arena, FLAGS_FOR_A_HOME * toolkit->home_count + 2, sizeof *flag, error);
    if (!(device->flags = flag))
        return false;
    for (const struct toolkit_home *home = toolkit->homes;
         home < toolkit->homes + toolkit->home_count; home++) {
        const char *const parts[FLAGS_FOR_A_HOME][3] = {
            {"-I", home->headers, ""},
            {"-L", home->libraries, ""},
            {"-L", home->libraries, "/stubs"},
            {"-Wl,--enable-new-dtags,-rpath,", home->libraries, ""},
        };
        for (size_t i = 0; i < LENGTH(parts); i++)
            if (!(*flag++ = joined(arena, parts[i][0], parts[i][1], parts[i][2], error)))
                return false;
    }
    return (*flag = joined(arena, "-idirafter", spare_headers, "", error)) != NULL;
}

bool cuda_unit(const struct device *device, const struct candidate *candidate,
               const struct problem *problem, struct unit *unit, struct error *error)
{
    if (candidate->kernel->launches.count > 0) {
        *unit = (struct unit){.text = glue_cubin(candidate, problem, error)};
        return unit->text && set_nvrtc_command(device, candidate->kernel->flags, unit, error);
    }
    return compiler_kernel_unit(&device->host->compiler, candidate, problem, device->flags, unit,
                                error);
}

bool cuda_support_unit(const struct device *device, struct unit *unit, struct error *error)
{
    *unit = (struct unit){.text = allocated(strdup(support_source), error)};
    return unit->text && set_nvrtc_command(device, (const char *[]){NULL}, unit, error);
}

void cuda_provenance(const struct device *device, const struct kernel *kernel,
                     struct provenance *provenance)
{
    const struct gpu *gpu = device->details;
    const struct compiler *compiler = &device->host->compiler;
    bool is_cubin = kernel->launches.count > 0;
    text_copy(provenance->driver, sizeof provenance->driver, gpu->driver);
    text_copy(provenance->compiler, sizeof provenance->compiler,
              is_cubin ? gpu->toolkit.nvrtc_version : compiler->version);
}
