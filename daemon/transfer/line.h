/* A line of an export: one key's ranking, as a JSON object. Each line stands alone, with its own
 * format number, so files can be joined, split, sorted and filtered. docs/moving-winners.md
 * describes it. Neither way needs the device, the op or the kernels to be here. */
#pragma once

#include "daemon/store/winner_store.h"
#include "tuner/catalog/catalog.h"

/* With no line break, and without the slowest runners-up if it would be too long to read. `here` is
 * this node's id. The caller frees it. */
char *line_write(const struct ranking *ranking, const char *here, struct error *error);

/* The winners live in the arena. */
bool line_read(const cJSON *json, const struct catalog *catalog, const char *here,
               struct arena *arena, struct ranking *ranking, struct error *error);
