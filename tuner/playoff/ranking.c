#include "tuner/playoff/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tuner/catalog/source.h"

enum { FEWEST_QUIET_ROUNDS = 6, ROUNDS_TO_DISPLACE = 8, MAX_TIES = 16 };

static const double widest_quiet_spread = 0.1;
static const double largest_quiet_slowdown = 1.4;
static const double largest_quiet_steal = 0.2;

/* A finalist, a stored winner, or a stored winner that is a finalist too. */
struct contender {
    const struct finalist *finalist;
    const struct incumbent *incumbent;
};

struct ranking {
    const struct field *field;
    bool noisy;
    struct contender *scratch; /* room for every finalist and incumbent */
};

struct finalist *field_find(const struct field *field, const struct candidate *candidate)
{
    for (size_t i = 0; i < field->count; i++)
        if (candidate_equal(&field->finalists[i].measured.candidate, candidate))
            return &field->finalists[i];
    return NULL;
}

static bool was_played(const struct finalist *finalist)
{
    return finalist && finalist->measured.samples > 0;
}

static double time_of(struct contender contender)
{
    return contender.finalist ? contender.finalist->measured.time_us.median
                              : contender.incumbent->time_us;
}

static const struct kernel *kernel_of(struct contender contender)
{
    return contender.finalist ? contender.finalist->measured.candidate.kernel
                              : contender.incumbent->candidate.kernel;
}

static bool beats(const struct ranking *ranking, struct contender a, struct contender b)
{
    if (!kernel_of(a) || !kernel_of(b))
        return kernel_of(a) != NULL;
    if (!a.finalist && !b.finalist)
        return false;
    /* Noise only adds time, so even a doubtful result is better if it is well under a quiet one. */
    size_t rounds = a.finalist && b.finalist
                        ? MIN(a.finalist->measured.samples, b.finalist->measured.samples)
                        : 0;
    if ((ranking->noisy || rounds < ROUNDS_TO_DISPLACE) && b.incumbent && !b.incumbent->noisy &&
        time_of(a) * UNPAIRED_MARGIN > (b.incumbent->stale ? time_of(b) : b.incumbent->time_us))
        return false;
    if (was_played(a.finalist) && was_played(b.finalist))
        return (b.finalist->defends ? entrant_clearly_beats : entrant_beats)(a.finalist->entrant,
                                                                             b.finalist->entrant);
    return time_of(a) * UNPAIRED_MARGIN < time_of(b);
}

/* Brings the best to the front, and keeps the order of the rest. The first holds its place unless
 * it is beaten, so among equals the answer does not change from run to run. */
static void promote_best(const struct ranking *ranking, struct contender *list, size_t count)
{
    size_t holder = 0;
    for (size_t pass = 0; pass < count; pass++) {
        size_t challenger = holder;
        for (size_t i = 0; i < count; i++)
            if (beats(ranking, list[i], list[holder]) &&
                (challenger == holder || time_of(list[i]) < time_of(list[challenger])))
                challenger = i;
        if (challenger == holder)
            break;
        holder = challenger;
    }
    struct contender best = list[holder];
    memmove(list + 1, list, holder * sizeof *list);
    list[0] = best;
}

/* Those timed in the play-off come first: a trial's time is biased low. */
static int by_time(const void *a, const void *b)
{
    const struct contender *x = a, *y = b;
    if (was_played(x->finalist) != was_played(y->finalist))
        return was_played(x->finalist) ? -1 : 1;
    return (time_of(*x) > time_of(*y)) - (time_of(*x) < time_of(*y));
}

static const struct incumbent *incumbent_of(const struct field *field, const struct kernel *kernel)
{
    for (size_t i = 0; i < field->incumbent_count; i++)
        if (field->incumbents[i].candidate.kernel == kernel && !field->evicted[i])
            return &field->incumbents[i];
    return NULL;
}

static struct contender defender(const struct field *field, const struct incumbent *incumbent)
{
    const struct finalist *finalist = field_find(field, &incumbent->candidate);
    return (struct contender){finalist && !finalist->failed ? finalist : NULL, incumbent};
}

static bool competes(const struct finalist *finalist, const struct kernel *kernel, size_t subspace)
{
    return finalist->measured.candidate.kernel == kernel && finalist->eligible &&
           !finalist->failed && (subspace == ANY_SUBSPACE || finalist->subspace == subspace);
}

/* The kernel's best in a lane, among those that the request allows; NULL if none passed. */
static const struct finalist *pick(const struct ranking *ranking, const struct kernel *kernel,
                                   size_t subspace)
{
    const struct field *field = ranking->field;
    const struct incumbent *incumbent = incumbent_of(field, kernel);
    const struct finalist *holder = incumbent ? defender(field, incumbent).finalist : NULL;
    struct contender *list = ranking->scratch;
    size_t count = 0, seeded = holder && competes(holder, kernel, subspace);
    if (seeded)
        list[count++] = (struct contender){holder, NULL};
    for (const struct finalist *each = field->finalists; each < field->finalists + field->count;
         each++)
        if (competes(each, kernel, subspace) && each != holder)
            list[count++] = (struct contender){each, NULL};
    if (count == 0)
        return NULL;
    qsort(list + seeded, count - seeded, sizeof *list, by_time);
    promote_best(ranking, list, count);
    return list[0].finalist;
}

static int by_measured_time(const void *a, const void *b)
{
    double x = (*(const struct measured *const *)a)->time_us.median;
    double y = (*(const struct measured *const *)b)->time_us.median;
    return (x > y) - (x < y);
}

static void list_kernels(const struct ranking *ranking, struct outcome *outcome)
{
    const struct field *field = ranking->field;
    for (const struct finalist *each = field->finalists; each < field->finalists + field->count;
         each++)
        if (pick(ranking, each->measured.candidate.kernel, each->subspace) == each)
            outcome->kernels[outcome->kernel_count++] = &each->measured;
    qsort(outcome->kernels, outcome->kernel_count, sizeof(const struct measured *),
          by_measured_time);
}

/* With no `threads` knob, a parallel region has all the cores. */
static bool is_team(const struct candidate *candidate)
{
    int64_t threads = candidate_threads(candidate, 0);
    return threads ? threads > 1 : source_has_directive(candidate->kernel->source, "pragma", "omp");
}

/* A lone thread's samples mostly fall between a hypervisor's interruptions. A team waits for each,
 * so it looks slow in every round, and one thread wins for the wrong reason. */
static bool was_team_robbed(const struct field *field)
{
    bool has_team = false;
    for (size_t i = 0; i < field->count; i++)
        has_team |=
            was_played(&field->finalists[i]) && is_team(&field->finalists[i].measured.candidate);
    return has_team && field->stolen_share > largest_quiet_steal;
}

static const char *find_noise(const struct field *field, const struct finalist *fastest)
{
    if (!was_played(fastest))
        return "there was no time for a play-off: raise budget_s";
    if (2 * fastest->entrant->disturbed_rounds > fastest->entrant->rounds)
        return "another process was using the device, or its clock was unsteady or slow";
    if (was_team_robbed(field))
        return "the hypervisor gave the cores to other machines for much of the play-off";
    if (fastest->measured.samples < FEWEST_QUIET_ROUNDS)
        return "there are under 6 samples, too few for an interval: raise budget_s or samples";
    if (entrant_spread(fastest->entrant) > widest_quiet_spread)
        return "the samples are too scattered to give the time within 10%";
    /* One lucky trial proves nothing. But if even the best of the play-off is far behind what
     * several candidates did earlier, it is the machine that has changed. */
    size_t slowed = 0;
    for (const struct finalist *each = field->finalists; each < field->finalists + field->count;
         each++)
        slowed += was_played(each) && !each->failed &&
                  each->trial_us * largest_quiet_slowdown < fastest->measured.time_us.median;
    return slowed > 1 ? "the device was much slower in the play-off than in the search" : NULL;
}

/* The stored winners in their order, each replaced if its kernel's pick beats it; then the kernels
 * that had none. */
static size_t line_up(const struct ranking *ranking, const struct outcome *outcome,
                      struct contender *list)
{
    const struct field *field = ranking->field;
    size_t count = 0;
    for (size_t i = 0; i < field->incumbent_count; i++) {
        if (field->evicted[i])
            continue;
        struct contender holder = defender(field, &field->incumbents[i]);
        struct contender challenger = {pick(ranking, kernel_of(holder), ANY_SUBSPACE), NULL};
        list[count++] = challenger.finalist && challenger.finalist != holder.finalist &&
                                beats(ranking, challenger, holder)
                            ? challenger
                            : holder;
    }
    for (size_t i = 0; i < outcome->kernel_count; i++) {
        const struct kernel *kernel = outcome->kernels[i]->candidate.kernel;
        const struct finalist *newcomer = pick(ranking, kernel, ANY_SUBSPACE);
        size_t first = 0;
        while (outcome->kernels[first]->candidate.kernel != kernel)
            first++;
        if (newcomer && first == i && !incumbent_of(field, kernel))
            list[count++] = (struct contender){newcomer, NULL};
    }
    return count;
}

static double speedup_vs_default(const struct field *field, const struct finalist *own)
{
    if (own->is_default)
        return 1;
    for (size_t i = 0; was_played(own) && i < field->count; i++) {
        const struct finalist *other = &field->finalists[i];
        if (other->is_default && !other->failed && was_played(other) &&
            other->measured.candidate.kernel == own->measured.candidate.kernel)
            return entrant_ratio(other->entrant, own->entrant).median;
    }
    return NAN;
}

/* A stale winner's figures give way to any new ones. A fresh one's do only to better ones. */
static bool has_new_figures(const struct ranking *ranking, struct contender contender)
{
    const struct finalist *own = contender.finalist;
    const struct incumbent *kept = contender.incumbent;
    return own && (!kept || kept->stale ||
                   (own->eligible && own->measured.samples >= FEWEST_QUIET_ROUNDS &&
                    !ranking->field->is_fixed_by_hand && (!ranking->noisy || kept->noisy)));
}

static bool describe(const struct ranking *ranking, struct contender contender, struct arena *arena,
                     struct standing *standing, struct error *error)
{
    const struct field *field = ranking->field;
    const struct finalist *own = contender.finalist;
    *standing = (struct standing){.kept = contender.incumbent, .speedup_vs_default = NAN};
    if (!has_new_figures(ranking, contender))
        return true;
    standing->measured = &own->measured;
    standing->noisy = ranking->noisy || own->measured.samples < FEWEST_QUIET_ROUNDS;
    standing->speedup_vs_default = own->measured.speedup_vs_default;
    standing->ties = arena_array(arena, MAX_TIES, sizeof(const struct measured *), error);
    for (size_t i = 0; standing->ties && was_played(own) && i < field->count; i++) {
        const struct finalist *other = &field->finalists[i];
        if (other == own || other->failed || !was_played(other))
            continue;
        if (standing->tie_count < MAX_TIES && !entrant_beats(own->entrant, other->entrant) &&
            !entrant_clearly_beats(other->entrant, own->entrant))
            standing->ties[standing->tie_count++] = &other->measured;
    }
    return standing->ties != NULL;
}

/* The first kernel in the standings whose pick no other beats. The stored winner of a kernel may
 * be a config that the request left out, so the standings alone do not decide. */
static const struct measured *choose_best(const struct ranking *ranking,
                                          const struct contender *standings, size_t count,
                                          struct contender *picks)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        picks[found] =
            (struct contender){pick(ranking, kernel_of(standings[i]), ANY_SUBSPACE), NULL};
        found += picks[found].finalist != NULL;
    }
    if (found == 0)
        return NULL;
    promote_best(ranking, picks, found);
    return &picks[0].finalist->measured;
}

bool field_rank(const struct field *field, struct arena *arena, struct outcome *outcome,
                struct error *error)
{
    size_t room = field->count + field->incumbent_count;
    struct contender *list = arena_array(arena, 3 * room, sizeof *list, error);
    *outcome = (struct outcome){0};
    if (!list ||
        !(outcome->kernels = arena_array(arena, room, sizeof(const struct measured *), error)) ||
        !(outcome->standings = arena_array(arena, room, sizeof *outcome->standings, error)))
        return false;
    struct ranking ranking = {.field = field, .scratch = list + room};
    for (struct finalist *each = field->finalists; each < field->finalists + field->count; each++)
        each->measured.speedup_vs_default =
            each->failed ? (double)NAN : speedup_vs_default(field, each);
    list_kernels(&ranking, outcome);
    if (outcome->kernel_count > 0)
        outcome->noise = find_noise(field, field_find(field, &outcome->kernels[0]->candidate));
    ranking.noisy = outcome->noise != NULL;
    size_t count = line_up(&ranking, outcome, list);
    for (size_t i = 0; i < count; i++) {
        promote_best(&ranking, list + i, count - i);
        if (!describe(&ranking, list[i], arena, &outcome->standings[i], error))
            return false;
    }
    outcome->standing_count = count;
    outcome->overturned_winner = field->incumbent_count > 0 && field->evicted[0];
    outcome->best = choose_best(&ranking, list, count, list + 2 * room);
    return true;
}
