/* Checks that a source's functions take the op's arguments. The compiler decides that, in text that
 * hone adds after the source, and this module puts its complaints into the user's terms. */
#pragma once

#include "tuner/build/builder.h"
#include "tuner/catalog/kernel.h"

/* The file name that a compiler gives for the added text. */
#define CALL_FILE "<the call from hone>"

/* If a failed build's first error is in the added text, puts the signature that is wanted before
 * its message. `kernel` is NULL for the op's own code. */
void signature_explain(const struct op *op, const struct kernel *kernel, char *message);

/* Makes the unit of a CUDA source fail to build unless each entry takes its launch's arguments. An
 * entry that the source does not mention is left to the device's `check_launches`, which
 * says so. Fails only if memory runs out. */
bool signature_assert_launches(struct unit *unit, const struct problem *problem,
                               const struct launches *launches, struct error *error);
