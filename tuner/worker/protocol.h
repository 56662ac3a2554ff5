/* What the daemon and a worker say to each other: one struct a message, over a SEQPACKET socket.
 * Both ends come from the same build. A worker sends one reply when it is ready, and then one for
 * each request.
 *
 * The op's code and the candidate's never run in the same request, so whichever is running when a
 * worker dies is the one to blame. */
#pragma once

#include <limits.h>

#include "tuner/catalog/draw.h"
#include "tuner/catalog/launch.h"
#include "tuner/measure/readings.h"
#include "tuner/measure/sample.h"
#include "tuner/space/space.h"

enum verb {
    VERB_PREPARE, /* fills the buffers for a round of checking */
    VERB_CALL,    /* calls the candidate, to be checked */
    VERB_VERIFY,  /* checks what the last such call left */
    VERB_SAMPLE,  /* times a batch of calls */
    VERB_TRIM,    /* gives large buffers back to the system */
};

/* A worker has two sets of buffers, so that a check on a small shape does not discard the inputs
 * and the reference's result of the large one. */
enum { WORKSPACE_COUNT = 2 };

/* The reference is run further, to find each element's tolerance, only on arguments up to this
 * size. */
enum { FURTHER_RUN_BYTES = 256 << 20 };

/* An op's own check has several rounds of inputs. They count down to 0, whose inputs are the ones
 * that are timed. */
enum { FIRST_ROUND = INT_MAX, TIMED_ROUND = 0 };

/* Where the outputs that a candidate must give come from. */
enum standard {
    STANDARD_OP_MODULE, /* the op's module, with its reference or its check */
    STANDARD_ANSWERS,   /* the user's arrays */
    STANDARD_ON_DEVICE, /* another candidate, which the back end runs */
};

/* A problem as a worker sees it. Compared by its bytes, so clear it before it is filled in. */
struct workload {
    char op_module[PATH_MAX];
    struct layout layout;
    uint64_t seed;
    double tolerance; /* negative for the type's default */
    enum standard standard;
    enum draw draw;
    bool stale_outputs;     /* Outputs start as ordinary numbers, and not as NaN. */
    enum position position; /* This comes last, as the reference's result does not depend on it. */
};

static inline bool workload_equal(const struct workload *a, const struct workload *b)
{
    return memcmp((const char *)a, (const char *)b, sizeof *a) == 0;
}

/* A candidate as a worker sees it. */
struct invocation {
    char module[PATH_MAX];
    char support_module[PATH_MAX]; /* the back end's own kernels; empty if it has none */
    long knobs[MAX_KNOBS];         /* in the manifest's order */
    int threads;
    size_t work_bytes, packed_bytes;
    bool packs;
    bool library;
    int least_library_threads; /* 0 if the kernel runs the threads itself, and not its library */
    bool transfers;            /* a call includes the copies from and to the host */
    /* The kernel is known to write the whole of its outputs, so timed calls are held to that. */
    bool spot_checks;
    /* A checked call on a CPU is repeated for this long, or until its outputs differ from those
     * that were last verified. */
    double repeat_s;
    struct launches launches; /* none for a module that is a shared object */
};

struct worker_request {
    enum verb verb;
    unsigned workspace;
    union {
        struct {
            struct workload workload;
            int round;
            struct invocation reference; /* for STANDARD_ON_DEVICE */
        } prepare;
        struct {
            struct invocation invocation;
            struct batch batch;
        } run;
        struct {
            bool each_element; /* The tolerance is each element's own, as it is for a finalist. */
            bool tell_if_all_written;
        } verify;
    };
};

enum worker_answer {
    ANSWER_DONE,
    ANSWER_WRONG,
    ANSWER_CANNOT_LAUNCH, /* The candidate is at fault. */
    ANSWER_FAULT,         /* The op or the machine is at fault. */
    ANSWER_REFUSED,       /* The candidate is at fault, and the worker can go on. */
    ANSWER_LOST,          /* The candidate is at fault, and the worker has lost its device. */
    ANSWER_UNSUITED,      /* the reference has no proper result for this shape and these inputs */
    ANSWER_COUNT,
};

struct worker_reply {
    unsigned answer;
    int round;                         /* the one that was prepared */
    double time_us, tick_us, settle_s; /* as in struct sample */
    int disturbed;
    int wrote_all; /* The verified call left no element of an `out` buffer as it was. */
    struct readings readings;
    char message[1024];
};
