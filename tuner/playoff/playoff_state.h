/* The state of one play-off, and the three stages that work on it in turn: entry selection, the
 * rounds and the ranking. Its arrays live in the tuning's arena. A stage returns false, with the
 * play-off's `error` set, only for a fault that is not a candidate's. */
#pragma once

#include "tuner/playoff/outcome.h"
#include "tuner/tuning/tuning_state.h"

/* An entrant that takes FAR_BEHIND times as long as the leader, and more than its share of the
 * time, retires after A_FEW_ROUNDS. */
enum { A_FEW_ROUNDS = 3, FAR_BEHIND = 2 };

struct playoff {
    struct tuning *tuning;
    const struct trial_context *context;
    const struct incumbent *incumbents;
    bool *evicted; /* for each incumbent, whether it has failed or is no longer legal */
    size_t incumbent_count;
    struct finalist *finalists;
    size_t finalist_count, failed_count;
    struct finalist **entrants; /* the finalists that are timed in the rounds */
    size_t entrant_count;
    double aim_at_s;          /* Once there are a few rounds, none is begun that would end later. */
    struct deadline deadline; /* Whatever is running then is cut off. */
    struct error *error;
    bool faulted; /* `error` is set. */

    /* These are entry selection's. */
    struct attempt **ranked; /* the attempts that passed, fastest first */
    size_t ranked_count;
    size_t passes;     /* that admit_best_of_each_subspace has made */
    size_t *last_pass; /* in which each subspace had a try; SIZE_MAX once it has a finalist */
    double round_s;    /* the time of one round of the entrants so far, laggards apart */
    double laggards_s; /* the time of the few rounds of the entrants that are far behind */
    double wasted_s;   /* on checking candidates that did not pass */
    bool out_of_time;  /* No further candidate can be checked. */

    /* These are for the ranking. */
    double stolen_share; /* of the cores' time during the rounds, by a hypervisor */
    bool noisy;
    struct standing *scratch; /* room for every finalist */
};

static inline double playoff_now_s(const struct playoff *playoff)
{
    return clock_now_s(playoff->context->clock);
}

/* NULL if the candidate is not a finalist. */
struct finalist *playoff_find(const struct playoff *playoff, const struct candidate *candidate);

/* Takes note of a verdict on a finalist, and returns whether it passed. A failure is recorded, and
 * may evict an incumbent. A verdict of `skipped` is neither a pass nor a failure. */
bool playoff_note_verdict(struct playoff *playoff, struct finalist *finalist,
                          const struct verdict *verdict);

/* Chooses and checks the finalists in order of need, and enters as many as the time allows. */
bool playoff_select_entrants(struct playoff *playoff);

/* Times the entrants in rounds: each once a round, in random order. Rounds that end before the
 * device has settled under their load do not count. */
bool playoff_play_rounds(struct playoff *playoff);

/* Fills in the outcome's best, kernels, noise and standings. It can be called again after a
 * finalist has failed. */
bool playoff_rank(struct playoff *playoff, struct outcome *outcome);

/* How scattered a finalist's samples are, as estimate_spread gives it. The timer's tick adds
 * nothing. */
double finalist_spread(const struct finalist *finalist);

/* The time of `a` over that of `b`, in the rounds that they both had. */
struct estimate finalist_ratio(const struct finalist *a, const struct finalist *b);

/* Whether the rounds show `a` to be the faster, with 95% confidence. */
bool finalist_beats(const struct finalist *a, const struct finalist *b);

/* The same, held to about 99.5% where there are rounds enough. This is for a question that is asked
 * after every round, or of many finalists, to which 95% would too often say yes by chance. */
bool finalist_clearly_beats(const struct finalist *a, const struct finalist *b);
