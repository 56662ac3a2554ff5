/* The second stage of a play-off: the rounds in which the entrants are timed side by side. */
#include <math.h>
#include <sys/param.h>

#include "tuner/measure/stopping.h"
#include "tuner/playoff/playoff_state.h"

enum {
    ROUNDS_TO_RETIRE = 8,   /* An equal loses this many in a row only once in 256 times. */
    ROUNDS_TO_SETTLE = 20,  /* Fewer could all fall in one slow moment of the machine's. */
    MOST_ROUNDS_ALONE = 30, /* A lone entrant needs only an interval for its own time. */
    MOST_ROUNDS = 150,      /* Entrants that are still level then are as good as tied. */
    /* Judging sorts every series, so beyond MOST_ROUNDS it is done once in this many rounds. */
    JUDGING_PERIOD = 64,
};

/* Between equals, a lead of this many standard deviations comes once in about 200 times. */
static const double clear_lead = 2.8;
/* The rounds can end early once the leader's whole interval is no wider than a tie. */
static const double settled_spread = TIE_MARGIN / 2;
/* Waiting for the device to settle takes at most this share of the play-off's time. */
static const double warm_up_share = 0.25;
/* An entrant that is far behind may use this much of an equal share of the time. */
static const double laggard_share = 0.5;
/* Stolen time comes in ticks of 10 ms, so a shorter play-off would make too much of one. */
static const double least_steal_window_s = 0.1;

double finalist_spread(const struct finalist *finalist)
{
    return estimate_spread(estimate_median(finalist->times_us, finalist->samples));
}

struct estimate finalist_ratio(const struct finalist *a, const struct finalist *b)
{
    return estimate_ratio(a->times_us, b->times_us, MIN(a->samples, b->samples));
}

bool finalist_beats(const struct finalist *a, const struct finalist *b)
{
    return ratio_is_faster(finalist_ratio(a, b));
}

bool finalist_clearly_beats(const struct finalist *a, const struct finalist *b)
{
    size_t rounds = MIN(a->samples, b->samples);
    double lead = 0; /* Between equals, its standard deviation is the root of the rounds. */
    for (size_t i = 0; i < rounds; i++)
        lead += a->times_us[i] < b->times_us[i] ? 1 : -1;
    return lead >= fmin((double)rounds, clear_lead * sqrt((double)rounds)) && finalist_beats(a, b);
}

static bool is_running(const struct finalist *entrant)
{
    return !entrant->retired && !entrant->failed;
}

/* The fastest entrant that is still running: in `member`'s group, or of all if that is NULL. */
static const struct finalist *leader_of(const struct playoff *playoff,
                                        const struct finalist *member)
{
    const struct finalist *leader = NULL;
    for (size_t i = 0; i < playoff->entrant_count; i++) {
        const struct finalist *each = playoff->entrants[i];
        if (is_running(each) && (!member || each->group == member->group) &&
            (!leader || finalist_ratio(each, leader).median < 1))
            leader = each;
    }
    return leader;
}

/* Whether the entrant has had all the sampling that the request asked for. */
static bool has_enough(const struct playoff *playoff, const struct finalist *entrant)
{
    return sampling_is_met(&playoff->context->sampling, entrant->samples, entrant->timed_s);
}

/* Whether more rounds could not change how the two compare. */
static bool is_decided(const struct finalist *entrant, const struct finalist *leader)
{
    struct estimate ratio = finalist_ratio(entrant, leader);
    return finalist_clearly_beats(leader, entrant) ||
           (ratio.low > 1 / (1 + TIE_MARGIN) && ratio.high < 1 + TIE_MARGIN);
}

/* An entrant that is beaten in its group retires, unless it is a default or an incumbent, whose
 * times are wanted anyway. Any entrant retires that is far behind and has taken over `costly_s`. */
static void retire_the_beaten(struct playoff *playoff, double costly_s)
{
    const struct finalist *leader = leader_of(playoff, NULL);
    for (size_t i = 0; i < playoff->entrant_count; i++) {
        struct finalist *each = playoff->entrants[i];
        if (!is_running(each) || !has_enough(playoff, each))
            continue;
        bool beaten = each->samples >= ROUNDS_TO_RETIRE && !each->is_default &&
                      !each->is_incumbent && finalist_clearly_beats(leader_of(playoff, each), each);
        bool costly = each->samples >= A_FEW_ROUNDS && each->wall_s > costly_s &&
                      finalist_ratio(each, leader).low > FAR_BEHIND;
        each->retired = beaten || costly;
    }
}

static bool is_settled(const struct playoff *playoff, size_t rounds)
{
    const struct finalist *leader = leader_of(playoff, NULL);
    size_t running = 0;
    bool decided = rounds >= ROUNDS_TO_SETTLE;
    for (size_t i = 0; i < playoff->entrant_count; i++) {
        const struct finalist *each = playoff->entrants[i];
        if (!is_running(each))
            continue;
        if (!has_enough(playoff, each))
            return false;
        running++;
        decided = decided && is_decided(each, leader) && is_decided(each, leader_of(playoff, each));
    }
    return running == 0 || playoff->context->sampling.samples ||
           rounds >= (running == 1 ? MOST_ROUNDS_ALONE : MOST_ROUNDS) ||
           (decided && finalist_spread(leader) < settled_spread);
}

/* The first few rounds, and those that the request asked for, may use all of the budget. */
static bool has_time_for_round(const struct playoff *playoff, size_t rounds)
{
    double ends_at_s = playoff_now_s(playoff);
    bool owed = rounds < A_FEW_ROUNDS;
    for (size_t i = 0; i < playoff->entrant_count; i++) {
        const struct finalist *each = playoff->entrants[i];
        if (is_running(each)) {
            ends_at_s += each->wall_s / (double)each->samples;
            owed |= !has_enough(playoff, each);
        }
    }
    return ends_at_s <= (owed ? tuning_deadline(playoff->tuning, 1).at_s : playoff->aim_at_s);
}

/* Returns false if the rounds must end, for a fault or because the deadline has come. */
static bool take_sample(struct playoff *playoff, struct finalist *entrant)
{
    const struct trial_context *context = playoff->context;
    struct batch batch = trial_batch(context, entrant->trial_us);
    struct sample sample;
    struct verdict verdict;
    double started_s = playoff_now_s(playoff);
    playoff->faulted |= !trial_sample(context, &entrant->candidate, &batch, &playoff->deadline,
                                      &sample, &verdict, playoff->error);
    if (playoff->faulted || !playoff_note_verdict(playoff, entrant, &verdict))
        return entrant->failed && !playoff->faulted;
    entrant->times_us[entrant->samples++] = sample.time_us;
    entrant->tick_us = fmax(entrant->tick_us, sample.tick_us);
    entrant->settle_s = fmax(entrant->settle_s, sample.settle_s);
    entrant->disturbed_samples += sample.disturbed;
    entrant->timed_s += trial_call_us(context, sample.time_us) * 1e-6 * (double)batch.calls;
    entrant->wall_s += playoff_now_s(playoff) - started_s;
    return true;
}

/* `order` has room for the entrants. Returns false if the rounds must end. */
static bool play_round(struct playoff *playoff, struct rng *rng, struct finalist **order)
{
    for (size_t i = 0; i < playoff->entrant_count; i++) {
        size_t other = rng_below(rng, i + 1);
        order[i] = order[other];
        order[other] = playoff->entrants[i];
    }
    for (size_t i = 0; i < playoff->entrant_count; i++)
        if (is_running(order[i]) && !take_sample(playoff, order[i]))
            return false;
    return true;
}

/* Whether the device has yet to reach its steady speed. There is no waiting for that if the request
 * fixed the number of samples. */
static bool is_warming_up(const struct playoff *playoff, double began_s)
{
    double settle_s = 0;
    for (size_t i = 0; i < playoff->entrant_count; i++)
        if (is_running(playoff->entrants[i]))
            settle_s = fmax(settle_s, playoff->entrants[i]->settle_s);
    return !playoff->context->sampling.samples &&
           playoff_now_s(playoff) - began_s <
               fmin(settle_s, warm_up_share * (playoff->aim_at_s - began_s));
}

static void discard_samples(struct playoff *playoff)
{
    for (size_t i = 0; i < playoff->entrant_count; i++) {
        struct finalist *each = playoff->entrants[i];
        each->samples = each->disturbed_samples = 0;
        each->timed_s = each->wall_s = 0;
    }
}

static double stolen_s(const struct runner *runner)
{
    return runner->stolen_s ? runner->stolen_s(runner->self) : 0;
}

bool playoff_play_rounds(struct playoff *playoff)
{
    const struct sampling *sampling = &playoff->context->sampling;
    struct arena *arena = &playoff->tuning->arena;
    size_t count = playoff->entrant_count;
    size_t room = sampling->samples || sampling->min_time_s > 0 ? MAX_SAMPLES : MOST_ROUNDS;
    struct finalist **order = arena_array(arena, count, sizeof(struct finalist *), playoff->error);
    double *times_us = arena_array(arena, count * room, sizeof *times_us, playoff->error);
    if (!order || !times_us)
        return false;
    for (size_t i = 0; i < count; i++)
        playoff->entrants[i]->times_us = times_us + i * room;

    struct rng rng = {playoff->context->task.seed};
    double began_s = playoff_now_s(playoff), stolen_before_s = stolen_s(&playoff->context->runner);
    double costly_s = laggard_share * (playoff->aim_at_s - began_s) / (double)count;
    for (size_t rounds = 1; play_round(playoff, &rng, order); rounds++) {
        if (rounds == 1 && is_warming_up(playoff, began_s)) {
            discard_samples(playoff);
            rounds = 0;
            continue;
        }
        bool judged = rounds <= MOST_ROUNDS || rounds % JUDGING_PERIOD == 0 ||
                      rounds == MAX_SAMPLES || rounds == (size_t)sampling->samples;
        if (judged && is_settled(playoff, rounds))
            break;
        if (judged)
            retire_the_beaten(playoff, costly_s);
        if (!has_time_for_round(playoff, rounds))
            break;
    }

    for (size_t i = 0; i < count; i++) {
        struct finalist *each = playoff->entrants[i];
        if (each->samples > 0)
            each->time_us =
                estimate_widened(estimate_median(each->times_us, each->samples), each->tick_us);
    }
    playoff->stolen_share = (stolen_s(&playoff->context->runner) - stolen_before_s) /
                            fmax(playoff_now_s(playoff) - began_s, least_steal_window_s);
    return !playoff->faulted;
}
