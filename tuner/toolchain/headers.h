/* Digests the headers that a source leaves for the compiler to find, other than the system's own.
 *
 * The compiler says what one build read, and the build cache goes by that. But a winner's
 * provenance must cover every config of a kernel, and be known with nothing built. So this scan
 * takes in every file that the compiler might read, and evaluates no condition and no macro. */
#pragma once

#include "tuner/build/inputs.h"
#include "tuner/toolchain/compiler.h"

/* Adds the headers' contents to the digest, which stays as it is if there are none, and adds every
 * path that was tried to the watch. A lack of memory is noted in the watch. */
void headers_digest(const struct compiler *compiler, const struct confinement *confinement,
                    const char *source, const char *const *flags, struct digest *digest,
                    struct watch *watch);
