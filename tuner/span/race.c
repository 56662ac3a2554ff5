#include "tuner/span/race.h"

#include <math.h>

/* A candidate leaves if its first sample takes this many times as long as the leader's. */
static const double hopeless_factor = 2;
/* After later rounds, it leaves if its best sample takes this many times as long as the leader's.
 */
static const double behind_factor = 1.2;

static struct trial_context context_of(const struct race *race, const struct racer *racer)
{
    struct trial_context context = race->context;
    context.task.problem.varying = racer->varying;
    return context;
}

/* Builds and checks a racer, and takes the time of a call, by which its batches are sized. */
static bool start_racer(const struct race *race, struct racer *racer,
                        const struct deadline *deadline, struct error *error)
{
    struct trial_context context = context_of(race, racer);
    const struct runner *runner = &context.runner;
    struct trial *trial = &racer->trial;
    struct sample call = {0};
    verdict_pass(&trial->verdict);
    bool ok = runner->is_built(runner->self, &context.task, &trial->candidate) ||
              runner->build(runner->self, &context.task, trial, 1, deadline, error);
    if (ok && trial->verdict.status == TRIAL_OK && racer->needs_check)
        ok = runner->check(runner->self, &context.task, &trial->candidate, deadline, &call,
                           &trial->verdict, error);
    else if (ok && trial->verdict.status == TRIAL_OK) {
        context.task.check = (struct check){0};
        ok = runner->sample(runner->self, &context.task, &trial->candidate,
                            &(struct batch){.calls = 1}, deadline, &call, &trial->verdict, error);
    }
    trial->time_us = estimate_exact(call.time_us);
    return ok;
}

/* A first call is cold, so a batch that was sized by it may be too short to count. */
static bool sample_racer(const struct race *race, struct racer *racer,
                         const struct deadline *deadline, struct error *error)
{
    struct trial_context context = context_of(race, racer);
    struct trial *trial = &racer->trial;
    struct sample sample = {0};
    context.task.check = (struct check){0};
    for (int take = 0; take < 2; take++) {
        struct batch batch = trial_batch(&context, trial->time_us.low);
        if (!trial_sample(&context, &trial->candidate, &batch, deadline, &sample, &trial->verdict,
                          error))
            return false;
        if (trial->verdict.status != TRIAL_OK)
            return true;
        trial->time_us.low =
            racer->samples ? fmin(trial->time_us.low, sample.time_us) : sample.time_us;
        if (trial_batch(&context, sample.time_us).calls <= 2 * batch.calls)
            break;
    }
    racer->times_us[racer->samples++] = sample.time_us;
    racer->disturbed_samples += sample.disturbed;
    return true;
}

/* Returns how many are left in the race. */
static size_t list_racing(const struct race *race, size_t round, struct rng *rng,
                          struct racer **order)
{
    double leader_us = INFINITY;
    size_t count = 0;
    for (size_t i = 0; round > 0 && i < race->count; i++)
        if (race->racers[i].trial.verdict.status == TRIAL_OK &&
            !race->racers[i].trial.candidate.kernel->library)
            leader_us = fmin(leader_us, race->racers[i].trial.time_us.low);
    for (struct racer *each = race->racers; each < race->racers + race->count; each++) {
        if (each->trial.verdict.status != TRIAL_OK || each->samples < round ||
            each->trial.time_us.low > leader_us * (round > 1 ? behind_factor : hopeless_factor))
            continue;
        size_t other = rng_below(rng, count + 1);
        order[count++] = order[other];
        order[other] = each;
    }
    return count;
}

bool race_run(const struct race *race, struct rng *rng, struct error *error)
{
    struct deadline deadline = {INFINITY, race->cancel};
    struct racer *order[race->count + 1];
    memset(order, 0, sizeof order);
    for (size_t i = 0; i < race->count; i++)
        if (!start_racer(race, &race->racers[i], &deadline, error))
            return false;
    for (size_t round = 0;
         round == 0 || (round < race->rounds && clock_now_s(race->context.clock) < race->until_s);
         round++)
        for (size_t i = 0, count = list_racing(race, round, rng, order); i < count; i++)
            if (!sample_racer(race, order[i], &deadline, error))
                return false;
    for (struct racer *each = race->racers; each < race->racers + race->count; each++)
        if (each->trial.verdict.status == TRIAL_OK)
            each->trial.time_us = estimate_median(each->times_us, each->samples);
    return true;
}
