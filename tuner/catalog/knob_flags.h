/* The knobs that choose a kernel's flags or its compiler. A flag such as "-O{opt}" has the knob's
 * value put in, and is then cut at its spaces, so that a value may be several flags or none. */
#pragma once

#include "tuner/catalog/kernel.h"

/* Moves the flags that name a knob to `knob_flags`, and marks those knobs and the compiler's. */
bool knob_flags_load(struct kernel *kernel, struct arena *arena, struct error *error);

/* Returns each flag that `knob_flags` can come to, in the arena and with a NULL after the last. */
const char **knob_flags_all(const struct kernel *kernel, struct arena *arena, struct error *error);

/* Returns all of a candidate's flags, in the same way. */
const char **candidate_flags(const struct candidate *candidate, struct arena *arena,
                             struct error *error);

bool candidate_uses_clang(const struct candidate *candidate);
bool kernel_may_use_clang(const struct kernel *kernel);
