/* A hash of a sequence of texts (BLAKE2b, 128 bits), to name things by their content. */
#pragma once

enum { DIGEST_SIZE = 33 };

/* A zeroed one is the digest of no texts. */
struct digest {
    char hex[DIGEST_SIZE];
};

void digest_add(struct digest *digest, const char *text);

/* `texts` ends with NULL. */
void digest_add_all(struct digest *digest, const char *const *texts);
