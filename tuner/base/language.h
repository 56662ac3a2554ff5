/* The languages of sources, which their files' endings tell. */
#pragma once

#include "tuner/base/error.h"

enum language {
    LANGUAGE_C,
    LANGUAGE_CXX,
    LANGUAGE_FORTRAN,
    LANGUAGE_FIXED_FORTRAN, /* It is written in the columns of Fortran 77. */
    LANGUAGE_CUDA,
    LANGUAGE_COUNT,
};

static inline bool language_is_fortran(enum language language)
{
    return language == LANGUAGE_FORTRAN || language == LANGUAGE_FIXED_FORTRAN;
}

/* Fails, with the endings that are known, if the file has another. */
bool language_of_file(const char *name, enum language *language, struct error *error);
