#include "clients/cli/token.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tuner/base/file.h"
#include "tuner/base/text.h"

static bool take(char *token, const char *text, const char *origin, struct error *error)
{
    char copy[TOKEN_SIZE];
    bool ok = text_copy(copy, sizeof copy, text);
    text_copy(token, TOKEN_SIZE, text_trim(copy));
    for (const char *at = token; *at; at++)
        ok = ok && isgraph((unsigned char)*at);
    return (ok && *token) || fail(error, ERROR_INVALID, NULL,
                                  "%s must hold the token alone, as one word of ASCII", origin);
}

static bool take_from_file(char *token, const char *path, struct error *error)
{
    size_t length = 0;
    char *text = file_read(path, TOKEN_SIZE, &length, error);
    bool ok = text && take(token, strlen(text) == length ? text : "", path, error);
    free(text);
    return ok;
}

bool token_find(char token[TOKEN_SIZE], const char *file, bool may_use_own, struct error *error)
{
    const char *variable = getenv("HONE_TOKEN");
    *token = '\0';
    if (file)
        return take_from_file(token, file, error);
    if (variable && *variable)
        return take(token, variable, "HONE_TOKEN", error);
    const char *state_home = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    char path[PATH_MAX] = "";
    if (state_home && state_home[0] == '/')
        text_format(path, sizeof path, "%s/hone/token", state_home);
    else if (home)
        text_format(path, sizeof path, "%s/.local/state/hone/token", home);
    return !may_use_own || access(path, R_OK) != 0 || take_from_file(token, path, error);
}
