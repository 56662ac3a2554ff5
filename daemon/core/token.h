/* The secret that lets a client change what others rely on. It is the file STATE/token. */
#pragma once

#include "tuner/base/error.h"

enum { TOKEN_SIZE = 257 };

/* Refuses a file that other users could read. */
bool token_read(const char *path, char token[TOKEN_SIZE], struct error *error);

/* Reads this daemon's own, or makes a random one if there is none. */
bool token_load(const char *state, char token[TOKEN_SIZE], struct error *error);

/* Takes as long however much of the offer is right. */
bool token_matches(const char *token, const char *offer);
