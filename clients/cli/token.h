/* The token that lets a client upload and import. */
#pragma once

#include "tuner/base/error.h"

enum { TOKEN_SIZE = 512 };

struct token {
    char text[TOKEN_SIZE]; /* empty if there is none */
    bool is_own;           /* it was found in the user's default state folder */
};

/* Takes the token from the file, if that is not NULL; else from HONE_TOKEN; else, if `may_use_own`,
 * from the state folder of a daemon that this user runs on this host. Finding none is no failure,
 * but an unreadable or malformed one is. */
bool token_find(struct token *token, const char *file, bool may_use_own, struct error *error);

/* The user's default state folder, which need not exist. Where hosts share a home folder, this
 * one's is hone-HOST. `folder` has PATH_MAX bytes. False if there is no home folder. */
bool token_own_folder(char *folder);
