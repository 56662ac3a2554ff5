/* Which names an exported function may have. */
#include <dlfcn.h>
#include <gnu/lib-names.h>

#include "tuner/catalog/source.h"
#include "tuner/export/export.h"

/* The keywords of C and C++, and what the file's headers and compilers define beside functions. */
static const char taken_words[] =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl "
    "concept const const_cast consteval constexpr constinit continue decltype default delete do "
    "double dynamic_cast else enum explicit export extern false float for friend goto if inline "
    "int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private "
    "protected public register reinterpret_cast requires restrict return short signed sizeof "
    "static static_assert static_cast struct switch template this thread_local throw true try "
    "typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while xor "
    "xor_eq main linux unix size_t NULL T dim3 std";

static const char *const taken_prefixes[] = {"_", "hone0_", "HONE0_", "omp_", "GOMP_", "pthread_"};

static bool is_in_library(const char *library, const char *symbol)
{
    void *handle = dlopen(library, RTLD_LAZY);
    bool found = handle && dlsym(handle, symbol);
    if (handle)
        dlclose(handle);
    return found;
}

bool export_check_symbol(const char *symbol, const char *field, struct error *error)
{
    if (!text_is_name(symbol))
        return fail(error, ERROR_INVALID, field,
                    "\"%s\" must be a C identifier of at most %d characters, such as my_kernel",
                    field, NAME_SIZE - 1);
    bool is_taken = source_mentions(taken_words, symbol) || is_in_library(LIBC_SO, symbol) ||
                    is_in_library(LIBM_SO, symbol);
    for (size_t i = 0; i < LENGTH(taken_prefixes); i++)
        is_taken |= strncmp(symbol, taken_prefixes[i], strlen(taken_prefixes[i])) == 0;
    return !is_taken ||
           fail(error, ERROR_INVALID, field,
                "%s is taken by the language or its libraries: choose another, such as my_%s",
                symbol, symbol);
}
