/* A line of an export: one key's ranking, as a JSON object. Each line stands alone, with its own
 * format number, so files can be joined, split, sorted and filtered. docs/moving-winners.md
 * describes it. A line can be written and read without its device, op or kernels being here. */
#pragma once

#include "daemon/store/winner_store.h"
#include "tuner/catalog/catalog.h"

/* Returns the line, with no line break, which the caller frees. The slowest runners-up are left out
 * if it would be too long to be read back. `here` is this node's id. */
char *ranking_line_write(const struct ranking *ranking, const char *here, struct error *error);

/* Reads a parsed line, with its winners in the arena. An error names the field that is wrong. */
bool ranking_line_read(const cJSON *json, const struct catalog *catalog, const char *here,
                       struct arena *arena, struct ranking *ranking, struct error *error);
