/* What a part's source does that its exported file must allow for. The text is only searched, so a
 * word in a comment counts too; that costs a little time in a call, and never a result. */
#pragma once

#include "tuner/catalog/kernel.h"

struct traits {
    bool uses_openmp;        /* It needs OpenMP's runtime, or links a library that may. */
    bool binds_to_team;      /* Inside a parallel region, it would join the caller's team. */
    bool sets_openmp;        /* It may change OpenMP's settings. */
    bool picks_team_size;    /* It asks for a number of threads that no knob tells. */
    bool sets_mode;          /* It may change the floating-point mode. */
    bool starts_threads;     /* It has threads that are not OpenMP's. */
    bool names_instructions; /* It may not compile for a lesser CPU. */
};

/* With no kernel, they are those of the op's reference. */
struct traits traits_of(const struct op *op, const struct kernel *kernel, int64_t threads);
