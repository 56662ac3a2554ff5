#include "clients/cli/token.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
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

/* Where hosts share a home folder, this one's state folder is hone-HOST. */
static bool find_own_file(char *path)
{
    const char *state_home = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    char folder[PATH_MAX];
    if (state_home && state_home[0] == '/')
        text_format(folder, sizeof folder, "%s/hone", state_home);
    else if (home)
        text_format(folder, sizeof folder, "%s/.local/state/hone", home);
    else
        return false;
    struct utsname system;
    uname(&system);
    text_format(path, PATH_MAX, "%s-%s/token", folder, system.nodename);
    if (access(path, F_OK) != 0)
        text_format(path, PATH_MAX, "%s/token", folder);
    return access(path, R_OK) == 0;
}

bool token_find(struct token *token, const char *file, bool may_use_own, struct error *error)
{
    const char *variable = getenv("HONE_TOKEN");
    char path[PATH_MAX];
    *token = (struct token){0};
    if (file)
        return take_from_file(token->text, file, error);
    if (variable && *variable)
        return take(token->text, variable, "HONE_TOKEN", error);
    token->is_own = may_use_own && find_own_file(path);
    return !token->is_own || take_from_file(token->text, path, error);
}
