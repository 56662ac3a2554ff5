/* The last stage of a play-off: the best of each subspace, the new order of the stored winners, and
 * whether the times are to be trusted. While they are being ranked, a standing stands for a
 * finalist, an incumbent, or an incumbent that is a finalist too. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tuner/catalog/source.h"
#include "tuner/playoff/playoff_state.h"

#define ANY_SUBSPACE SIZE_MAX

enum {
    ROUNDS_TO_DISPLACE = 8, /* With fewer, even winning every round could be luck. */
    MAX_TIES = 16,          /* Ties are stored with the winner, so their list is kept short. */
};

/* A result is noisy if the fastest time's interval reaches further than this share to each side. */
static const double widest_quiet_spread = 0.1;
/* It is noisy if trials were faster than the play-off by this factor, which is more than luck. */
static const double largest_quiet_slowdown = 1.4;
/* It is noisy if a hypervisor took this share of the cores' time from a candidate with threads. */
static const double largest_quiet_steal = 0.2;

static bool was_played(const struct finalist *finalist)
{
    return finalist && finalist->samples > 0;
}

static double time_of(const struct standing *standing)
{
    return standing->measured ? standing->measured->time_us.median : standing->kept->time_us;
}

static const struct kernel *kernel_of(const struct standing *standing)
{
    return standing->measured ? standing->measured->candidate.kernel
                              : standing->kept->candidate.kernel;
}

/* Whether `a` takes the place of `b`. */
static bool beats(const struct playoff *playoff, const struct standing *a, const struct standing *b)
{
    if (!kernel_of(a) || !kernel_of(b))
        return kernel_of(a) != NULL;
    if (!a->measured && !b->measured)
        return false;
    /* Where only the margin for threads lies between them, the one without threads is the better. A
     * stored winner keeps its place within half of that margin, so that the answer does not flip.
     */
    if (was_played(a->measured) && was_played(b->measured)) {
        double more_us = candidate_thread_margin_us(&a->measured->candidate) -
                         candidate_thread_margin_us(&b->measured->candidate);
        double lead_us = time_of(b) * (1 - finalist_ratio(a->measured, b->measured).median);
        if (more_us > 0 && lead_us < more_us)
            return false;
        if (more_us < 0 && lead_us <= 0)
            return -lead_us < -more_us * (b->measured->is_incumbent ? 0.5 : 1) &&
                   !(playoff->noisy && b->kept);
    }
    /* Noise only adds time, so even a doubtful result is better if it is well under a quiet one. */
    size_t rounds =
        a->measured && b->measured ? MIN(a->measured->samples, b->measured->samples) : 0;
    if ((playoff->noisy || rounds < ROUNDS_TO_DISPLACE) && b->kept && !b->kept->noisy &&
        time_of(a) * UNPAIRED_MARGIN > (b->kept->stale ? time_of(b) : b->kept->time_us))
        return false;
    if (rounds == 0)
        return time_of(a) * UNPAIRED_MARGIN < time_of(b);
    return b->measured->is_incumbent ? finalist_clearly_beats(a->measured, b->measured)
                                     : finalist_beats(a->measured, b->measured);
}

/* Brings the best to the front, and keeps the order of the rest. The first holds its place unless
 * it is beaten, so among equals the answer does not change from run to run. */
static void promote_best(const struct playoff *playoff, struct standing *list, size_t count)
{
    size_t holder = 0;
    for (size_t pass = 0; pass < count; pass++) {
        size_t challenger = holder;
        for (size_t i = 0; i < count; i++)
            if (beats(playoff, &list[i], &list[holder]) &&
                (challenger == holder || time_of(&list[i]) < time_of(&list[challenger])))
                challenger = i;
        if (challenger == holder)
            break;
        holder = challenger;
    }
    struct standing best = list[holder];
    memmove(list + 1, list, holder * sizeof *list);
    list[0] = best;
}

/* Those that were timed in the rounds come first, as a trial's time is biased low. */
static int by_played_then_time(const void *a, const void *b)
{
    const struct standing *x = a, *y = b;
    if (was_played(x->measured) != was_played(y->measured))
        return was_played(x->measured) ? -1 : 1;
    return (time_of(x) > time_of(y)) - (time_of(x) < time_of(y));
}

static int by_time(const void *a, const void *b)
{
    double x = (*(const struct finalist *const *)a)->time_us.median;
    double y = (*(const struct finalist *const *)b)->time_us.median;
    return (x > y) - (x < y);
}

static const struct incumbent *incumbent_of(const struct playoff *playoff,
                                            const struct kernel *kernel)
{
    for (size_t i = 0; i < playoff->incumbent_count; i++)
        if (playoff->incumbents[i].candidate.kernel == kernel && !playoff->evicted[i])
            return &playoff->incumbents[i];
    return NULL;
}

/* NULL if the incumbent is NULL, is not a finalist, or has failed. */
static const struct finalist *finalist_of(const struct playoff *playoff,
                                          const struct incumbent *incumbent)
{
    const struct finalist *finalist =
        incumbent ? playoff_find(playoff, &incumbent->candidate) : NULL;
    return finalist && !finalist->failed ? finalist : NULL;
}

static bool competes(const struct finalist *finalist, const struct kernel *kernel, size_t subspace)
{
    return finalist->candidate.kernel == kernel && finalist->eligible && !finalist->failed &&
           (subspace == ANY_SUBSPACE || finalist->subspace == subspace);
}

/* The kernel's best in a subspace, among those that the request allows, or NULL if none passed. */
static const struct finalist *best_of(const struct playoff *playoff, const struct kernel *kernel,
                                      size_t subspace)
{
    const struct finalist *holder = finalist_of(playoff, incumbent_of(playoff, kernel));
    struct standing *list = playoff->scratch;
    size_t count = 0, holders = holder && competes(holder, kernel, subspace);
    if (holders)
        list[count++] = (struct standing){.measured = holder};
    for (size_t i = 0; i < playoff->finalist_count; i++) {
        const struct finalist *each = &playoff->finalists[i];
        if (competes(each, kernel, subspace) && each != holder)
            list[count++] = (struct standing){.measured = each};
    }
    if (count == 0)
        return NULL;
    qsort(list + holders, count - holders, sizeof *list, by_played_then_time);
    promote_best(playoff, list, count);
    return list[0].measured;
}

/* With no `threads` knob, a parallel region has all the cores. */
static bool has_threads(const struct candidate *candidate)
{
    int64_t threads = candidate_threads(candidate, 0);
    return threads ? threads > 1 : source_has_directive(candidate->kernel->source, "pragma", "omp");
}

static const char *find_noise(const struct playoff *playoff, const struct finalist *fastest)
{
    bool any_has_threads = false;
    size_t slowed = 0;
    for (size_t i = 0; i < playoff->finalist_count; i++) {
        const struct finalist *each = &playoff->finalists[i];
        any_has_threads |= was_played(each) && has_threads(&each->candidate);
        slowed += was_played(each) && !each->failed &&
                  each->trial_us * largest_quiet_slowdown < fastest->time_us.median;
    }
    if (!was_played(fastest))
        return "there was no time for a play-off: raise budget_s";
    if (fastest->disturbed_samples > fastest->samples / 2) /* The median is then one of them. */
        return "another process was using the device, or its clock was unsteady or slow";
    /* A lone thread's samples mostly fall between a hypervisor's interruptions. Several threads
     * wait for each one, so they look slow in every round, and one thread wins unfairly. */
    if (any_has_threads && playoff->stolen_share > largest_quiet_steal)
        return "the hypervisor gave the cores to other machines for much of the play-off";
    if (fastest->samples < FEWEST_FOR_INTERVAL)
        return "there are under 6 samples, too few for an interval: raise budget_s or samples";
    if (finalist_spread(fastest) > widest_quiet_spread)
        return "the samples are too scattered to give the time within 10%";
    /* One lucky trial proves nothing. But if even the best of the play-off is far behind what
     * several candidates did earlier, it is the machine that has changed. */
    return slowed > 1 ? "the device was much slower in the play-off than in the search" : NULL;
}

/* Lists the incumbents in their order, each replaced if its kernel's best beats it, and then the
 * best of each kernel that had none. */
static void list_standings(const struct playoff *playoff, struct outcome *outcome)
{
    for (size_t i = 0; i < playoff->incumbent_count; i++) {
        const struct incumbent *incumbent = &playoff->incumbents[i];
        if (playoff->evicted[i])
            continue;
        struct standing holder = {incumbent, .measured = finalist_of(playoff, incumbent)};
        struct standing challenger = {.measured =
                                          best_of(playoff, kernel_of(&holder), ANY_SUBSPACE)};
        bool is_replaced = challenger.measured && challenger.measured != holder.measured &&
                           beats(playoff, &challenger, &holder);
        outcome->standings[outcome->standing_count++] = is_replaced ? challenger : holder;
    }
    for (size_t i = 0; i < outcome->kernel_count; i++) {
        const struct kernel *kernel = outcome->kernels[i]->candidate.kernel;
        const struct finalist *best = best_of(playoff, kernel, ANY_SUBSPACE);
        size_t first = 0;
        while (outcome->kernels[first]->candidate.kernel != kernel)
            first++;
        if (best && first == i && !incumbent_of(playoff, kernel))
            outcome->standings[outcome->standing_count++] = (struct standing){.measured = best};
    }
}

static double speedup_vs_default(const struct playoff *playoff, const struct finalist *own)
{
    if (own->is_default)
        return 1;
    for (size_t i = 0; was_played(own) && i < playoff->finalist_count; i++) {
        const struct finalist *other = &playoff->finalists[i];
        if (other->is_default && !other->failed && was_played(other) &&
            other->candidate.kernel == own->candidate.kernel)
            return finalist_ratio(other, own).median;
    }
    return NAN;
}

/* A stale incumbent's figures give way to any new ones, and a fresh one's only to sounder ones. A
 * batch whose size the request fixed may be so short that it includes the cost of the clock. */
static bool has_new_figures(const struct playoff *playoff, const struct standing *standing)
{
    const struct finalist *own = standing->measured;
    const struct incumbent *kept = standing->kept;
    if (!own || !kept || kept->stale)
        return own != NULL;
    return own->eligible && own->samples >= FEWEST_FOR_INTERVAL &&
           playoff->context->sampling.calls_per_sample == 0 && (!playoff->noisy || kept->noisy);
}

/* Decides whether a standing whose place is settled gets new figures, and finds its ties. */
static bool complete_standing(const struct playoff *playoff, struct standing *standing)
{
    const struct finalist *own = standing->measured;
    if (!has_new_figures(playoff, standing)) {
        standing->measured = NULL;
        return true;
    }
    standing->noisy = playoff->noisy || own->samples < FEWEST_FOR_INTERVAL;
    standing->ties = arena_array(&playoff->tuning->arena, MAX_TIES, sizeof(const struct finalist *),
                                 playoff->error);
    for (size_t i = 0; standing->ties && was_played(own) && i < playoff->finalist_count; i++) {
        const struct finalist *other = &playoff->finalists[i];
        if (other == own || other->failed || !was_played(other))
            continue;
        if (standing->tie_count < MAX_TIES && !finalist_beats(own, other) &&
            !finalist_clearly_beats(other, own))
            standing->ties[standing->tie_count++] = other;
    }
    return standing->ties != NULL;
}

/* The best of the first kernel in the standings whose best no other beats. A kernel's incumbent may
 * be a config that the request left out, so the standings alone do not decide. `list` has room for
 * all of them. */
static const struct finalist *choose_best(const struct playoff *playoff,
                                          const struct outcome *outcome, struct standing *list)
{
    size_t count = 0;
    for (size_t i = 0; i < outcome->standing_count; i++) {
        list[count].measured = best_of(playoff, kernel_of(&outcome->standings[i]), ANY_SUBSPACE);
        count += list[count].measured != NULL;
    }
    if (count == 0)
        return NULL;
    promote_best(playoff, list, count);
    return list[0].measured;
}

bool playoff_rank(struct playoff *playoff, struct outcome *outcome)
{
    struct arena *arena = &playoff->tuning->arena;
    size_t room = playoff->finalist_count + playoff->incumbent_count;
    struct standing *bests = arena_array(arena, room, sizeof *bests, playoff->error);
    playoff->scratch = arena_array(arena, room, sizeof *playoff->scratch, playoff->error);
    *outcome = (struct outcome){
        .kernels = arena_array(arena, room, sizeof(const struct finalist *), playoff->error),
        .standings = arena_array(arena, room, sizeof *outcome->standings, playoff->error),
        .overturned_winner = playoff->incumbent_count > 0 && playoff->evicted[0]};
    if (!bests || !playoff->scratch || !outcome->kernels || !outcome->standings)
        return false;

    for (size_t i = 0; i < playoff->finalist_count; i++) {
        struct finalist *each = &playoff->finalists[i];
        each->speedup_vs_default = each->failed ? (double)NAN : speedup_vs_default(playoff, each);
        if (best_of(playoff, each->candidate.kernel, each->subspace) == each)
            outcome->kernels[outcome->kernel_count++] = each;
    }
    qsort(outcome->kernels, outcome->kernel_count, sizeof(const struct finalist *), by_time);
    for (struct finalist *each = playoff->finalists;
         each < playoff->finalists + playoff->finalist_count; each++)
        each->vs_best = outcome->kernel_count > 0 && !each->failed && was_played(each) &&
                                was_played(outcome->kernels[0])
                            ? finalist_ratio(each, outcome->kernels[0])
                            : (struct estimate){NAN, NAN, NAN};
    if (outcome->kernel_count > 0)
        outcome->noise = find_noise(playoff, outcome->kernels[0]);
    playoff->noisy = outcome->noise != NULL;

    list_standings(playoff, outcome);
    for (size_t i = 0; i < outcome->standing_count; i++) {
        promote_best(playoff, outcome->standings + i, outcome->standing_count - i);
        if (!complete_standing(playoff, &outcome->standings[i]))
            return false;
    }
    outcome->best = choose_best(playoff, outcome, bests);
    return true;
}
