/* The state folder of a daemon that was given none. SQLite's log does not work across hosts, so
 * where hosts share a home folder, each has a state folder of its own. */
#pragma once

#include "tuner/base/error.h"

/* Gives $XDG_STATE_HOME/hone, or on a network file system hone-HOST beside it. If the former exists
 * there, the first host to ask takes it for good. Clients look for hone-HOST first, then for hone.
 * `path` has PATH_MAX bytes. */
bool default_state_choose(char *path, struct error *error);
