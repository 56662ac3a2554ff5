#include "tests/cuda_emulator/compiler/compile.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cuda_emulator/image.h"

/* The rest of the emulator is found from this library, so the folder can be moved. */
static const char *beside_library(char path[PATH_MAX], const char *name)
{
    static const char anchor = 0;
    char own[PATH_MAX] = ".";
    Dl_info place;
    if (!dladdr(&anchor, &place) || !realpath(place.dli_fname, own))
        abort();
    snprintf(path, PATH_MAX, "%s/%s", dirname(own), name);
    return path;
}

/* The whole file, followed by a NUL. It closes the file. */
static char *take_contents(int file)
{
    off_t bytes = lseek(file, 0, SEEK_END);
    char *contents = bytes < 0 ? NULL : calloc((size_t)bytes + 1, 1);
    if (!contents || pread(file, contents, (size_t)bytes, 0) != bytes)
        abort();
    close(file);
    return contents;
}

/* What the command prints, or NULL if it fails. */
static char *run(const char *const *command, const char *input, FILE *log)
{
    int files[3], status = -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++) {
        files[i] = memfd_create("g++", MFD_CLOEXEC);
        posix_spawn_file_actions_adddup2(&actions, files[i], i);
    }
    pid_t child = 0;
    if (pwrite(files[0], input, strlen(input), 0) < 0 ||
        posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, environ) != 0)
        fprintf(log, "the emulator cannot run %s\n", command[0]);
    else
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    posix_spawn_file_actions_destroy(&actions);
    close(files[0]);
    char *output = take_contents(files[1]), *messages = take_contents(files[2]);
    fputs(messages, log);
    free(messages);
    if (status == 0)
        return output;
    free(output);
    return NULL;
}

/* As with NVRTC, there are no system headers. */
static char *preprocess(const struct compilation *compilation, FILE *log)
{
    char include[PATH_MAX], architecture[32];
    snprintf(architecture, sizeof architecture, "-D__CUDA_ARCH__=%d0", compilation->capability);
    const char *command[MAX_PASSED_OPTIONS + 16] = {"g++",
                                                    "-E",
                                                    "-std=c++17",
                                                    "-nostdinc",
                                                    "-I",
                                                    beside_library(include, "include"),
                                                    "-include",
                                                    "emulator_device.hpp",
                                                    "-D__CUDACC__",
                                                    "-D__CUDACC_RTC__",
                                                    architecture,
                                                    "-xc++",
                                                    "-"};
    size_t count = 0;
    while (command[count])
        count++;
    memcpy(&command[count], compilation->passed_options, sizeof compilation->passed_options);
    return run(command, compilation->source, log);
}

/* With -nostdlib the sanitizers' own libraries are left out, and hooks.c takes their calls. */
static void *build(const char *source, FILE *log)
{
    char hooks[PATH_MAX], driver[PATH_MAX], output[PATH_MAX];
    const char *folder = getenv("TMPDIR");
    snprintf(output, sizeof output, "%s/emulated-XXXXXX", folder ? folder : "/tmp");
    close(mkstemp(output));
    const char *command[] = {"g++",
                             "-std=c++17",
                             "-O1",
                             "-finline-small-functions",
                             "-w",
                             "-fmax-errors=5",
                             "-pipe",
                             "-shared",
                             "-fPIC",
                             "-nostdinc",
                             "-nostdlib",
                             "-fno-exceptions",
                             "-fno-threadsafe-statics",
                             "-fno-gnu-unique",
                             "-fno-semantic-interposition",
                             "-fno-stack-protector",
                             "-fsanitize=thread,alignment,bounds",
                             "--param=tsan-instrument-func-entry-exit=0",
                             "-D__global__=",
                             "-D__launch_bounds__(...)=",
                             "-D__shared__=thread_local",
                             "-Wl,-Bsymbolic",
                             "-o",
                             output,
                             "-xc++",
                             "-",
                             "-xnone",
                             beside_library(hooks, "libemulator_hooks.a"),
                             beside_library(driver, "libcuda.so.1"),
                             NULL};
    char *printed = run(command, source, log);
    void *image = printed ? take_contents(open(output, O_RDONLY | O_CLOEXEC)) : NULL;
    free(printed);
    unlink(output);
    return image;
}

static void report(const struct rewritten *kernels, int capability, const Elf64_Ehdr *image,
                   FILE *log)
{
    size_t shared_bytes = image_segment(image, PT_TLS).p_memsz;
    for (size_t i = 0; i < kernels->entry_count; i++) {
        fprintf(log,
                "ptxas info    : Compiling entry function '%s' for 'sm_%d'\n"
                "ptxas info    : Function properties for %s\n"
                "ptxas         .     %d bytes stack frame, %d bytes spill stores, %d bytes spill "
                "loads\nptxas info    : Used %d registers, used 1 barriers",
                kernels->entries[i], capability, kernels->entries[i], kernels->spill_bytes,
                kernels->spill_bytes, kernels->spill_bytes, kernels->registers);
        if (shared_bytes > 0)
            fprintf(log, ", %zu bytes smem", shared_bytes);
        fputc('\n', log);
    }
}

void *compile(const struct compilation *compilation, struct rewritten *kernels, FILE *log)
{
    char *preprocessed = preprocess(compilation, log), *source = NULL;
    if (!preprocessed)
        return NULL;
    size_t source_bytes = 0;
    FILE *out = open_memstream(&source, &source_bytes);
    if (!out)
        abort();
    rewrite(preprocessed, compilation->capability, out, kernels);
    fclose(out);
    void *image = build(source, log);
    if (image && compilation->reports)
        report(kernels, compilation->capability, image, log);
    free(preprocessed);
    free(source);
    return image;
}
