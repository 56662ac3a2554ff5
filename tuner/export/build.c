#include "tuner/export/build.h"

#include <stdlib.h>

#include "tuner/export/sections.h"

#define AVX2 "defined __AVX2__ && defined __FMA__ && defined __BMI2__ && defined __F16C__"
#define AVX512 "defined __AVX512VL__ && defined __AVX512BW__ && defined __AVX512DQ__"

/* These go from the least CPU upwards. */
static const struct cpu_family families[] = {
    {"x86-64", NULL},
    {"nehalem", "defined __SSE4_2__ && defined __POPCNT__"},
    {"sandybridge", "defined __AVX__"},
    {"haswell", AVX2},
    {"skylake-avx512", AVX512},
    {"cascadelake", AVX512 " && defined __AVX512VNNI__"},
    {"icelake-server", AVX512 " && defined __AVX512VBMI2__ && defined __GFNI__"},
    {"cooperlake", AVX512 " && defined __AVX512BF16__"},
    {"sapphirerapids", AVX512 " && defined __AVX512FP16__ && defined __AMX_TILE__"},
};

/* The limit on a compile is for one kernel, and a file may hold many. */
static const double parts_in_a_timeout = 4;

bool export_build_key(const struct bundle *bundle, const struct device *device, struct digest *key,
                      struct error *error)
{
    digest_add(key, device->host->compiler.target.hex);
    for (size_t i = 0; i < bundle->part_count; i++) {
        struct provenance provenance;
        if (!bundle_new_kernel(bundle, i))
            continue;
        if (!device_provenance(device, bundle->parts[i].candidate.kernel, &provenance, error))
            return false;
        digest_add(key, provenance.source);
        digest_add(key, provenance.libraries);
    }
    return true;
}

/* Compiles the unit's text with the bundle's command, to which `options` are added. With a `march`,
 * that takes the place of -march=native. The caller frees build->unit. */
static bool compile(const struct bundle *bundle, const struct device *device, const char *march,
                    const char *const *options, const struct deadline *deadline,
                    struct build *build, struct error *error)
{
    struct unit *unit = &build->unit;
    struct argv argv = {.arena = &unit->arena};
    argv_add(&argv, "%s", device->host->compiler.program);
    for (const char **word = bundle->words_before; *word; word++)
        if (march && strcmp(*word, "-march=native") == 0)
            argv_add(&argv, "-march=%s", march);
        else
            argv_add(&argv, "%s", *word);
    argv_add_all(&argv, options);
    argv_add_all(&argv,
                 (const char *const[]){"-o", UNIT_OUTPUT, "-xc", UNIT_INPUT, "-xnone", NULL});
    argv_add_all(&argv, bundle->words_after);
    struct builder builder = device->host->builder;
    builder.timeout_s *= 1 + (double)bundle->part_count / parts_in_a_timeout;
    return unit->text && export_build_key(bundle, device, &unit->key, error) &&
           unit_set_command(unit, &argv, error) &&
           builder_run(&builder, build, 1, deadline, error) &&
           (build->status != BUILD_CUT ||
            fail(error, ERROR_UNAVAILABLE, NULL, "honed is stopping: ask again later"));
}

bool export_build(const struct bundle *bundle, const char *text, const struct device *device,
                  const struct deadline *deadline, char *library, struct error *error)
{
    /* Without warnings, the start of the compiler's message is its first error. */
    static const char *const options[] = {"-w", NULL};
    struct build build = {.unit.text = allocated(strdup(text), error)};
    bool ok = compile(bundle, device, NULL, options, deadline, &build, error) &&
              (build.status == BUILD_DONE ||
               fail(error, ERROR_INVALID, "kernel",
                    "the exported file is not served, as it does not compile: %s", build.message));
    cache_path(device->host->builder.cache, &build.unit.key, library);
    unit_free(&build.unit);
    return ok;
}

bool export_find_least_cpus(struct bundle *bundle, const struct device *device,
                            const struct deadline *deadline, struct error *error)
{
    static const char *const options[] = {"-Werror=implicit-function-declaration", "-c", NULL};
    for (size_t i = 0; i < bundle->part_count; i++) {
        struct part *part = &bundle->parts[i];
        bool is_known = !part->candidate.kernel || !part->traits.names_instructions;
        for (size_t j = 0; !is_known && j < LENGTH(families); j++) {
            struct build build = {.unit.text = bundle_part_alone(bundle, i, error)};
            bool ok = compile(bundle, device, families[j].name, options, deadline, &build, error);
            unit_free(&build.unit);
            if (!ok)
                return false;
            is_known = build.status == BUILD_DONE;
            part->least_cpu = is_known && families[j].condition ? &families[j] : NULL;
        }
    }
    return true;
}
