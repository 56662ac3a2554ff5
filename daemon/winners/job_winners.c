#include "daemon/winners/job_winners.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "daemon/winners/winner_index.h"

enum { HINTED_SHAPES = 4 };

bool job_winners_hint(const struct node *node, const struct subject *subject, struct tuning *tuning,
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

bool job_winners_add_span_pick(const struct node *node, const struct subject *subject,
                               struct tuning_plan *plan, struct candidate *pick,
                               struct arena *arena, struct error *error)
{
    struct selected_winner selected;
    pick->kernel = NULL;
    if (!lookup_answer(node, &(struct lookup){.subject = *subject}, arena, &selected, error))
        return false;
    if (selected.winner && selected.span.op && selected_winner_covers(&selected, &subject->problem))
        winner_examine(subject, selected.winner, pick);
    for (size_t i = 0; i < plan->kernel_count; i++)
        if (plan->kernels[i] == pick->kernel)
            return true;
    if (!pick->kernel)
        return true;
    const struct config *config = &selected.winner->config;
    const struct kernel **kernels =
        arena_array(arena, plan->kernel_count + 1, sizeof(const struct kernel *), error);
    struct override *overrides = arena_array(arena, config->count, sizeof *overrides, error);
    if (!kernels || !overrides)
        return false;
    kernels[0] = pick->kernel;
    memcpy(kernels + 1, plan->kernels, plan->kernel_count++ * sizeof(const struct kernel *));
    for (size_t i = 0; i < config->count; i++) {
        overrides[i] =
            (struct override){.values = &config->knobs[i].value, .count = 1, .only = pick->kernel};
        text_copy(overrides[i].knob, sizeof overrides[i].knob, config->knobs[i].name);
    }
    plan->kernels = kernels;
    plan->overrides = (struct overrides){overrides, config->count};
    return true;
}

bool job_winners_begin(struct job_winners *job_winners, const struct node *node,
                       const struct subject *subject, const struct tuning_plan *plan,
                       struct error *error)
{
    *job_winners =
        (struct job_winners){node, subject, plan->kernels, .kernel_count = plan->kernel_count};
    struct provenance *provenances = job_winners->provenances =
        arena_array(&job_winners->arena, plan->kernel_count, sizeof *provenances, error);
    /* A kernel that cannot run will have no winner, so it needs no provenance. */
    for (size_t i = 0; provenances && i < plan->kernel_count; i++)
        if (!device_provenance(subject->device, plan->kernels[i], &provenances[i],
                               &(struct error){0}))
            provenances[i].source[0] = '\0';
    return provenances != NULL;
}

bool job_winners_load(struct job_winners *job_winners, struct error *error)
{
    const struct node *node = job_winners->node;
    const struct subject *subject = job_winners->subject;
    struct rejections rejections;
    struct arena *arena = &job_winners->arena;
    struct winner *winners = NULL;
    size_t count = 0;
    if (!store_winners(node->store, subject, arena, &winners, error))
        return false;
    for (const struct winner *winner = winners; winner; winner = winner->next)
        count++;
    if (!(job_winners->incumbents = arena_array(arena, count, sizeof(struct incumbent), error)))
        return false;
    bool ok = rejections_at(node, subject, false, &rejections, error);
    job_winners->count = 0;
    job_winners->stored = winners;
    for (const struct winner *winner = winners; winner; winner = winner->next) {
        struct incumbent *incumbent = &job_winners->incumbents[job_winners->count++];
        const char *stale = winner_examine(subject, winner, &incumbent->candidate);
        if (!stale && rejections_have(&rejections, candidate_id(winner->kernel, &winner->config)))
            stale = "the stored winner had failed a check";
        incumbent->time_us = winner->time_us.median;
        incumbent->noisy = winner->noisy;
        incumbent->stale = stale;
    }
    free(rejections.ids);
    return ok;
}

static bool find_provenance(const struct job_winners *job_winners, const struct kernel *kernel,
                            struct provenance *provenance, struct error *error)
{
    for (size_t i = 0; i < job_winners->kernel_count; i++)
        if (job_winners->kernels[i] == kernel && job_winners->provenances[i].source[0]) {
            *provenance = job_winners->provenances[i];
            return true;
        }
    return device_provenance(job_winners->subject->device, kernel, provenance, error);
}

static void set_measured_at(struct winner *winner)
{
    struct timespec now;
    struct tm time;
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(winner->measured_at, sizeof winner->measured_at, "%Y-%m-%dT%H:%M:%S",
             gmtime_r(&now.tv_sec, &time));
    text_append(winner->measured_at, sizeof winner->measured_at, ".%03ldZ", now.tv_nsec / 1000000);
}

static bool take_figures(struct job_winners *job_winners, const struct standing *standing,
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
    set_measured_at(winner);
    if (!standing->kept || standing->kept->stale || !isnan(measured->speedup_vs_default))
        winner->speedup_vs_default = measured->speedup_vs_default;
    if (!find_provenance(job_winners, kernel, &winner->provenance, error))
        return false;
    if (keeps_ties)
        return true;
    char *ties = json_print(
        wire_timings(standing->ties, standing->tie_count, &job_winners->subject->problem), error);
    winner->ties = ties ? arena_text(&job_winners->arena, ties, error) : NULL;
    free(ties);
    return winner->ties != NULL;
}

/* Returns why the first of the standings is a new winner, or was stale and has been timed again.
 * Returns NULL if it is neither. */
static const char *reason_for_change(const struct job_winners *job_winners,
                                     const struct outcome *outcome)
{
    const struct incumbent *former = job_winners->incumbents;
    if (outcome->standing_count == 0)
        return NULL;
    if (job_winners->count == 0)
        return "it was the first";
    if (outcome->standings[0].kept && outcome->standings[0].kept == former)
        return outcome->standings[0].measured ? former->stale : NULL;
    if (former->stale)
        return former->stale;
    return outcome->overturned_winner ? "the one before it failed its checks"
                                      : "it beat the one before it";
}

bool job_winners_make_offer(struct job_winners *job_winners, const struct outcome *outcome,
                            int64_t job_id, bool narrow, struct error *error)
{
    struct winner *winners =
        arena_array(&job_winners->arena, outcome->standing_count, sizeof *winners, error);
    if (!winners)
        return false;
    for (size_t i = 0; i < outcome->standing_count; i++) {
        const struct standing *standing = &outcome->standings[i];
        const struct winner *stored = job_winners->stored;
        for (size_t j = 0; stored; j++, stored = stored->next)
            if (standing->kept == &job_winners->incumbents[j])
                winners[i] = *stored;
        winners[i].left_from[0] = '\0';
        winners[i].next = i + 1 < outcome->standing_count ? &winners[i + 1] : NULL;
        if (!standing->measured)
            continue;
        winners[i].job_id = job_id;
        bool keeps_ties = narrow && standing->kept && !standing->kept->stale;
        if (!take_figures(job_winners, standing, keeps_ties, &winners[i], error))
            return false;
    }
    job_winners->offer =
        (struct winner_offer){.ranking.winners = outcome->standing_count ? winners : NULL,
                              .is_from_playoff = true,
                              .catalog = job_winners->subject->problem.op->catalog,
                              .ranked = job_winners->stored,
                              .reason = reason_for_change(job_winners, outcome)};
    winner_key_of(job_winners->subject, &job_winners->offer.ranking.key);
    return true;
}

/* Each kernel's entry has its timing on the largest shape, and the entry with the largest comes
 * first. */
bool job_winners_offer_span(struct job_winners *job_winners, const struct selector *selector,
                            bool noisy, int64_t job_id, struct error *error)
{
    const struct op *op = job_winners->subject->problem.op;
    struct winner *winners = arena_array(&job_winners->arena, MAX_SELECTED, sizeof *winners, error);
    size_t count = 0;
    while (winners) {
        const struct selector_timing *largest = NULL;
        for (const struct selector_timing *each = selector->timings;
             each < selector->timings + selector->timing_count; each++) {
            bool is_new =
                !largest || selector_product((1U << op->dim_count) - 1, each->dims) >
                                selector_product((1U << op->dim_count) - 1, largest->dims);
            for (size_t i = 0; i < count; i++)
                is_new &= strcmp(winners[i].kernel, selector->kernel_names[each->candidate]) != 0;
            largest = is_new ? each : largest;
        }
        if (!largest)
            break;
        struct finalist timed = {selector->candidates[largest->candidate], largest->time_us,
                                 largest->samples, .speedup_vs_default = NAN};
        if (!take_figures(job_winners, &(struct standing){.measured = &timed, .noisy = noisy},
                          false, &winners[count], error))
            return false;
        winners[count].job_id = job_id;
        if (count++ > 0)
            winners[count - 2].next = &winners[count - 1];
    }
    char *text = winners ? selector_print(selector, op, error) : NULL;
    bool ok = text && (winners->selector = arena_text(&job_winners->arena, text, error));
    free(text);
    job_winners->offer = (struct winner_offer){
        .ranking.winners = winners, .ranked = job_winners->stored, .reason = "its span was tuned"};
    winner_key_of(job_winners->subject, &job_winners->offer.ranking.key);
    return ok;
}

static bool store_offer(struct connection *writer, void *job_winners, struct error *error)
{
    const struct job_winners *offering = job_winners;
    enum winner_change change = WINNER_KEPT;
    return winner_update(offering->node, "", writer, &offering->offer, offering->may_probe, &change,
                         error);
}

bool job_winners_put_result(const struct node *node, const struct result_row *result,
                            struct job_winners *job_winners, struct error *error)
{
    while (!store_put_result(node->store, result, job_winners ? store_offer : NULL, job_winners,
                             error))
        if (!job_winners || !winner_update_probe(node, &job_winners->may_probe, error))
            return false;
    return true;
}

void job_winners_free(struct job_winners *job_winners)
{
    arena_free(&job_winners->arena);
}
