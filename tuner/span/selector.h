/* A selector says which of a few candidates runs each shape of a span. It is a decision tree. Each
 * test compares a product of some dims with a number, and each leaf has an order of the candidates,
 * of which the first that is legal on the shape runs. The daemon and an exported file both follow
 * it, so they agree. */
#pragma once

#include "tuner/catalog/catalog.h"
#include "tuner/measure/statistics.h"

enum { MAX_SELECTED = 16, MAX_SELECTOR_NODES = 127, MAX_SELECTOR_TIMINGS = 1024 };

/* Nodes are in preorder, so a test's first branch follows it at once. */
struct selector_node {
    unsigned dims;   /* a bit for each factor of the product; 0 in a leaf */
    int64_t at_most; /* A product up to this takes the first branch. */
    size_t above;    /* the node of the second branch */
    uint8_t order[MAX_SELECTED];
    size_t order_count;
};

struct selector_timing {
    size_t candidate;
    int64_t dims[MAX_DIMS];
    struct estimate time_us;
    size_t samples;
};

/* Every candidate has a timing. The arrays live in an arena. */
struct selector {
    char kernel_names[MAX_SELECTED][NAME_SIZE];
    struct candidate *candidates; /* A kernel is NULL if it is not installed. */
    struct selector_node *nodes;
    struct selector_timing *timings;
    size_t candidate_count, node_count, timing_count;
};

double selector_product(unsigned dims, const int64_t *sizes);
const struct selector_node *selector_leaf(const struct selector *selector,
                                          const struct problem *shape);

/* The candidate's timing at the shape that is nearest to this one. */
const struct selector_timing *selector_nearest_timing(const struct selector *selector,
                                                      size_t candidate,
                                                      const struct problem *shape);

/* Scales a timing to another shape. */
double selector_expected_us(const struct selector_timing *timing, const struct problem *shape);

/* In these two, `dims` names the dims in order, and ends with NULL. The second checks all that it
 * reads, and finds no kernels. */
cJSON *selector_to_json(const struct selector *selector, const char *const *dims);
bool selector_from_json(const cJSON *json, const char *const *dims, struct arena *arena,
                        struct selector *selector, struct error *error);

/* These do the same with the dims of an op. The second also finds the op's kernels. */
char *selector_print(const struct selector *selector, const struct op *op, struct error *error);
bool selector_parse(const char *text, const struct op *op, struct arena *arena,
                    struct selector *selector, struct error *error);
