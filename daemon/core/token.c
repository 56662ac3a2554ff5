#include "daemon/core/token.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tuner/base/digest.h"
#include "tuner/base/file.h"
#include "tuner/base/text.h"

enum { RANDOM_BYTES = 32, LEAST_LENGTH = 16 };

/* It is renamed into place, so that a kill leaves a whole token or none. */
static bool make_token(const char *state, const char *path, struct error *error)
{
    unsigned char bytes[RANDOM_BYTES];
    char hex[2 * RANDOM_BYTES + 1], draft[PATH_MAX];
    randombytes_buf(bytes, sizeof bytes);
    sodium_bin2hex(hex, sizeof hex, bytes, sizeof bytes);
    if (!path_join(draft, state, "token.new", error))
        return false;
    unlink(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool ok = (fd >= 0 && dprintf(fd, "%s\n", hex) == sizeof hex && fsync(fd) == 0 &&
               rename(draft, path) == 0) ||
              fail_errno(error, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

static bool is_fit_for_a_header(const char *text)
{
    size_t length = 0;
    while (text[length] > ' ' && text[length] <= '~')
        length++;
    return !text[length] && length >= LEAST_LENGTH && length < TOKEN_SIZE;
}

bool token_read(const char *path, char token[TOKEN_SIZE], struct error *error)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return fail_errno(error, "cannot read %s", path);
    if (file.st_mode & S_IRWXO)
        return fail(error, ERROR_INVALID, NULL, "every user has access to %s: chmod 600 it", path);
    char *text = file_read(path, 4096, NULL, error);
    const char *bare = text ? text_trim(text) : NULL;
    bool ok = bare &&
              (is_fit_for_a_header(bare) ||
               fail(error, ERROR_INVALID, NULL, "%s must be one word of %d to %d ASCII characters",
                    path, LEAST_LENGTH, TOKEN_SIZE - 1));
    if (ok)
        text_copy(token, TOKEN_SIZE, bare);
    free(text);
    return ok;
}

bool token_load(const char *state, char token[TOKEN_SIZE], struct error *error)
{
    char path[PATH_MAX];
    if (!path_join(path, state, "token", error) ||
        (access(path, F_OK) != 0 && errno == ENOENT && !make_token(state, path, error)))
        return false;
    if (token_read(path, token, error))
        return true;
    text_append(error->message, sizeof error->message, "; or remove it, and honed makes a new one");
    return false;
}

bool token_matches(const char *token, const char *offer)
{
    /* Their digests have one length, so the token's own does not show. */
    struct digest wanted = {0}, offered = {0};
    digest_add(&wanted, token);
    digest_add(&offered, offer);
    return sodium_memcmp(wanted.hex, offered.hex, DIGEST_SIZE) == 0;
}
