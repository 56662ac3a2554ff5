#include "daemon/winners/winner_update.h"

#include <stdlib.h>

#include "daemon/transfer/line.h"
#include "daemon/winners/lookup.h"
#include "daemon/winners/rejections.h"

/* A precedence is a text, of which the greater wins. It begins with these, each '0' or '1'. */
enum { FRESH_AT, HERE_AT, QUIET_AT };

/* What the winners of one key are judged by. */
struct criteria {
    const struct node *node;
    const struct catalog *catalog;
    bool is_known; /* this node has the key's device and op; else all its winners count as stale */
    struct subject subject;
    struct rejections rejections;
};

static bool is_rejected(const struct criteria *criteria, const struct winner *winner)
{
    return rejections_have(&criteria->rejections, candidate_id(winner->kernel, &winner->config));
}

static bool is_fresh(const struct criteria *criteria, const struct winner *winner)
{
    struct candidate candidate;
    return criteria->is_known && !is_rejected(criteria, winner) &&
           !winner_examine(&criteria->subject, winner, &candidate);
}

static void write_precedence(const struct criteria *criteria, const struct winner *winner,
                             char *precedence)
{
    text_format(precedence, PRECEDENCE_SIZE, "%d%d%d %s", is_fresh(criteria, winner),
                !winner->origin[0], !winner->noisy, winner->measured_at);
}

static bool is_same_measurement(const struct winner *a, const struct winner *b)
{
    return strcmp(a->kernel, b->kernel) == 0 && config_equal(&a->config, &b->config) &&
           strcmp(a->measured_at, b->measured_at) == 0 && strcmp(a->origin, b->origin) == 0 &&
           a->noisy == b->noisy && !provenance_change(&a->provenance, &b->provenance);
}

/* Between equal winners, the ranking with the newest entry wins, and last of all a hash decides. */
static bool write_ranking_precedence(const struct criteria *criteria, const char *here,
                                     struct winner *first, char *precedence, struct error *error)
{
    const char *newest = first->measured_at;
    for (const struct winner *each = first->next; each; each = each->next)
        newest = strcmp(each->measured_at, newest) > 0 ? each->measured_at : newest;
    char *line = line_write(&(struct ranking){.winners = first}, here, error);
    if (!line)
        return false;
    struct digest digest = {0};
    digest_add(&digest, line);
    free(line);
    write_precedence(criteria, first, precedence);
    text_append(precedence, PRECEDENCE_SIZE, " %s %s", newest, digest.hex);
    return true;
}

/* Takes off the end of a ranking the entries that were left from others, and returns them. */
static struct winner *detach_leftovers(struct ranking *ranking)
{
    struct winner **link = &ranking->winners->next;
    while (*link && !(*link)->left_from[0])
        link = &(*link)->next;
    struct winner *leftovers = *link;
    *link = NULL;
    return leftovers;
}

/* Adds the entry at the end, unless its kernel is there already. */
static bool append(struct winner **list, struct winner *entry)
{
    for (; *list; list = &(*list)->next)
        if (strcmp((*list)->kernel, entry->kernel) == 0)
            return false;
    entry->next = NULL;
    *list = entry;
    return true;
}

/* Appends both lists in the order of their precedence. True if any of the losers' was taken. */
static bool append_leftovers(struct winner **list, struct winner *leftovers, struct winner *losers,
                             const char *precedence)
{
    bool taken = false;
    while (leftovers || losers) {
        bool is_loser = !leftovers || (losers && strcmp(precedence, leftovers->left_from) > 0);
        struct winner **from = is_loser ? &losers : &leftovers, *entry = *from;
        *from = entry->next;
        if (is_loser)
            text_copy(entry->left_from, sizeof entry->left_from, precedence);
        taken |= append(list, entry) && is_loser;
    }
    return taken;
}

static const char *explain_import(const char *old, const char *new)
{
    if (old[FRESH_AT] != new[FRESH_AT])
        return "it was imported, and the one before it was stale";
    if (old[HERE_AT] != new[HERE_AT])
        return "it was imported, and had been measured here";
    return old[QUIET_AT] != new[QUIET_AT] ? "it was imported, and the one before it was noisy"
                                          : "it was imported, and is the newer";
}

struct merge {
    bool changed;       /* the stored ranking must be written back */
    const char *reason; /* if it has a new winner, why; else NULL */
};

static bool merge_import(const struct criteria *criteria, const char *here, struct ranking *stored,
                         struct winner *offered, struct merge *merge, struct error *error)
{
    if (!stored->winners) {
        stored->winners = offered;
        *merge = (struct merge){true, "it was imported"};
        return true;
    }
    struct winner *leftovers = detach_leftovers(stored), *losers = offered;
    char old[PRECEDENCE_SIZE], new[PRECEDENCE_SIZE];
    if (!write_ranking_precedence(criteria, here, stored->winners, old, error) ||
        !write_ranking_precedence(criteria, here, offered, new, error))
        return false;
    bool wins = strcmp(new, old) > 0;
    *merge = (struct merge){.changed = wins};
    if (wins) {
        if (!is_same_measurement(stored->winners, offered))
            merge->reason = explain_import(old, new);
        losers = stored->winners;
        stored->winners = offered;
    }
    merge->changed |= append_leftovers(&stored->winners, leftovers, losers, wins ? old : new);
    return true;
}

static bool can_still_run(const struct criteria *criteria, const struct winner *winner)
{
    const struct subject *subject = &criteria->subject;
    struct candidate candidate;
    if (!criteria->is_known || is_rejected(criteria, winner))
        return false;
    struct facts facts = device_facts(subject->device, &subject->conditions);
    winner_examine(subject, winner, &candidate);
    return candidate.kernel && candidate_is_legal(&candidate, &subject->problem, &facts);
}

/* The job's own entry is stale if its kernel changed meanwhile, and its time then counts for
 * nothing against a fresh one. A stale arrival keeps its place until a job has timed it. */
static bool arrival_outranks(const struct criteria *criteria, const struct winner *arrival,
                             const struct winner *own)
{
    char theirs[PRECEDENCE_SIZE], ours[PRECEDENCE_SIZE];
    write_precedence(criteria, arrival, theirs);
    write_precedence(criteria, own, ours);
    if (theirs[FRESH_AT] > ours[FRESH_AT])
        return true;
    if (!can_still_run(criteria, arrival) ||
        own->time_us.median * UNPAIRED_MARGIN < arrival->time_us.median)
        return false;
    return arrival->time_us.median * UNPAIRED_MARGIN < own->time_us.median ||
           strcmp(theirs, ours) > 0;
}

/* A job cannot have timed the winner of a kernel that was added or changed after the job began. */
static bool was_ranked(const struct criteria *criteria, const struct winner_offer *offer,
                       const struct winner *stored)
{
    const struct winner *ranked = offer->ranked;
    while (ranked && !is_same_measurement(ranked, stored))
        ranked = ranked->next;
    if (!ranked || offer->catalog == criteria->catalog || !is_fresh(criteria, stored))
        return ranked != NULL;
    struct criteria then = {criteria->node, offer->catalog, .rejections = criteria->rejections};
    then.is_known = winner_key_subject(then.node, then.catalog, &offer->ranking.key, &then.subject);
    return is_fresh(&then, stored);
}

/* Puts the arrival in its place, unless the entry that its kernel has already is the better. */
static void place_arrival(const struct criteria *criteria, struct winner **list,
                          struct winner *arrival)
{
    struct winner **link = list;
    while (*link && strcmp((*link)->kernel, arrival->kernel) != 0)
        link = &(*link)->next;
    if (*link && !arrival_outranks(criteria, arrival, *link))
        return;
    if (*link)
        *link = (*link)->next;
    for (link = list; *link && !arrival_outranks(criteria, arrival, *link);)
        link = &(*link)->next;
    arrival->left_from[0] = '\0';
    arrival->next = *link;
    *link = arrival;
}

static struct merge merge_playoff(const struct criteria *criteria, struct ranking *stored,
                                  const struct winner_offer *offer)
{
    struct winner *former = stored->winners, *own = offer->ranking.winners;
    bool was_former_ranked = !former || was_ranked(criteria, offer, former);
    stored->winners = own;
    for (struct winner *each = former, *next; each; each = next) {
        next = each->next;
        if (!was_ranked(criteria, offer, each))
            place_arrival(criteria, &stored->winners, each);
    }
    const struct winner *first = stored->winners;
    struct merge merge = {.changed = former || first};
    if (first == own && was_former_ranked)
        merge.reason = offer->reason;
    else if (first && first != former)
        merge.reason = first == own ? "it beat one that arrived during its play-off"
                                    : "it arrived during a play-off, and beat the winner of that";
    return merge;
}

bool winner_update(const struct node *node, const char *here, struct connection *writer,
                   const struct winner_offer *offer, enum winner_change *change,
                   struct error *error)
{
    struct criteria criteria = {.node = node, .catalog = node_hold_catalog(node)};
    struct ranking stored = {.key = offer->ranking.key};
    struct arena arena = {0};
    struct merge merge = {0};
    bool ok = store_read_ranking(writer, &stored, &arena, error), had_winner = stored.winners;
    criteria.is_known =
        had_winner && winner_key_subject(node, criteria.catalog, &stored.key, &criteria.subject);
    ok = ok && (!criteria.is_known ||
                rejections_at(criteria.node, &criteria.subject, &criteria.rejections, error));
    if (ok && offer->is_from_playoff)
        merge = merge_playoff(&criteria, &stored, offer);
    else
        ok = ok && merge_import(&criteria, here, &stored, offer->ranking.winners, &merge, error);
    ok = ok && (!merge.changed || store_write_ranking(writer, &stored, merge.reason, error));
    *change = !merge.reason ? WINNER_KEPT : had_winner ? WINNER_REPLACED : WINNER_ADDED;
    free(criteria.rejections.ids);
    arena_free(&arena);
    catalog_free(criteria.catalog);
    return ok;
}
