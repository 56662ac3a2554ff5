/* The subjects that were asked for and had no exact winner, with how often. It has a fixed size:
 * when it is full, a newcomer takes the place of the one asked for least. Any thread may use it. */
#ifndef HONE_MISSES_H
#define HONE_MISSES_H

#include "daemon/wire.h"

enum { MAX_MISSES = 1024 };

struct miss {
    struct subject subject;
    int64_t count;
};

struct misses;

struct misses *misses_create(struct error *error);
void misses_free(struct misses *misses);

void misses_note(struct misses *misses, const struct subject *subject);

/* Copies them into room for MAX_MISSES, the commonest first, and returns their number. */
size_t misses_list(struct misses *misses, struct miss *list);

#endif
