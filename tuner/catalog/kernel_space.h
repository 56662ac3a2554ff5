/* The configs of one kernel on one problem and device: its knobs' values worked out, with its
 * constraints as the rules. It borrows the kernel. Only one thread may use it at a time. */
#pragma once

#include "tuner/catalog/kernel.h"
#include "tuner/space/constraints.h"

/* Values that replace a knob's own, in every kernel that has the knob. */
struct override {
    char knob[NAME_SIZE];
    const struct value *values;
    size_t count;
    const struct kernel *only; /* NULL unless it is for this kernel alone */
};

struct overrides {
    struct override *items;
    size_t count;
};

struct kernel_space {
    const struct kernel *kernel;
    struct space space;
    struct point default_point; /* the default config, or the legal one nearest to it */
    bool is_default;            /* no override moved `default_point` away from the default config */

    struct arena arena;
    struct constraints constraints;
};

/* Returns NULL with ERROR_NOT_FOUND, and the reason, if no config is legal or none is found in half
 * a second. `overrides` may be NULL. */
struct kernel_space *kernel_space_create(const struct kernel *kernel, const struct problem *problem,
                                         const struct facts *facts,
                                         const struct overrides *overrides, struct error *error);

/* This one looks for a legal config until `limit`, and the space keeps that limit. */
struct kernel_space *kernel_space_create_within(const struct kernel *kernel,
                                                const struct problem *problem,
                                                const struct facts *facts,
                                                const struct overrides *overrides,
                                                struct time_limit limit, struct error *error);
void kernel_space_free(struct kernel_space *space);

void kernel_space_candidate(const struct kernel_space *space, const struct point *point,
                            struct candidate *candidate);

/* Gives the point of one of the kernel's hints. Returns false if the hint does not apply, or is not
 * legal. */
bool kernel_space_hint(struct kernel_space *space, size_t index, struct point *point);

/* Gives the point of a config. Returns false unless it is a legal point of this space. */
bool kernel_space_find(const struct kernel_space *space, const struct config *config,
                       struct point *point);
