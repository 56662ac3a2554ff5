/* The toolchain of CUDA sources whose entry is a host function, which puts its work on a stream.
 * nvcc builds them into a shared object, which the worker calls as it does a C source's. */
#include "tuner/toolchain/nvcc.h"

#include "tuner/catalog/source.h"
#include "tuner/confine/flags.h"
#include "tuner/nvidia/gpu_inventory.h"
#include "tuner/toolchain/cc.h"
#include "tuner/toolchain/glue.h"
#include "tuner/toolchain/module.h"
#include "tuner/toolchain/nvrtc.h"

/* nvcc hands its operands to a shell, and cuts them at commas, so they are held to plain words. */
#define PLAIN_PATTERN "[A-Za-z0-9_./][A-Za-z0-9_+./=:-]*"

static const char *const flag_patterns[] = {
    "-O[0-3]|-w|-G|--?(use_fast_math|extra-device-vectorization|restrict|generate-line-info|"
    "lineinfo|expt-relaxed-constexpr|(expt-)?extended-lambda|disable-warnings)",
    "--?(gpu-architecture|arch|std|maxrregcount|ftz|prec-sqrt|prec-div|fmad|diag-suppress)"
    "=" PLAIN_PATTERN,
    "-(D|U|I|L|isystem)" PLAIN_PATTERN "|-l" LIBRARY_PATTERN "|-Wl,-rpath[,=]" PLAIN_PATTERN,
    PTXAS_PATTERN,
    NULL,
};

/* With -arch=sm_90a nvcc would also compile for plain sm_90, which has no wgmma. */
void nvcc_add_flag(struct argv *argv, const char *flag)
{
    const char *target = flags_operand(flag, "-arch=sm_");
    target = target ? target : flags_operand(flag, "--gpu-architecture=sm_");
    if (target && target[strspn(target, "0123456789")])
        argv_add(argv, "-gencode=arch=compute_%s,code=sm_%s", target, target);
    else if (flags_operand(flag, "-Wl,"))
        argv_add(argv, "-Xlinker=%s", flags_operand(flag, "-Wl,"));
    else if (flags_operand(flag, "-isystem"))
        argv_add(argv, "-isystem=%s", flags_operand(flag, "-isystem"));
    else
        argv_add(argv, "%s", flag);
}

void nvcc_add_defaults(struct argv *argv, const char *const *flags, int compute_capability)
{
    if (!flags_have(flags, "-O"))
        argv_add(argv, "-O3");
    if (!flags_have(flags, "-std=") && !flags_have(flags, "--std="))
        argv_add(argv, "-std=c++17");
    if (!flags_have(flags, "-arch=") && !flags_have(flags, "--gpu-architecture="))
        argv_add(argv, "-arch=sm_%d", compute_capability);
}

bool nvcc_uses_cutlass(const struct kernel *kernel)
{
    static const char *const folders[] = {"<cutlass/", "\"cutlass/", "<cute/", "\"cute/"};
    for (size_t i = 0; i < LENGTH(folders); i++)
        if (strstr(kernel->source, folders[i]))
            return true;
    return false;
}

/* Returns what follows the blanks and comments at the start of the text. */
static const char *skip_comments(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n");
        const char *end = flags_operand(at, "/*") ? strstr(at + 2, "*/") : NULL;
        if (!end && !flags_operand(at, "//"))
            return at;
        at = end ? end + 2 : strchrnul(at, '\n');
    }
}

/* NVIDIA's template libraries use names such as BLOCK_THREADS and N, which a knob's macro would
 * replace. So those that the source begins with are included before the macros. The search stops at
 * the first line that could change what they mean. */
void nvcc_write_headers(FILE *out, const struct kernel *kernel, const struct problem *problem)
{
    static const char *const libraries[] = {
        "cub/", "thrust/", "cuda/", "cutlass/", "cute/", "cooperative_groups", "mma.h"};
    fputs("#include <exception>\n#include <stdio.h>\n", out);
    for (const char *line = kernel->source; *(line = skip_comments(line));
         line = strchrnul(line, '\n')) {
        const char *name = source_directive(line, "include");
        if (!name && !source_directive(line, "line"))
            break;
        for (size_t i = 0; name && *name && i < LENGTH(libraries); i++)
            if (flags_operand(name + 1, libraries[i]))
                fprintf(out, "#include %.*s\n", (int)strcspn(name + 1, ">\"\n") + 2, name);
    }
    nvrtc_write_types(out, problem);
}

/* A comma after a call that returns a cudaError_t finds the operator here. After any other call it
 * is the language's own, which gives the value on its right. */
void nvcc_write_adapter(FILE *out, const struct kernel *kernel, const struct problem *problem)
{
    const struct op *op = kernel->op;
    fputs("struct hone0_status { cudaError_t hone0_code; };\n"
          "inline hone0_status operator,(cudaError_t hone0_code, hone0_status) { return "
          "{hone0_code}; }\n"
          "static cudaError_t hone0_entry(",
          out);
    for (size_t i = 0; i < op->arg_count; i++)
        fprintf(out, "%s%s %shone_%zu, ", op->args[i].role == ROLE_IN ? "const " : "",
                toolchain_type_name(&nvcc_toolchain, op->args[i].types[problem->dtype]),
                op->args[i].role == ROLE_SCALAR ? "" : "*", i);
    fprintf(out,
            "void *hone_work, cudaStream_t hone_stream)\n{\n    hone0_status hone0_given = (%s(",
            kernel->entry);
    for (size_t i = 0; i < op->arg_count; i++)
        fprintf(out, "hone_%zu, ", i);
    fprintf(out,
            "%shone_stream), hone0_status{cudaSuccess});\n"
            "    cudaError_t hone0_last = cudaGetLastError();\n"
            "    return hone0_given.hone0_code ? hone0_given.hone0_code : hone0_last;\n}\n",
            kernel_takes_work(kernel) ? "hone_work, " : "");
}

/* An exception, such as Thrust's when it cannot wait during a capture, is a refusal too. */
static void write_text(FILE *out, const struct candidate *candidate, const struct problem *problem)
{
    const struct kernel *kernel = candidate->kernel;
    nvcc_write_headers(out, kernel, problem);
    fprintf(out,
            "static long hone_knobs[%d];\n"
            "static char *hone_refusal;\n"
            "#define hone_refuse(...) ((void)snprintf(hone_refusal, %d, __VA_ARGS__))\n",
            MAX_KNOBS, REFUSAL_BYTES);
    glue_define_macros(out, candidate, problem);
    fputs(kernel->source, out);
    glue_check_macros(out, candidate, problem, kernel->source);
    fputs("#line 1 \"" CALL_FILE "\"\n", out);
    nvcc_write_adapter(out, kernel, problem);
    fprintf(out,
            "static void hone_configure(const long *hone_from)\n{\n"
            "    __builtin_memcpy(hone_knobs, hone_from, sizeof hone_knobs);\n}\n"
            "static void hone_call(void **hone_values, void *hone_work)\ntry {\n"
            "    hone_refusal = (char *)hone_values[%d];\n    cudaGetLastError();\n"
            "    cudaError_t hone_code = hone0_entry(",
            MAX_ARGS + HOST_VALUE_REFUSAL);
    for (size_t i = 0; i < kernel->op->arg_count; i++)
        fprintf(out, "*(%s %s*)hone_values[%zu], ",
                toolchain_type_name(&nvcc_toolchain, kernel->op->args[i].types[problem->dtype]),
                kernel->op->args[i].role == ROLE_SCALAR ? "" : "*", i);
    fprintf(out,
            "hone_work, (cudaStream_t)hone_values[%d]);\n    if (hone_code && !*hone_refusal)\n"
            "        hone_refuse(\"%%s (CUDA error %%d)\", cudaGetErrorString(hone_code), "
            "(int)hone_code);\n"
            "} catch (const std::exception &hone_thrown) {\n"
            "    hone_refuse(\"it threw: %%s\", hone_thrown.what());\n}\n"
            "struct hone_module { void (*hone_first)(const long *), (*hone_second)(void **, void "
            "*); };\n"
            "extern \"C\" " EXPORTED "hone_module " KERNEL_MODULE_SYMBOL
            " = {hone_configure, hone_call};\n",
            MAX_ARGS + HOST_VALUE_STREAM);
}

static void write_signature_advice(FILE *out, const struct kernel *kernel)
{
    const char *last =
        kernel_takes_work(kernel) ? ", void *work, cudaStream_t stream" : ", cudaStream_t stream";
    fprintf(out,
            "define the host function %s. For a __global__ function, say how it is launched, with "
            "a grid and a block",
            op_signature(kernel->op, kernel->entry, last).text);
}

static void version(const struct build_target *target, const struct kernel *kernel, char *text)
{
    const struct toolkit *toolkit = target->toolkit;
    bool has_cutlass = nvcc_uses_cutlass(kernel) && *toolkit->cutlass;
    text_format(text, VERSION_SIZE, "nvcc %s; %s%s%s", toolkit->nvcc_version,
                target->compiler->version, has_cutlass ? "; CUTLASS " : "",
                has_cutlass ? toolkit->cutlass_version : "");
}

/* All modules share one copy of CUDA's runtime, and none is unloaded, as that keeps their kernels'
 * addresses. pip's wheels have the runtime only under its numbered name. */
static void add_command(struct argv *argv, struct unit *unit, const struct unit_source *source)
{
    const struct build_target *target = source->target;
    const struct toolkit *toolkit = target->toolkit;
    const struct kernel *kernel = source->candidate->kernel;
    char versions[VERSION_SIZE];
    version(target, kernel, versions);
    digest_add(&unit->key, versions);
    unit->is_large = true;
    argv_add_all(argv, (const char *const[]){toolkit->nvcc, "-ccbin", target->compiler->program,
                                             "-shared", "-Xcompiler=-fPIC,-fvisibility=hidden",
                                             "-Xlinker=-z,defs,-z,nodelete", "-cudart=none", "-MD",
                                             "-MF", UNIT_DEPENDENCIES, "-o", UNIT_OUTPUT, "-x",
                                             "cu", UNIT_INPUT, NULL});
    nvcc_add_defaults(argv, source->flags, target->compute_capability);
    for (const char *const *flag = source->flags; *flag; flag++)
        nvcc_add_flag(argv, *flag);
    if (nvcc_uses_cutlass(kernel) && *toolkit->cutlass &&
        strcmp(toolkit->cutlass, "/usr/include") != 0)
        argv_add(argv, "-isystem=%s", toolkit->cutlass);
    for (const char *const *flag = target->host_flags; *flag; flag++)
        if (flags_is_for_linker(*flag))
            nvcc_add_flag(argv, *flag);
    for (const char **name = kernel->link; *name; name++) {
        char paths[LIBRARY_FORMS][PATH_MAX];
        if (compiler_find_library(target->compiler, kernel, target->host_flags, *name, paths) &&
            strstr(basename(paths[0]), ".so."))
            argv_add(argv, "-l:%s", basename(paths[0]));
        else
            argv_add(argv, "-l%s", *name);
    }
    argv_add(argv, "-l:libcudart.so.%.*s", (int)strcspn(toolkit->nvcc_version, "."),
             toolkit->nvcc_version);
    argv_add_all(argv, (const char *const[]){"-lstdc++", "-lm", "-ldl", NULL});
}

static bool accepts(const struct kernel *kernel)
{
    return kernel->language == LANGUAGE_CUDA;
}

/* A kernel with folders of its own may have CUTLASS among them. */
static bool is_installed(const struct build_target *target, const struct kernel *kernel,
                         struct error *error)
{
    const struct toolkit *toolkit = target->toolkit;
    if (!*toolkit->nvcc)
        return fail(
            error, ERROR_INVALID, "source",
            "it needs nvcc, of a release that the driver can run: install the CUDA toolkit, "
            "set CUDA_HOME, and start honed again");
    if (nvcc_uses_cutlass(kernel) && !*toolkit->cutlass && !flags_have(kernel->flags, "-I") &&
        !flags_have(kernel->flags, "-isystem"))
        return fail(error, ERROR_INVALID, "source",
                    "it needs CUTLASS's headers: set CUTLASS_PATH to the folder that has "
                    "include/cutlass, and start honed again");
    return target->compiler->has_cxx ||
           fail(error, ERROR_INVALID, "source",
                "it needs g++, which is not installed: install it, and start honed again");
}

const struct toolchain nvcc_toolchain = {
    .accepts = accepts,
    .is_installed = is_installed,
    .flag_patterns = flag_patterns,
    .flag_advice =
        "-O, -arch, -std, -D, -U, -I, -isystem, -L, -l, -Wl,-rpath, --ptxas-options, "
        "--expt-relaxed-constexpr, --extended-lambda, and nvcc's options for arithmetic, "
        "each with no space, comma or quote in its operand",
    .type_names = CUDA_TYPE_NAMES,
    .write_types = nvrtc_write_types,
    .write_text = write_text,
    .write_signature_advice = write_signature_advice,
    .add_command = add_command,
    .version = version,
};
