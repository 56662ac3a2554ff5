#include "daemon/winners/succession.h"

#include <math.h>
#include <stdlib.h>

#include "daemon/winners/atlas.h"

enum { HINTED_SHAPES = 4 };

bool succession_hint(const struct node *node, const struct subject *subject, struct tuning *tuning,
                     struct error *error)
{
    struct tuned_shape *shapes = NULL;
    size_t count = 0;
    struct arena arena = {0};
    bool ok = atlas_nearest(node, subject, HINTED_SHAPES, &shapes, &count, error);
    for (size_t i = 0; ok && i < count; i++) {
        struct subject neighbour = {shapes[i].problem, subject->device, subject->conditions};
        struct winner *winner = NULL;
        ok = store_winners(node->store, &neighbour, &arena, &winner, error);
        for (; ok && winner; winner = winner->next) {
            struct candidate candidate;
            winner_examine(node, &neighbour, winner, &candidate);
            ok = tuning_hint(tuning, &candidate, error);
        }
    }
    arena_free(&arena);
    free(shapes);
    return ok;
}

bool succession_load(struct succession *succession, const struct node *node,
                     const struct subject *subject, struct error *error)
{
    *succession = (struct succession){.node = node, .subject = subject};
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
    for (const struct winner *winner = winners; winner; winner = winner->next) {
        struct incumbent *incumbent = &succession->incumbents[succession->count];
        const char *stale = winner_examine(node, subject, winner, &incumbent->candidate);
        succession->seats[succession->count++] = (struct seat){winner, stale};
        incumbent->time_us = winner->time_us.median;
        incumbent->noisy = winner->noisy;
        incumbent->stale = stale != NULL;
    }
    return true;
}

static bool take_figures(struct succession *succession, const struct standing *standing,
                         bool keeps_ties, struct winner *winner, struct error *error)
{
    const struct measured *measured = standing->measured;
    const struct kernel *kernel = measured->candidate.kernel;
    text_copy(winner->kernel, sizeof winner->kernel, kernel->name);
    winner->library = kernel->library;
    winner->config = measured->candidate.config;
    winner->time_us = measured->time_us;
    winner->samples = measured->samples;
    winner->noisy = standing->noisy;
    winner->measured_at[0] = winner->origin[0] = '\0';
    if (!standing->kept || !isnan(standing->speedup_vs_default))
        winner->speedup_vs_default = standing->speedup_vs_default;
    if (!device_provenance(succession->subject->device, kernel, &winner->provenance, error))
        return false;
    if (keeps_ties)
        return true;
    char *ties = json_print(
        wire_scores(standing->ties, standing->tie_count, &succession->subject->problem), error);
    winner->ties = ties ? arena_text(&succession->arena, ties, error) : NULL;
    free(ties);
    return winner->ties != NULL;
}

/* Why the first of the standings has the place that another had; NULL if it had it already. */
static const char *reason_for_change(const struct succession *succession,
                                     const struct outcome *outcome)
{
    const struct incumbent *former = succession->incumbents;
    if (outcome->standing_count == 0 || outcome->standings[0].kept == former)
        return NULL;
    if (succession->count == 0)
        return "it was the first";
    if (succession->seats[0].stale)
        return succession->seats[0].stale;
    return outcome->overturned_winner ? "the one before it failed its checks"
                                      : "it beat the one before it";
}

bool succession_settle(struct succession *succession, const struct outcome *outcome, int64_t job_id,
                       bool narrow, struct winners_update *update, struct error *error)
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
        if (!take_figures(succession, standing, narrow && standing->kept, &winners[i], error))
            return false;
    }
    *update = (struct winners_update){succession->subject, outcome->standing_count ? winners : NULL,
                                      reason_for_change(succession, outcome)};
    return true;
}

bool succession_is_outdated(const struct succession *succession)
{
    const struct node *newest = node_hold_newest(succession->node);
    bool is_outdated = false;
    for (size_t i = 0; newest != succession->node && i < succession->count; i++) {
        const struct seat *seat = &succession->seats[i];
        const struct kernel *kernel =
            catalog_kernel(newest->catalog, seat->winner->kernel, NULL, NULL);
        struct provenance now;
        struct error ignored;
        is_outdated |= seat->stale && kernel &&
                       device_provenance(succession->subject->device, kernel, &now, &ignored) &&
                       !provenance_change(&seat->winner->provenance, &now);
    }
    node_release(newest);
    return is_outdated;
}

void succession_free(struct succession *succession)
{
    arena_free(&succession->arena);
}
