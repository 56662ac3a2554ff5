/* The users' arrays, which are kept as .npy files in a cache of their own, once for each content.
 * Workers read them from there. Any thread may call these functions. */
#pragma once

#include "tuner/build/cache.h"
#include "tuner/catalog/npy.h"
#include "tuner/catalog/problem.h"

/* Moves a file in from one of the cache's scratch folders, if it is a whole .npy file. */
bool data_add(struct cache *cache, const char *file, struct digest *id, struct npy *npy,
              struct error *error);

/* Makes sure that the problem's arrays are in the cache, and that they fit its arguments. */
bool data_provide(struct cache *cache, const struct problem *problem, const struct layout *layout,
                  struct error *error);
