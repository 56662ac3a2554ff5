/* The toolchain of kernels that have launches: CUDA C++, which NVRTC compiles to a cubin in the
 * program hone-cuda. The text has no call, as the worker launches its entries itself. */
#include "tuner/toolchain/nvrtc.h"

#include "tuner/catalog/source.h"
#include "tuner/confine/flags.h"
#include "tuner/nvidia/cubin_report.h"
#include "tuner/nvidia/gpu_inventory.h"
#include "tuner/toolchain/glue.h"
#include "tuner/toolchain/module.h"

enum { FIRST_RELEASE_WITH_CACHE = 1209 };

_Static_assert((int)MAX_LAUNCHES <= (int)MAX_ENTRIES &&
                   ENTRY_SIZE <= sizeof(struct cubin_entry){0}.name,
               "a report must hold the entry of every launch");

static const char *const flag_patterns[] = {
    "--?(gpu-architecture|arch|std|maxrregcount|ftz|prec-sqrt|prec-div|fmad|use_fast_math|"
    "extra-device-vectorization|restrict|dopt|device-as-default-execution-space|default-device|"
    "device-int128|device-float128|generate-line-info|lineinfo|device-debug|G|disable-warnings|w|"
    "diag-(error|suppress|warn)|Ofast-compile|Ofc|builtin-[a-z-]+)" VALUE_PATTERN,
    "(-[DUI]|--(define-macro|undefine-macro|include-path)=)" OPERAND_PATTERN,
    PTXAS_PATTERN,
    NULL,
};

/* NVRTC has none of the C library's headers, which a source written for nvcc includes as a matter
 * of course. It has their functions built in, so only some types and constants need defining. */
static const struct stand_in {
    const char *names[2];
    const char *text;
} stand_ins[] = {
    {{"<stdio.h>", "<cstdio>"}, ""},
    {{"<stdlib.h>", "<cstdlib>"}, ""},
    {{"<stddef.h>", "<cstddef>"}, ""},
    {{"<string.h>", "<cstring>"}, ""},
    {{"<assert.h>", "<cassert>"}, ""},
    {{"<cuda_runtime.h>", "<cuda_runtime_api.h>"}, ""},
    {{"<cuda.h>", "<cudaTypedefs.h>"},
     "#ifndef HONE_TENSOR_MAP\n#define HONE_TENSOR_MAP\n"
     "typedef struct CUtensorMap_st { alignas(128) unsigned long opaque[16]; } CUtensorMap;\n"
     "#endif\n"},
    {{"<stdint.h>", "<cstdint>"},
     "typedef signed char int8_t; typedef short int16_t; typedef int int32_t;\n"
     "typedef long int64_t; typedef long intptr_t; typedef unsigned char uint8_t;\n"
     "typedef unsigned short uint16_t; typedef unsigned uint32_t;\n"
     "typedef unsigned long uint64_t; typedef unsigned long uintptr_t;\n"},
    {{"<math.h>", "<cmath>"},
     "#define INFINITY __uint_as_float(0x7f800000)\n#define NAN __uint_as_float(0x7fffffff)\n"
     "#define M_E 2.7182818284590452354\n#define M_PI 3.14159265358979323846\n"},
    {{"<float.h>", "<cfloat>"},
     "#define FLT_MAX 3.40282347e+38F\n#define FLT_MIN 1.17549435e-38F\n"
     "#define FLT_EPSILON 1.19209290e-07F\n#define DBL_MAX 1.7976931348623157e+308\n"
     "#define DBL_MIN 2.2250738585072014e-308\n#define DBL_EPSILON 2.2204460492503131e-16\n"},
    {{"<limits.h>", "<climits>"},
     "#define INT_MAX 0x7fffffff\n#define INT_MIN (-INT_MAX - 1)\n#define UINT_MAX 0xffffffff\n"},
};

/* Finds the stand-in for the header that a line includes, if there is one. */
static const struct stand_in *included_by(const char *line)
{
    const char *name = source_directive(line, "include");
    for (size_t i = 0; name && i < LENGTH(stand_ins); i++)
        if (flags_operand(name, stand_ins[i].names[0]) ||
            flags_operand(name, stand_ins[i].names[1]))
            return &stand_ins[i];
    return NULL;
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

/* Writes what stands in for the C library's headers that the source includes, and then the source
 * without those #include lines. Its lines keep their numbers. */
static void write_with_stand_ins(FILE *out, const char *source)
{
    /* libcu++ defines the sized integers too, and differently, so then it provides them. */
    bool has_libcudacxx = strstr(source, "<cuda/") || strstr(source, "<cooperative_groups") ||
                          strstr(source, "<cub/");
    for (const char *line = source; *line; line = next_line(line)) {
        const struct stand_in *header = included_by(line);
        if (header && has_libcudacxx && strcmp(header->names[0], "<stdint.h>") == 0)
            fputs("#include <cuda/std/cstdint>\n", out);
        else if (header)
            fputs(header->text, out);
    }
    for (const char *line = source; *line; line = next_line(line)) {
        const char *start = included_by(line) ? strchr(line, '>') + 1 : line;
        fwrite(start, 1, (size_t)(next_line(line) - start), out);
    }
}

/* T is not a macro here, as CUDA's headers have templates with a T of their own. */
void nvrtc_write_types(FILE *out, const struct problem *problem)
{
    fprintf(out, "%s%s", glue_uses_type(problem, TYPE_F16) ? "#include <cuda_fp16.h>\n" : "",
            glue_uses_type(problem, TYPE_BF16) ? "#include <cuda_bf16.h>\n" : "");
    fputs(glue_uses_type(problem, TYPE_FP8) ? "#include <cuda_fp8.h>\n" : "", out);
    if (glue_has_dtype(NULL, problem))
        fprintf(out, "typedef %s T;\n", toolchain_type_name(&nvrtc_toolchain, problem->dtype));
}

static void write_text(FILE *out, const struct candidate *candidate, const struct problem *problem)
{
    nvrtc_write_types(out, problem);
    if (candidate->kernel->launches.reads_knobs)
        fprintf(out, "__constant__ long " KNOBS_SYMBOL "[%d];\n", MAX_KNOBS);
    glue_define_macros(out, candidate, problem);
    write_with_stand_ins(out, candidate->kernel->source);
    glue_check_macros(out, candidate, problem, candidate->kernel->source);
}

static void write_signature_advice(FILE *out, const struct kernel *kernel)
{
    (void)kernel;
    fputs("change the entry's parameters, or the launch's \"args\". A template needs its arguments "
          "in the entry",
          out);
}

static void add_command(struct argv *argv, struct unit *unit, const struct unit_source *source)
{
    const struct build_target *target = source->target;
    const struct toolkit *toolkit = target->toolkit;
    const char *const *flags = source->flags;
#ifdef __SANITIZE_ADDRESS__
    unit->any_memory = true; /* hone-cuda has the sanitizer too, which reserves terabytes. */
#endif
    digest_add(&unit->key, REPORT_FORMAT);
    digest_add(&unit->key, toolkit->nvrtc_version);
    /* The line information is for compute-sanitizer, and does not change the code. */
    argv_add_all(argv, (const char *const[]){target->cuda_program, "compile", toolkit->nvrtc,
                                             "--ptxas-options=-v", "--generate-line-info", NULL});
    /* With its cache NVRTC starts the driver, and a hit has no report. */
    if (toolkit->nvrtc_release >= FIRST_RELEASE_WITH_CACHE)
        argv_add(argv, "--no-cache");
    /* NVRTC refuses an option that is given twice, and a kernel may need its own, as for sm_90a. */
    if (!flags_have(flags, "-std=") && !flags_have(flags, "--std="))
        argv_add(argv, "--std=c++17");
    if (!flags_have(flags, "-arch=") && !flags_have(flags, "--gpu-architecture="))
        argv_add(argv, "--gpu-architecture=sm_%d", target->compute_capability);
    for (size_t i = 0; i < toolkit->home_count; i++) {
        argv_add(argv, "--include-path=%s", toolkit->homes[i].headers);
        /* CUDA 13 keeps libcu++ and CUB here. */
        argv_add(argv, "--include-path=%s/cccl", toolkit->homes[i].headers);
    }
    argv_add_all(argv, flags);
    for (size_t i = 0; source->candidate && i < source->candidate->kernel->launches.count; i++)
        argv_add(argv, ENTRY_OPTION "%s", source->candidate->kernel->launches.items[i].entry);
}

static bool accepts(const struct kernel *kernel)
{
    return kernel->launches.count > 0;
}

static void version(const struct build_target *target, const struct kernel *kernel, char *text)
{
    (void)kernel;
    text_copy(text, VERSION_SIZE, target->toolkit->nvrtc_version);
}

const struct toolchain nvrtc_toolchain = {
    .accepts = accepts,
    .flag_patterns = flag_patterns,
    .flag_advice =
        "--gpu-architecture, --std, -D, -U, -I, --ptxas-options, and NVRTC's options for "
        "code generation and warnings",
    .type_names = CUDA_TYPE_NAMES,
    .write_types = nvrtc_write_types,
    .write_text = write_text,
    .write_signature_advice = write_signature_advice,
    .add_command = add_command,
    .version = version,
};
