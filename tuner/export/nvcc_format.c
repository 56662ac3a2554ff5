/* The format of a CUDA source whose entry is a host function: the winner's macros, the source as it
 * is, and the two functions that any exported CUDA file has. */
#include "tuner/catalog/source.h"
#include "tuner/confine/flags.h"
#include "tuner/export/sections.h"
#include "tuner/toolchain/glue.h"
#include "tuner/toolchain/nvcc.h"

static void add_command(struct argv *before, struct argv *after, struct bundle *bundle)
{
    argv_add_all(before,
                 (const char *const[]){"-shared", "-Xcompiler=-fPIC,-fvisibility=hidden", NULL});
    nvcc_add_defaults(before, bundle->parts->flags,
                      (int)bundle->request->facts.of[FACT_COMPUTE_CAPABILITY]);
    /* Macros stay in the command, as headers that nvcc includes by itself must see NDEBUG too. */
    for (const char **flag = bundle->parts->flags; *flag; flag++)
        if (flags_operand(*flag, "-D"))
            argv_add(after, "%s", *flag);
    cuda_add_kernel_flags(after, bundle);
}

/* The function gets its symbol through asm, as the source may have a function of the same name. */
static void write_function(FILE *out, const struct bundle *bundle)
{
    fputs("\n" CUDA_EXPORTED "cudaError_t hone0_function(", out);
    write_parameters(out, bundle);
    fprintf(out, ", void *, cudaStream_t) __asm__(\"%s\");\ncudaError_t hone0_function(",
            bundle->request->symbol);
    write_parameters(out, bundle);
    fputs(", void *hone0_work, cudaStream_t hone0_stream)\n{\n", out);
    write_dims(out, bundle);
    fputs("    long hone0_bytes;\n    if (!hone0_choose(hone0_dim, &hone0_bytes))\n"
          "        return cudaErrorInvalidValue;\n    hone0_refused = false;\n"
          "    cudaError_t hone0_code = hone0_entry(",
          out);
    write_arguments(out, bundle);
    fputs(", hone0_work, hone0_stream);\n"
          "    return hone0_refused && !hone0_code ? cudaErrorNotSupported : hone0_code;\n}\n",
          out);
}

static void write_whole(FILE *out, const struct bundle *bundle)
{
    const struct part *part = bundle->parts;
    const struct kernel *kernel = part->candidate.kernel;
    const char *symbol = bundle->request->symbol;
    if (nvcc_uses_cutlass(kernel))
        fputs("/* Add -I and the folder of CUTLASS's headers to that command. */\n", out);
    nvcc_write_headers(out, kernel, &part->problem);
    fputs("static thread_local bool hone0_refused;\n"
          "#define hone_refuse(...) ((void)snprintf(nullptr, 0, __VA_ARGS__), (void)(hone0_refused "
          "= true))\n",
          out);
    glue_write_constants(out, &part->candidate, &part->problem);
    if (source_mentions(kernel->source, symbol) && strstr(kernel->source, "extern \"C\""))
        fprintf(out, "#define %1$s hone0_own_%1$s\n", symbol);
    fprintf(out, "%s\n", kernel->source);
    nvcc_write_adapter(out, kernel, &part->problem);
    for (size_t i = 0; i < kernel->knob_count; i++)
        if (kernel->knobs[i].has_macro)
            fprintf(out, "#undef %s\n", kernel->knobs[i].macro);
    write_chooser(out, bundle);
    cuda_write_work_bytes(out, bundle);
    write_function(out, bundle);
}

const struct export_format nvcc_format = {
    .toolchain = &nvcc_toolchain,
    .device = DEVICE_CUDA,
    .compiler = "nvcc",
    .extension = "cu",
    .add_command = add_command,
    .write_whole = write_whole,
};
