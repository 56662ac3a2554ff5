/* The other shapes on which a finalist is checked. Each is as awkward as the candidate's
 * constraints allow, and is the tuned shape itself if they allow no other. */
#pragma once

#include "tuner/catalog/kernel.h"

/* The tuned shape, halved until its effort is at most `effort`. It may be illegal. */
struct problem shape_halved(const struct problem *tuned, double effort);

/* A shape of the tuned proportions and about that effort. Its dims are odd and unlike each other,
 * so that no tile divides them and no two can be confused. */
struct problem shape_ragged(const struct candidate *candidate, const struct problem *tuned,
                            const struct facts *facts, double effort);

/* Every dim is 1, or near the least that is legal. */
struct problem shape_least(const struct candidate *candidate, const struct problem *tuned,
                           const struct facts *facts);
