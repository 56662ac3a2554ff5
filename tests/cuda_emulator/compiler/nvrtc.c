/* Stands in for libnvrtc. It is built once for each NVRTC_VERSION, which is 12040 for 12.4. */
#include <nvrtc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cuda_emulator/compiler/compile.h"
#include "tests/cuda_emulator/image.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

struct _nvrtcProgram {
    char *source, *log;
    size_t log_length;
    void *image;
    char *names[MAX_ENTRIES];
    size_t name_count;
    struct rewritten kernels;
};

#if NVRTC_VERSION >= 13000
static const int architectures[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
#else
static const int architectures[] = {50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90};
#endif

/* The beginnings of the options that change nothing here. */
static const char *const idle_options[] = {
    "--std=",          "-std=",           "--include-path=", "-Xcudafe=-H",
    "--use_fast_math", "-use_fast_math",  "--maxrregcount=", "-maxrregcount=",
    "--fmad=",         "-default-device", "-lineinfo",       "--generate-line-info",
    "--restrict",      "--ptxas-options="};

nvrtcResult nvrtcVersion(int *major, int *minor)
{
    *major = NVRTC_VERSION / 1000;
    *minor = NVRTC_VERSION % 1000 / 10;
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result)
{
    static const char *const names[] = {[NVRTC_SUCCESS] = "NVRTC_SUCCESS",
                                        [NVRTC_ERROR_INVALID_INPUT] = "NVRTC_ERROR_INVALID_INPUT",
                                        [NVRTC_ERROR_INVALID_OPTION] = "NVRTC_ERROR_INVALID_OPTION",
                                        [NVRTC_ERROR_COMPILATION] = "NVRTC_ERROR_COMPILATION"};
    return result < LENGTH(names) && names[result] ? names[result] : "NVRTC_ERROR unknown";
}

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs)
{
    *numArchs = (int)LENGTH(architectures);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs)
{
    memcpy(supportedArchs, architectures, sizeof architectures);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name,
                               int numHeaders, const char *const *headers,
                               const char *const *includeNames)
{
    if (!src || numHeaders != 0 || headers || includeNames)
        return NVRTC_ERROR_INVALID_INPUT;
    if (!(*prog = calloc(1, sizeof **prog)) ||
        asprintf(&(*prog)->source, "#line 1 \"%s\"\n%s", name ? name : "default_program", src) < 0)
        abort();
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog)
{
    for (size_t i = 0; i < (*prog)->name_count; i++)
        free((*prog)->names[i]);
    free((*prog)->source);
    free((*prog)->log);
    free((*prog)->image);
    free(*prog);
    *prog = NULL;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram prog, const char *const name_expression)
{
    char *source = NULL;
    if (prog->name_count == MAX_ENTRIES)
        return NVRTC_ERROR_INVALID_INPUT;
    if (!(prog->names[prog->name_count++] = strdup(name_expression)) ||
        asprintf(&source, "%s\n" NAME_MARK "(%s)\n", prog->source, name_expression) < 0)
        abort();
    free(prog->source);
    prog->source = source;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram prog, const char *const name_expression,
                                const char **lowered_name)
{
    for (size_t i = 0; prog->image && i < prog->name_count; i++) {
        if (strcmp(prog->names[i], name_expression) == 0) {
            *lowered_name = prog->kernels.entries[prog->kernels.named[i]];
            return NVRTC_SUCCESS;
        }
    }
    return NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
}

/* Repeats g++'s first error about each name in the form that NVRTC gives it. */
static void report_names(nvrtcProgram prog, FILE *log)
{
    for (size_t i = 0; i < prog->name_count; i++) {
        char place[64], error[256] = "";
        fflush(log);
        snprintf(place, sizeof place, NAME_MARK ":%zu:", i + 1);
        for (const char *at = prog->log; !*error && (at = strstr(at, place)); at++)
            sscanf(at + strlen(place), "%*[0-9]: error: %255[^\n]", error);
        if (*error)
            fprintf(log, "__nv_name_map(%zu): error: %s\n  #pragma nv_mangled_name %s\n", i + 1,
                    error, prog->names[i]);
    }
}

static bool begins(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool take_option(struct compilation *compilation, size_t *passed, const char *option)
{
    if (begins(option, "--gpu-architecture=sm_") || begins(option, "-arch=sm_")) {
        compilation->capability = (int)strtol(strchr(option, '_') + 1, NULL, 10);
        for (size_t i = 0; i < LENGTH(architectures); i++)
            if (architectures[i] == compilation->capability)
                return true;
        return false;
    }
    if ((begins(option, "-D") || begins(option, "-U") || begins(option, "-I")) &&
        *passed + 1 < MAX_PASSED_OPTIONS) {
        compilation->passed_options[(*passed)++] = option;
        return true;
    }
    compilation->reports |= strcmp(option, "--ptxas-options=-v") == 0;
    for (size_t i = 0; i < LENGTH(idle_options); i++)
        if (begins(option, idle_options[i]))
            return true;
    return NVRTC_VERSION >= 12090 && strcmp(option, "--no-cache") == 0;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options)
{
    FILE *log = open_memstream(&prog->log, &prog->log_length);
    if (!log)
        abort();
    struct compilation compilation = {.source = prog->source, .capability = architectures[0]};
    size_t passed = 0;
    int taken = 0;
    while (taken < numOptions && take_option(&compilation, &passed, options[taken]))
        taken++;
    if (taken < numOptions)
        fprintf(log, "nvrtc: error: unrecognized option %s found\n", options[taken]);
    else
        prog->image = compile(&compilation, &prog->kernels, log);
    report_names(prog, log);
    fclose(log);
    if (taken < numOptions)
        return NVRTC_ERROR_INVALID_OPTION;
    return prog->image ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet)
{
    *logSizeRet = prog->log_length + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log)
{
    memcpy(log, prog->log ? prog->log : "", prog->log_length + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet)
{
    *cubinSizeRet = prog->image ? image_bytes(prog->image) : 0;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin)
{
    if (prog->image)
        memcpy(cubin, prog->image, image_bytes(prog->image));
    return NVRTC_SUCCESS;
}
