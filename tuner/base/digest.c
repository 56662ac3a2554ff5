#include "tuner/base/digest.h"

#include <sodium.h>
#include <string.h>

void digest_add(struct digest *digest, const char *text)
{
    /* Keying each hash with the last keeps ("ab", "c") apart from ("a", "bc"). */
    unsigned char hash[DIGEST_SIZE / 2];
    crypto_generichash(hash, sizeof hash, (const unsigned char *)text, strlen(text),
                       (const unsigned char *)digest->hex, sizeof digest->hex);
    sodium_bin2hex(digest->hex, sizeof digest->hex, hash, sizeof hash);
}

void digest_add_all(struct digest *digest, const char *const *texts)
{
    for (; *texts; texts++)
        digest_add(digest, *texts);
    digest_add(digest, "");
}
