/* A hash of a sequence of texts (BLAKE2b, 128 bits), to name things by their content. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum { DIGEST_SIZE = 33 };

/* A zeroed one is the digest of no texts. */
struct digest {
    char hex[DIGEST_SIZE];
};

void digest_add(struct digest *digest, const char *text);

/* `texts` ends with NULL. */
void digest_add_all(struct digest *digest, const char *const *texts);

/* Adds the rest of a file, of any length, and writes it to `copy` too unless that is NULL. Sets
 * errno on failure. */
bool digest_add_stream(struct digest *digest, FILE *in, FILE *copy);

/* Takes a text for a digest, and returns false if it is not in that form. */
bool digest_read(struct digest *digest, const char *text);
