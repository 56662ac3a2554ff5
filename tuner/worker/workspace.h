/* A workspace owns the arguments of one problem in the host's memory, with what is needed to
 * restore and verify them. Every back end uses it. A zeroed one is empty. */
#pragma once

#include "tuner/toolchain/module.h"
#include "tuner/worker/buffer.h"
#include "tuner/worker/protocol.h"

struct argument {
    const struct operand *operand; /* in the workspace's workload */
    struct buffer buffer;
    struct buffer start; /* what an inout buffer holds before a call */
    uint64_t hash;       /* of an input */
    bool is_set_by_op;   /* The op's `init` or `prepare` wrote to it. */
    /* The rest but `value` is for an output of an op that has no check of its own. */
    struct buffer expected; /* the reference's output */
    struct buffer slack;    /* It has each element's allowed error, as a double. */
    double largest;         /* the largest finite size in `expected` */
    double terms;           /* about how many inputs each element depends on */
    union {
        double complex scalar;
        void *pointer;
    } value;
};

struct workspace {
    struct workload workload;
    int round;
    uint64_t generation; /* rises each time that it is filled */
    bool is_filled;
    struct argument arguments[MAX_ARGS];
    void *values[MAX_ARGS]; /* a pointer to each argument's value, as hone_call takes them */
    struct buffer work;
    void *op_handle;
    const struct op_module *op;
    /* For calls that are repeated: hashes of the outputs that were last verified, and of those that
     * the last call had left when it returned. Each is 0 if there is none. */
    uint64_t verified_hash, returned_hash;
    struct {
        bool has_run;
        bool is_exact;           /* It rounded nothing. */
        double run_s, further_s; /* the processor time of its first run, and of all the others */
        size_t further_runs;
        struct workspace *spare; /* for those runs */
    } reference;
};

/* Fills the inputs, blanks the outputs and sets the guards. FIRST_ROUND stands for the op's highest
 * round. */
bool workspace_fill(struct workspace *workspace, const struct workload *workload, int round,
                    struct error *error);

/* Reads one of the user's arrays from the data cache into an argument's buffer. */
bool workspace_load_array(struct workspace *workspace, size_t index, const struct digest *id,
                          struct error *error);

/* Returns false if the op's own check gave an `out` buffer values, which only filling it again
 * restores. */
bool workspace_can_reset(const struct workspace *workspace);

/* Makes the outputs as they were before any call. */
void workspace_reset(struct workspace *workspace);

/* Sizes the scratch memory. For a call that will be checked, poisons and guards it too. */
bool workspace_set_work(struct workspace *workspace, size_t bytes, bool checked,
                        struct error *error);

/* Whether it has an inout buffer, so that one call changes what the next would start from. */
bool workspace_works_in_place(const struct workspace *workspace);

/* Gives the inout buffers their starting values again. */
void workspace_restore(struct workspace *workspace);

/* Fails, and says what is wrong, if an input or a guard of an argument has changed. */
bool workspace_is_intact(const struct workspace *workspace, struct error *error);

/* Returns false if an element of an `out` buffer may still be blank. */
bool workspace_is_written(const struct workspace *workspace);

/* Returns a hash of all the outputs, which is never 0. */
uint64_t workspace_hash_outputs(const struct workspace *workspace);

/* Frees the large buffers. It must be filled again before it is used. */
void workspace_trim(struct workspace *workspace);
