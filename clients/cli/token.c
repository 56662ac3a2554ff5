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

bool token_own_folder(char *folder)
{
    const char *state_home = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    char usual[PATH_MAX];
    if (state_home && state_home[0] == '/')
        text_format(usual, sizeof usual, "%s/hone", state_home);
    else if (home)
        text_format(usual, sizeof usual, "%s/.local/state/hone", home);
    else
        return false;
    struct utsname system;
    uname(&system);
    text_format(folder, PATH_MAX, "%s-%s", usual, system.nodename);
    return access(folder, F_OK) == 0 || text_copy(folder, PATH_MAX, usual);
}

static bool find_own_file(char *path)
{
    char folder[PATH_MAX];
    return token_own_folder(folder) && text_format(path, PATH_MAX, "%s/token", folder) &&
           access(path, R_OK) == 0;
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
