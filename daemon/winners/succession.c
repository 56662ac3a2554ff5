#include "daemon/winners/succession.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "daemon/winners/winner_index.h"

enum { HINTED_SHAPES = 4 };

bool succession_hint(const struct node *node, const struct subject *subject, struct tuning *tuning,
                     struct error *error)
{
    struct problem *shapes = NULL;
    size_t count = 0;
    struct arena arena = {0};
    bool ok = winner_index_nearest(node, subject, HINTED_SHAPES, &shapes, &count, error);
    for (size_t i = 0; ok && i < count; i++) {
        struct subject neighbour = {shapes[i], subject->device, subject->conditions};
        struct winner *winner = NULL;
        ok = store_winners(node->store, &neighbour, &arena, &winner, error);
        for (; ok && winner; winner = winner->next) {
            struct candidate candidate;
            winner_examine(&neighbour, winner, &candidate);
            ok = tuning_hint(tuning, &candidate, error);
        }
    }
    arena_free(&arena);
    free(shapes);
    return ok;
}

bool succession_begin(struct succession *succession, const struct node *node,
                      const struct subject *subject, const struct tuning_plan *plan,
                      struct error *error)
{
    *succession =
        (struct succession){node, subject, plan->kernels, .kernel_count = plan->kernel_count};
    struct provenance *provenances = succession->provenances =
        arena_array(&succession->arena, plan->kernel_count, sizeof *provenances, error);
    /* A kernel that cannot run has no winner to stamp. */
    for (size_t i = 0; provenances && i < plan->kernel_count; i++)
        if (!device_provenance(subject->device, plan->kernels[i], &provenances[i],
                               &(struct error){0}))
            provenances[i].source[0] = '\0';
    return provenances != NULL;
}

bool succession_load(struct succession *succession, struct error *error)
{
    const struct node *node = succession->node;
    const struct subject *subject = succession->subject;
    struct rejections rejections;
    struct arena *arena = &succession->arena;
    struct winner *winners = NULL;
    size_t count = 0;
    if (!store_winners(node->store, subject, arena, &winners, error))
        return false;
    for (const struct winner *winner = winners; winner; winner = winner->next)
        count++;
    if (!(succession->incumbents = arena_array(arena, count, sizeof(struct incumbent), error)) ||
        !(succession->seats = arena_array(arena, count, sizeof(struct seat), error)))
        return false;
    bool ok = rejections_at(node, subject, &rejections, error);
    succession->count = 0;
    for (const struct winner *winner = winners; winner; winner = winner->next) {
        struct incumbent *incumbent = &succession->incumbents[succession->count];
        const char *stale = winner_examine(subject, winner, &incumbent->candidate);
        if (!stale && rejections_have(&rejections, candidate_id(winner->kernel, &winner->config)))
            stale = "the stored winner had failed a check";
        succession->seats[succession->count++] = (struct seat){winner, stale};
        incumbent->time_us = winner->time_us.median;
        incumbent->noisy = winner->noisy;
        incumbent->stale = stale;
    }
    free(rejections.ids);
    return ok;
}

static bool find_provenance(const struct succession *succession, const struct kernel *kernel,
                            struct provenance *provenance, struct error *error)
{
    for (size_t i = 0; i < succession->kernel_count; i++)
        if (succession->kernels[i] == kernel && succession->provenances[i].source[0]) {
            *provenance = succession->provenances[i];
            return true;
        }
    return device_provenance(succession->subject->device, kernel, provenance, error);
}

static void stamp_with_now(struct winner *winner)
{
    struct timespec now;
    struct tm time;
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(winner->measured_at, sizeof winner->measured_at, "%Y-%m-%dT%H:%M:%S",
             gmtime_r(&now.tv_sec, &time));
    text_append(winner->measured_at, sizeof winner->measured_at, ".%03ldZ", now.tv_nsec / 1000000);
}

static bool take_figures(struct succession *succession, const struct standing *standing,
                         bool keeps_ties, struct winner *winner, struct error *error)
{
    const struct finalist *measured = standing->measured;
    const struct kernel *kernel = measured->candidate.kernel;
    text_copy(winner->kernel, sizeof winner->kernel, kernel->name);
    winner->library = kernel->library;
    winner->config = measured->candidate.config;
    winner->time_us = measured->time_us;
    winner->samples = measured->samples;
    winner->noisy = standing->noisy;
    winner->origin[0] = '\0';
    stamp_with_now(winner);
    if (!standing->kept || standing->kept->stale || !isnan(measured->speedup_vs_default))
        winner->speedup_vs_default = measured->speedup_vs_default;
    if (!find_provenance(succession, kernel, &winner->provenance, error))
        return false;
    if (keeps_ties)
        return true;
    char *ties = json_print(
        wire_scores(standing->ties, standing->tie_count, &succession->subject->problem), error);
    winner->ties = ties ? arena_text(&succession->arena, ties, error) : NULL;
    free(ties);
    return winner->ties != NULL;
}

/* Why the first of the standings is a new winner, or a stale one timed again; NULL if neither. */
static const char *reason_for_change(const struct succession *succession,
                                     const struct outcome *outcome)
{
    const struct incumbent *former = succession->incumbents;
    if (outcome->standing_count == 0)
        return NULL;
    if (outcome->standings[0].kept == former)
        return outcome->standings[0].measured ? succession->seats[0].stale : NULL;
    if (succession->count == 0)
        return "it was the first";
    if (succession->seats[0].stale)
        return succession->seats[0].stale;
    return outcome->overturned_winner ? "the one before it failed its checks"
                                      : "it beat the one before it";
}

bool succession_settle(struct succession *succession, const struct outcome *outcome, int64_t job_id,
                       bool narrow, struct error *error)
{
    struct winner *winners =
        arena_array(&succession->arena, outcome->standing_count, sizeof *winners, error);
    if (!winners)
        return false;
    for (size_t i = 0; i < outcome->standing_count; i++) {
        const struct standing *standing = &outcome->standings[i];
        if (standing->kept)
            winners[i] = *succession->seats[standing->kept - succession->incumbents].winner;
        winners[i].left_from[0] = '\0';
        winners[i].next = i + 1 < outcome->standing_count ? &winners[i + 1] : NULL;
        if (!standing->measured)
            continue;
        winners[i].job_id = job_id;
        bool keeps_ties = narrow && standing->kept && !standing->kept->stale;
        if (!take_figures(succession, standing, keeps_ties, &winners[i], error))
            return false;
    }
    succession->offer =
        (struct winner_offer){.ranking.winners = outcome->standing_count ? winners : NULL,
                              .is_from_playoff = true,
                              .catalog = succession->subject->problem.op->catalog,
                              .ranked = succession->count ? succession->seats[0].winner : NULL,
                              .reason = reason_for_change(succession, outcome)};
    winner_key_of(succession->subject, &succession->offer.ranking.key);
    return true;
}

bool succession_store(struct connection *writer, void *succession, struct error *error)
{
    const struct succession *settled = succession;
    enum winner_change change = WINNER_KEPT;
    return winner_update(settled->node, NULL, writer, &settled->offer, &change, error);
}

void succession_free(struct succession *succession)
{
    arena_free(&succession->arena);
}
