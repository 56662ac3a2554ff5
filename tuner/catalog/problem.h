/* A problem: an op with a dtype, a shape and options. It borrows its op. In a span, some dims run
 * from a least size to a greatest. */
#pragma once

#include "tuner/catalog/layout.h"

struct problem {
    const struct op *op;
    enum type dtype;
    /* In one shape of a span, a bit for each dim that varies there. It only decides how kernels are
     * built, and is no part of the problem's identity. */
    unsigned varying;
    int64_t dims[MAX_DIMS]; /* in the op's order; 0 until given */
    int64_t options[MAX_OPTIONS];
    /* This is 0 unless the problem is a span and that dim varies. `dims` has the greatest. */
    int64_t least[MAX_DIMS];
};

/* How a problem is timed. With the problem and the device, these are the key of a winner. */
struct conditions {
    bool cold; /* the caches are evicted between calls */
    int64_t max_threads;
    bool transfers;
};

/* Returns a problem with the op's default options, and no dims yet. */
struct problem problem_of(const struct op *op, enum type dtype);

/* Gives each dim that is 0 its default. Fails if it has none. */
bool problem_complete(struct problem *problem, struct error *error);

bool problem_equal(const struct problem *a, const struct problem *b);

bool problem_is_span(const struct problem *problem);

static inline int64_t problem_least(const struct problem *problem, size_t dim)
{
    return problem->least[dim] ? problem->least[dim] : problem->dims[dim];
}

/* Makes a problem the least span that also holds another. */
void problem_widen(struct problem *span, const struct problem *other);

/* Whether two spans, or shapes, have a shape in common. */
bool problem_overlaps(const struct problem *a, const struct problem *b);

/* The span's problem at one shape. */
struct problem problem_in_span(const struct problem *span, const int64_t *dims);

/* Between the base-2 logarithms of some dims and those of the problem, or of a span's nearest
 * shape. */
double problem_squared_distance(const struct problem *problem, const int64_t *dims);

/* Reads a size such as "64", or a span such as "1..64", into a dim. Returns false if it is neither.
 */
bool problem_read_dim(const char *text, int64_t *least, int64_t *greatest);

/* Writes op_slot_count values. */
void problem_fill_slots(const struct problem *problem, struct value *slots);

/* `awkward` asks the op for the scalars and strides that a timed call does not use. Fails if a
 * size cannot be computed, or a scalar or a range does not fit its type. */
bool problem_layout(const struct problem *problem, bool awkward, struct layout *layout,
                    struct error *error);

/* Kernels have short cuts for single values of their scalars, such as beta = 0. This gives the
 * scalars of an awkward layout their `index`-th mix of awkward, timed and `also` values, from 1 on.
 * Integers without `also` are left alone, as counts may depend on them. False if there is no such
 * mix. */
bool problem_mix_scalars(const struct problem *problem, size_t index, struct layout *layout);

/* These are for one call. They are NaN if the op does not say. */
double problem_flops(const struct problem *problem);
double problem_bytes(const struct problem *problem);

/* Returns what a call's time is taken to grow with: the greatest of its flops, its bytes and its
 * buffers' size. */
double problem_effort(const struct problem *problem);

/* Halves the longer dims. Returns false if they are all 1. */
bool problem_halve(struct problem *problem);

/* Returns text such as "gemm f32 m=1..64 n=64 k=64". */
struct label problem_label(const struct problem *problem);
