#include "tuner/base/language.h"

#include <string.h>

#include "tuner/base/text.h"

static const char *const endings[LANGUAGE_COUNT][8] = {
    [LANGUAGE_C] = {".c"},
    [LANGUAGE_CXX] = {".cpp", ".cc", ".cxx", ".C"},
    [LANGUAGE_FORTRAN] = {".f90", ".F90", ".f95", ".F95", ".f03", ".F03", ".f08"},
    [LANGUAGE_FIXED_FORTRAN] = {".f", ".F", ".for"},
    [LANGUAGE_CUDA] = {".cu"},
};

bool language_of_file(const char *name, enum language *language, struct error *error)
{
    const char *ending = strrchr(name, '.');
    for (enum language each = 0; ending && each < LANGUAGE_COUNT; each++)
        if (text_is_among(ending, endings[each])) {
            *language = each;
            return true;
        }
    return fail(error, ERROR_INVALID, "source",
                "%.200s is in an unknown language: its name must end in .c; .cpp, .cc or .cxx; "
                ".f90, .F90 or .f; or .cu",
                basename(name));
}
