/* The headers that a source leaves for the compiler to find, other than the system's own.
 *
 * The compiler says what one build read, and the cache goes by that. A provenance must cover every
 * config of a kernel, with nothing built. So this takes in all that the compiler might read: it
 * works out no condition and no macro. */
#pragma once

#include "tuner/build/watch.h"
#include "tuner/toolchain/compiler.h"

/* Adds their contents to the digest, which stays as it is if there are none. */
void headers_digest(const struct compiler *compiler, const struct confinement *confinement,
                    const char *source, const char *const *flags, struct digest *digest,
                    struct watch *watch);
