/* The re-timing that picks a winner. The lowest of many noisy times is biased low, so the leaders
 * of a search are timed afresh: in rounds, each once a round, in random order. Rounds that end
 * before the device has settled under their load do not count. */
#pragma once

#include "tuner/base/arena.h"
#include "tuner/base/clock.h"
#include "tuner/base/rng.h"
#include "tuner/measure/sample.h"
#include "tuner/measure/statistics.h"

/* An entrant that takes FAR_BEHIND times as long as the leader, and more than its share of the
 * time, leaves after A_FEW_ROUNDS. */
enum { A_FEW_ROUNDS = 3, FAR_BEHIND = 2 };

struct entrant {
    size_t group; /* the best of each group is timed to the end, as it will be reported */
    bool stays;   /* it too is timed to the end, even if it is beaten */

    /* An entrant that leaves keeps the rounds that it had, so rounds always pair up. */
    double *times_us;
    size_t rounds;
    size_t disturbed_rounds;
    double timed_s;           /* of its timed calls together */
    double wall_s;            /* of its samples together, with all their overhead */
    double tick_us, settle_s; /* the greatest of its samples' */
    bool retired;
    bool failed;
};

enum take {
    TAKE_SAMPLED,
    TAKE_FAILED,  /* the entrant is out */
    TAKE_STOPPED, /* the play-off must end */
};

struct playoff {
    struct entrant *entrants;
    size_t count;
    struct sampling sampling;
    const struct clock *clock;
    struct rng *rng;
    double aim_at_s; /* no round is begun that would end after this, once there are a few */
    double end_at_s; /* nor after this, once there is one */
    enum take (*take)(void *context, size_t entrant, struct sample *sample, int64_t *calls);
    void *context;
};

/* The entrants' times are kept in the arena. Fails only if memory runs out. */
bool playoff_run(struct playoff *playoff, struct arena *arena, struct error *error);

/* The median time of an entrant that has a round. Its interval is at least a tick wide. */
struct estimate entrant_time_us(const struct entrant *entrant);

/* How scattered its times are, as estimate_spread gives it. The timer's tick adds nothing. */
double entrant_spread(const struct entrant *entrant);

/* The time of `a` over that of `b`, in the rounds that they both had. */
struct estimate entrant_ratio(const struct entrant *a, const struct entrant *b);

bool entrant_beats(const struct entrant *a, const struct entrant *b);

/* The same, held to about 99.5% where there are rounds enough: for a question that is asked after
 * every round, or of many entrants, to which 95% would too often say yes by chance. */
bool entrant_clearly_beats(const struct entrant *a, const struct entrant *b);
