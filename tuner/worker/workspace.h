/* The arguments of a problem in the host's memory, and the check of what a call did to them. It is
 * the same for every back end. A zeroed one is empty. */
#ifndef HONE_WORKSPACE_H
#define HONE_WORKSPACE_H

#include "tuner/build/module.h"
#include "tuner/worker/buffer.h"
#include "tuner/worker/protocol.h"

struct argument {
    struct buffer buffer;
    struct buffer start;    /* what an inout buffer holds before a call */
    struct buffer expected; /* the reference's output, for an op with no check of its own */
    double scale;           /* the largest value that the reference gave it on other inputs */
    uint64_t hash;          /* of an input */
    union {
        double complex scalar;
        void *pointer;
    } value;
};

struct workspace {
    struct workload workload;
    int round;
    uint64_t generation; /* rises each time that it is prepared */
    bool has_expected;
    struct argument arguments[MAX_ARGS];
    void *values[MAX_ARGS]; /* a pointer to each argument's value, as hone_call takes them */
    struct buffer work;
    void *op_handle;
    const struct op_module *op;
};

/* Fills the inputs, poisons the outputs and sets the guards. FIRST_ROUND becomes the op's highest.
 */
bool workspace_prepare(struct workspace *workspace, const struct workload *workload, int round,
                       struct error *error);

/* Sizes the scratch memory. For a call that will be checked, poisons and guards it too. */
bool workspace_set_work(struct workspace *workspace, size_t bytes, bool checked,
                        struct error *error);

/* Whether it has an inout buffer, so that one call changes what the next would start from. */
bool workspace_works_in_place(const struct workspace *workspace);

/* Gives the inout buffers their starting values again. */
void workspace_restore(struct workspace *workspace);

/* After one call since workspace_prepare. False, with what is wrong, unless all is right. */
bool workspace_verify(struct workspace *workspace, struct error *error);

/* Frees the large buffers. It must be prepared again before it is used. */
void workspace_rest(struct workspace *workspace);

#endif
