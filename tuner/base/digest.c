#include "tuner/base/digest.h"

#include <sodium.h>
#include <string.h>

static void add_bytes(struct digest *digest, const void *bytes, size_t length)
{
    /* Keying each hash with the last keeps ("ab", "c") apart from ("a", "bc"). */
    unsigned char hash[DIGEST_SIZE / 2];
    crypto_generichash(hash, sizeof hash, bytes, length, (const unsigned char *)digest->hex,
                       sizeof digest->hex);
    sodium_bin2hex(digest->hex, sizeof digest->hex, hash, sizeof hash);
}

void digest_add(struct digest *digest, const char *text)
{
    add_bytes(digest, text, strlen(text));
}

bool digest_add_stream(struct digest *digest, FILE *in, FILE *copy)
{
    char piece[1 << 16];
    for (size_t length; !feof(in) && (length = fread(piece, 1, sizeof piece, in)) > 0;) {
        add_bytes(digest, piece, length);
        if (copy && fwrite(piece, 1, length, copy) != length)
            return false;
    }
    return !ferror(in);
}

bool digest_read(struct digest *digest, const char *text)
{
    size_t length = strspn(text, "0123456789abcdef");
    return length == DIGEST_SIZE - 1 && !text[length] && memcpy(digest->hex, text, DIGEST_SIZE);
}

void digest_add_all(struct digest *digest, const char *const *texts)
{
    for (; *texts; texts++)
        digest_add(digest, *texts);
    digest_add(digest, "");
}
