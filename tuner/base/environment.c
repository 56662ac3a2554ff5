#include "tuner/base/environment.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tuner/base/text.h"

enum { MAX_NAME_SIZE = 256 };

static const char listed[] =
    /* The system, the loader and the C library. */
    "PATH HOME TMPDIR TZ LANG LC_* LOCPATH LD_* GLIBC_TUNABLES MALLOC_* "
    /* Compilers. Environment modules work by setting these and the loader's. */
    "CPATH *_INCLUDE_PATH LIBRARY_PATH COMPILER_PATH GCC_* GFORTRAN_* SOURCE_DATE_EPOCH "
    /* The compiler wrappers of Nix, Guix, conda, Spack, EasyBuild, Cray and MPI. */
    "NIX_CC* NIX_BINTOOLS* NIX_CFLAGS* NIX_LD* NIX_HARDENING* NIX_ENFORCE* NIX_STORE GUIX_LOCPATH "
    "CONDA_PREFIX CONDA_BUILD_SYSROOT SPACK_* EBROOT* EBVERSION* EPREFIX CRAY* PE_* GNU_VERSION "
    "PKG_CONFIG_* OMPI_CC OMPI_CXX OMPI_FC MPICH_CC MPICH_CXX MPICH_FC I_MPI_ROOT I_MPI_CC "
    /* NVIDIA's driver, compilers, libraries and profilers, and our emulator of them. */
    "CUDA_* CUBLAS* CUDNN_* CUTLASS_* NVIDIA_* NVCC_* NVRTC_* NV_* NVTX_* NSYS_* HONE_EMULATOR_* "
    /* Python, which is asked where pip put NVIDIA's wheels. */
    "PYTHONPATH PYTHONHOME PYTHONUSERBASE PYTHONNOUSERSITE PYENV_* "
    /* Threading runtimes and numerical libraries. */
    "OMP_* GOMP_* KMP_* TBB* OPENBLAS_* GOTO_* BLIS_* MKL* DNNL_* ONEDNN_* FLEXIBLAS* "
    "AOCL_* ARMPL_* NVPL_* LIBXSMM_* "
    /* Sanitizers, and QEMU when it runs another architecture's programs. */
    "*SAN_OPTIONS QEMU_*";

/* A listed prefix can also match a credential, such as NVIDIA_API_KEY. */
static const char credentials[] = "*TOKEN* *SECRET* *PASSW* *_KEY* *APIKEY* *CREDENTIAL* *AUTH*";

/* `patterns` are shell patterns, separated by spaces, commas or colons. It may be NULL. */
static bool matches_any(const char *name, const char *patterns)
{
    while (patterns && *patterns) {
        char pattern[MAX_NAME_SIZE];
        size_t length = strcspn(patterns, " ,:");
        if (text_format(pattern, sizeof pattern, "%.*s", (int)length, patterns) &&
            fnmatch(pattern, name, 0) == 0)
            return true;
        patterns += length + (patterns[length] != '\0');
    }
    return false;
}

static bool is_passed(const char *variable, bool inherit_all)
{
    char name[MAX_NAME_SIZE];
    text_format(name, sizeof name, "%.*s", (int)strcspn(variable, "="), variable);
    if (strcmp(name, "HONE_TOKEN") == 0)
        return false;
    return inherit_all || matches_any(name, getenv("HONE_PASS_ENV")) ||
           (matches_any(name, listed) && !matches_any(name, credentials));
}

static bool is_changed(const char *variable, const char *const *changes)
{
    for (; changes && *changes; changes++) {
        size_t name_length = strcspn(*changes, "=");
        if (strncmp(variable, *changes, name_length + ((*changes)[name_length] == '=')) == 0)
            return true;
    }
    return false;
}

const char **environment_for_child(const char *const *changes, bool inherit_all)
{
    size_t count = 1;
    for (char **variable = environ; *variable; variable++)
        count++;
    for (const char *const *change = changes; change && *change; change++)
        count++;
    const char **variables = calloc(count, sizeof *variables);
    if (!variables)
        return NULL;
    count = 0;
    for (char **variable = environ; *variable; variable++)
        if (is_passed(*variable, inherit_all) && !is_changed(*variable, changes))
            variables[count++] = *variable;
    for (; changes && *changes; changes++)
        if (strchr(*changes, '='))
            variables[count++] = *changes;
    return variables;
}
