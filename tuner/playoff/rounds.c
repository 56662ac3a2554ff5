#include "tuner/playoff/rounds.h"

#include <math.h>
#include <sys/param.h>

#include "tuner/measure/stopping.h"

enum {
    ROUNDS_TO_RETIRE = 8,
    ROUNDS_TO_SETTLE = 20,
    MOST_ROUNDS_ALONE = 30,
    MOST_ROUNDS = 150,
};

struct estimate entrant_time_us(const struct entrant *entrant)
{
    return estimate_widened(estimate_median(entrant->times_us, entrant->rounds), entrant->tick_us);
}

double entrant_spread(const struct entrant *entrant)
{
    return estimate_spread(estimate_median(entrant->times_us, entrant->rounds));
}

struct estimate entrant_ratio(const struct entrant *a, const struct entrant *b)
{
    return estimate_ratio(a->times_us, b->times_us, MIN(a->rounds, b->rounds));
}

bool entrant_beats(const struct entrant *a, const struct entrant *b)
{
    return ratio_is_faster(entrant_ratio(a, b));
}

bool entrant_clearly_beats(const struct entrant *a, const struct entrant *b)
{
    size_t rounds = MIN(a->rounds, b->rounds);
    double lead = 0; /* between equals, its standard deviation is the root of the rounds */
    for (size_t i = 0; i < rounds; i++)
        lead += a->times_us[i] < b->times_us[i] ? 1 : -1;
    return lead >= fmin((double)rounds, 2.8 * sqrt((double)rounds)) && entrant_beats(a, b);
}

static bool is_running(const struct entrant *entrant)
{
    return !entrant->retired && !entrant->failed;
}

/* Of the entrants still running: of all, or of those in the group of `member`. */
static const struct entrant *leader_of(const struct playoff *playoff, const struct entrant *member)
{
    const struct entrant *leader = NULL;
    for (size_t i = 0; i < playoff->count; i++) {
        const struct entrant *each = &playoff->entrants[i];
        if (is_running(each) && (!member || each->group == member->group) &&
            (!leader || entrant_ratio(each, leader).median < 1))
            leader = each;
    }
    return leader;
}

static bool has_enough(const struct playoff *playoff, const struct entrant *entrant)
{
    return sampling_is_met(&playoff->sampling, entrant->rounds, entrant->timed_s);
}

/* Whether more rounds could not change how the two compare. */
static bool is_decided(const struct entrant *entrant, const struct entrant *leader)
{
    struct estimate ratio = entrant_ratio(entrant, leader);
    return entrant_clearly_beats(leader, entrant) ||
           (ratio.low > 1 / (1 + TIE_MARGIN) && ratio.high < 1 + TIE_MARGIN);
}

/* One that is beaten in its group leaves, and so does one that is far behind and slow to time. */
static void retire_the_beaten(struct playoff *playoff, double costly_s)
{
    const struct entrant *leader = leader_of(playoff, NULL);
    for (size_t i = 0; i < playoff->count; i++) {
        struct entrant *each = &playoff->entrants[i];
        if (!is_running(each) || !has_enough(playoff, each))
            continue;
        bool beaten = each->rounds >= ROUNDS_TO_RETIRE && !each->stays &&
                      entrant_clearly_beats(leader_of(playoff, each), each);
        bool costly = each->rounds >= A_FEW_ROUNDS && each->wall_s > costly_s &&
                      entrant_ratio(each, leader).low > FAR_BEHIND;
        each->retired = beaten || costly;
    }
}

static bool is_settled(const struct playoff *playoff, size_t rounds)
{
    const struct entrant *leader = leader_of(playoff, NULL);
    size_t running = 0;
    bool decided = rounds >= ROUNDS_TO_SETTLE;
    for (size_t i = 0; i < playoff->count; i++) {
        const struct entrant *each = &playoff->entrants[i];
        if (!is_running(each))
            continue;
        if (!has_enough(playoff, each))
            return false;
        running++;
        decided = decided && is_decided(each, leader) && is_decided(each, leader_of(playoff, each));
    }
    return running == 0 || playoff->sampling.samples ||
           rounds >= (running == 1 ? MOST_ROUNDS_ALONE : MOST_ROUNDS) ||
           (decided && entrant_spread(leader) < TIE_MARGIN / 2);
}

static bool has_time_for_round(const struct playoff *playoff, size_t rounds)
{
    double ends_at_s = clock_now_s(playoff->clock);
    bool owed = rounds < A_FEW_ROUNDS;
    for (size_t i = 0; i < playoff->count; i++) {
        const struct entrant *each = &playoff->entrants[i];
        if (is_running(each)) {
            ends_at_s += each->wall_s / (double)each->rounds;
            owed |= !has_enough(playoff, each);
        }
    }
    return ends_at_s <= (owed ? playoff->end_at_s : playoff->aim_at_s);
}

static bool play_round(struct playoff *playoff, size_t *order)
{
    for (size_t i = 0; i < playoff->count; i++) {
        size_t other = rng_below(playoff->rng, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    for (size_t i = 0; i < playoff->count; i++) {
        struct entrant *entrant = &playoff->entrants[order[i]];
        if (!is_running(entrant))
            continue;
        struct sample sample;
        int64_t calls = 0;
        double started_s = clock_now_s(playoff->clock);
        enum take take = playoff->take(playoff->context, order[i], &sample, &calls);
        if (take == TAKE_STOPPED)
            return false;
        entrant->failed = take == TAKE_FAILED;
        if (entrant->failed)
            continue;
        entrant->times_us[entrant->rounds++] = sample.time_us;
        entrant->tick_us = fmax(entrant->tick_us, sample.tick_us);
        entrant->settle_s = fmax(entrant->settle_s, sample.settle_s);
        entrant->disturbed_rounds += sample.disturbed;
        entrant->timed_s += sample.time_us * 1e-6 * (double)calls;
        entrant->wall_s += clock_now_s(playoff->clock) - started_s;
    }
    return true;
}

/* Whether the device has yet to reach its steady speed. The wait takes at most a quarter of the
 * play-off's time, and none if the request fixed the number of samples. */
static bool is_warming_up(const struct playoff *playoff, double began_s)
{
    double settle_s = 0;
    for (size_t i = 0; i < playoff->count; i++)
        if (is_running(&playoff->entrants[i]))
            settle_s = fmax(settle_s, playoff->entrants[i].settle_s);
    return !playoff->sampling.samples && clock_now_s(playoff->clock) - began_s <
                                             fmin(settle_s, (playoff->aim_at_s - began_s) / 4);
}

static void discard_rounds(struct playoff *playoff)
{
    for (struct entrant *each = playoff->entrants; each < playoff->entrants + playoff->count;
         each++) {
        each->rounds = each->disturbed_rounds = 0;
        each->timed_s = each->wall_s = 0;
    }
}

bool playoff_run(struct playoff *playoff, struct arena *arena, struct error *error)
{
    bool by_hand = playoff->sampling.samples || playoff->sampling.min_time_s > 0;
    size_t *order = arena_array(arena, playoff->count, sizeof *order, error);
    if (!order)
        return false;
    for (size_t i = 0; i < playoff->count; i++) {
        playoff->entrants[i].times_us =
            arena_array(arena, by_hand ? MAX_SAMPLES : MOST_ROUNDS, sizeof(double), error);
        if (!playoff->entrants[i].times_us)
            return false;
    }
    double began_s = clock_now_s(playoff->clock);
    double costly_s = (playoff->aim_at_s - began_s) / 2 / (double)playoff->count;
    for (size_t rounds = 1; play_round(playoff, order); rounds++) {
        if (rounds == 1 && is_warming_up(playoff, began_s)) {
            discard_rounds(playoff);
            rounds = 0;
            continue;
        }
        /* Judging sorts every series, so in a long play-off it is not done at every round. */
        bool judged = rounds <= MOST_ROUNDS || rounds % 64 == 0 || rounds == MAX_SAMPLES ||
                      rounds == (size_t)playoff->sampling.samples;
        if (judged && is_settled(playoff, rounds))
            break;
        if (judged)
            retire_the_beaten(playoff, costly_s);
        if (!has_time_for_round(playoff, rounds))
            break;
    }
    return true;
}
