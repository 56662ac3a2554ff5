/* The tuning of a span: a few candidates that together cover its shapes, and a selector among them.
 * docs/spans.md describes its stages. Like the tuning of one problem, it is done in short steps,
 * only the time inside them is charged, and it fails only for a fault of the op's or the machine's.
 */
#pragma once

#include "tuner/span/span_table.h"
#include "tuner/tuning/tuning.h"

/* All that a plan points to must outlive the tuning. */
struct span_plan {
    /* Its problem is the span, and its budget is for all of it. Its kernels may include ones that
     * are built for each shape, which only show what the span's candidates lose. */
    struct tuning_plan tuning;
    const struct problem *shapes; /* of the request */
    const double *weights;        /* one for each of those, or NULL */
    size_t shape_count;
    const struct selector *incumbent; /* the stored one, or NULL */
    bool is_narrow;                   /* The incumbent's candidates may not be chosen. */
    /* This is told before the work moves to a shape, with the plan's `record_context`. Rows from
     * `shape_count` on are not the request's. It may give hints to a search that is about to begin.
     */
    bool (*move_to)(void *record_context, const struct problem *shape, size_t row,
                    struct tuning *search, struct error *error);
};

/* It borrows from its tuning. */
struct span_outcome {
    const struct span_table *table;
    struct selector selector;     /* It has no candidates if none passed. */
    size_t columns[MAX_SELECTED]; /* of its candidates */
    size_t fitted_count;          /* of the shapes that it was fitted to */
    /* These compare it with each held-out shape's own winner. A loss is 1 less its share of that
     * speed. */
    size_t tested_count;
    double mean_loss, worst_loss;
    const struct problem *worst_shape; /* NULL if none was tested */
    bool beats_incumbent;              /* or there is none */
    const char *noise;                 /* why the times are not to be trusted; NULL if they are */
    const char *message;               /* why there are no candidates; else NULL */
    double elapsed_s;
};

/* Whether one build of the kernel serves all the shapes of a span. */
bool span_takes_kernel(const struct problem *span, const struct kernel *kernel);

struct span_tuning *span_tuning_create(const struct span_plan *plan, struct error *error);
void span_tuning_free(struct span_tuning *tuning);

/* Makes one step of a search, or times the candidates on one shape. */
enum tuning_step span_tuning_step(struct span_tuning *tuning, struct error *error);

/* It is complete once a step has returned TUNING_SEARCHED, unless the tuning was cancelled. */
const struct span_outcome *span_tuning_outcome(const struct span_tuning *tuning);
