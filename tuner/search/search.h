/* The choice of which candidates to try on one problem. A search sees spaces, points and times,
 * and nothing else: no kernels, knob names, compilers or devices.
 *
 * The caller asks for proposals, several at a time if it wants to build them side by side, and
 * reports each one's outcome, in any order. No point is proposed twice. A function fails only if
 * memory runs out. */
#pragma once

#include "tuner/base/error.h"
#include "tuner/space/space.h"

struct search;
struct strategy;

/* One of the subspaces that a search covers, which is usually all of one kernel's configs. */
struct search_space {
    const struct space *space; /* It has a legal point, and outlives the search. */
    const struct point
        *default_point; /* the default config, which is legal; NULL if there is none */
};

/* A point to try. The search sets the first two fields, and the caller the rest to report it. */
struct proposal {
    size_t subspace;
    struct point point;
    double time_us; /* of one call; INFINITY if the candidate failed or was too slow to run */
    double trial_s; /* the wall time of checking and sampling it; 0 if unknown */
    double build_s; /* its share of the wall time of compiling; 0 if it was built already */
};

/* What is left to spend. Either may be INFINITY. */
struct allowance {
    double trials;
    double time_s;
};

struct search_options {
    const struct strategy *strategy;
    uint64_t seed;
    /* Whether a point's build is in the cache. It costs some 20 us. If this is NULL, builds are
     * free. */
    bool (*is_built)(void *context, const struct proposal *proposal);
    void *context;
};

enum search_step {
    SEARCH_PROPOSED,
    SEARCH_WAITING, /* nothing to propose until the open proposals are reported */
    SEARCH_DONE,    /* the spaces are spent, or nothing is left to gain */
    SEARCH_FAILED,
};

struct search *search_create(const struct search_options *options,
                             const struct search_space *spaces, size_t count, struct error *error);
void search_free(struct search *search);

/* Names a legal point that is likely to be good, such as the winner of a nearby shape. Give the
 * likeliest first. Strategies that do not learn ignore hints. */
bool search_hint(struct search *search, const struct proposal *hint, struct error *error);

#define OTHER_DEVICE_LIKENESS 0.25

/* Takes in the trials of an earlier search, of which it reads the first three fields, before the
 * first proposal. Give the likest search first. `likeness` is 1 for the same problem on the same
 * device, and nearer to 0 the less that search says of this one. It reorders the trials. */
bool search_learn_from(struct search *search, struct proposal *trials, size_t count,
                       double likeness, struct error *error);

/* `left` counts open proposals as spent. */
enum search_step search_propose(struct search *search, struct allowance left,
                                struct proposal *proposal, struct error *error);

/* Takes in how a proposal turned out. It also takes points that were never proposed, such as the
 * trials of a job that is being resumed. */
bool search_report(struct search *search, const struct proposal *report, struct error *error);
