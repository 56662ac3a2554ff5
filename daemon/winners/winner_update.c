#include "daemon/winners/winner_update.h"

#include <stdlib.h>

#include "daemon/winners/lookup.h"
#include "daemon/winners/ranking_line.h"
#include "daemon/winners/rejections.h"

/* A precedence is a text, and of two the greater wins. Its first three characters are these, each
 * '0' or '1'. */
enum { FRESH_AT, HERE_AT, QUIET_AT };

/* What the winners of one key are judged by. */
struct precedence_facts {
    const struct node *node;
    const struct catalog *catalog;
    bool has_subject; /* If the key's device or op is not here, all its winners count as stale. */
    struct subject subject;
    struct rejections rejections;
};

static bool is_rejected(const struct precedence_facts *known, const struct winner *winner)
{
    return rejections_have(&known->rejections, candidate_id(winner->kernel, &winner->config));
}

static bool is_fresh(const struct precedence_facts *known, const struct winner *winner)
{
    struct candidate candidate;
    return known->has_subject && !is_rejected(known, winner) &&
           !winner_examine(&known->subject, winner, &candidate);
}

static void write_precedence(const struct precedence_facts *known, const struct winner *winner,
                             char *precedence)
{
    text_format(precedence, PRECEDENCE_SIZE, "%d%d%d %s", is_fresh(known, winner),
                !winner->origin[0], !winner->noisy, winner->measured_at);
}

static bool is_same_measurement(const struct winner *a, const struct winner *b)
{
    return strcmp(a->kernel, b->kernel) == 0 && config_equal(&a->config, &b->config) &&
           strcmp(a->measured_at, b->measured_at) == 0 && strcmp(a->origin, b->origin) == 0 &&
           a->noisy == b->noisy && !provenance_change(&a->provenance, &b->provenance);
}

/* Between equal winners, the ranking with the newest entry wins, and last of all a hash decides. */
static bool write_ranking_precedence(const struct precedence_facts *known, const char *here,
                                     struct winner *first, char *precedence, struct error *error)
{
    const char *newest = first->measured_at;
    for (const struct winner *each = first->next; each; each = each->next)
        newest = strcmp(each->measured_at, newest) > 0 ? each->measured_at : newest;
    char *line = ranking_line_write(&(struct ranking){.winners = first}, here, error);
    if (!line)
        return false;
    struct digest digest = {0};
    digest_add(&digest, line);
    free(line);
    write_precedence(known, first, precedence);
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

/* Appends the earlier leftovers and the entries of the ranking that lost, in the order of their
 * precedence. Returns true if any of the losers was appended. */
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

/* Sets `changed` if the stored ranking must be written back, and `reason` if it has a new winner.
 */
static bool merge_import(const struct precedence_facts *known, const char *here,
                         struct ranking *stored, const struct winner_offer *offer, bool *changed,
                         const char **reason, struct error *error)
{
    struct winner *offered = offer->ranking.winners;
    if (!stored->winners) {
        stored->winners = offered;
        *changed = true;
        *reason = "it was imported";
        return true;
    }
    struct winner *leftovers = detach_leftovers(stored), *losers = offered;
    char old[PRECEDENCE_SIZE], new[PRECEDENCE_SIZE];
    if (!write_ranking_precedence(known, here, stored->winners, old, error) ||
        !write_ranking_precedence(known, here, offered, new, error))
        return false;
    bool wins = strcmp(new, old) > 0 ||
                (offer->ranked && is_same_measurement(offer->ranked, stored->winners));

    if (wins) {
        if (!is_same_measurement(stored->winners, offered))
            *reason = explain_import(old, new);
        losers = stored->winners;
        stored->winners = offered;
    }
    *changed = append_leftovers(&stored->winners, leftovers, losers, wins ? old : new) || wins;
    return true;
}

static bool can_still_run(const struct precedence_facts *known, const struct winner *winner)
{
    const struct subject *subject = &known->subject;
    struct candidate candidate;
    if (!known->has_subject || is_rejected(known, winner))
        return false;
    struct facts facts = device_facts(subject->device, &subject->conditions);
    winner_examine(subject, winner, &candidate);
    return candidate.kernel && candidate_is_legal(&candidate, &subject->problem, &facts);
}

/* An arrival is a winner that was stored during the job's play-off, and `own` is one of the job's.
 * That is stale if its kernel changed meanwhile, and its time then counts for nothing against a
 * fresh arrival. A stale arrival keeps its place until a job has timed it. */
static bool arrival_outranks(const struct precedence_facts *known, const struct winner *arrival,
                             const struct winner *own)
{
    char theirs[PRECEDENCE_SIZE], ours[PRECEDENCE_SIZE];
    write_precedence(known, arrival, theirs);
    write_precedence(known, own, ours);
    if (theirs[FRESH_AT] > ours[FRESH_AT])
        return true;
    if (!can_still_run(known, arrival) ||
        own->time_us.median * UNPAIRED_MARGIN < arrival->time_us.median)
        return false;
    return arrival->time_us.median * UNPAIRED_MARGIN < own->time_us.median ||
           strcmp(theirs, ours) > 0;
}

/* Tells whether the job's play-off had this stored winner. It cannot have timed the winner of a
 * kernel that was added or changed after the job began. */
static bool was_ranked(const struct precedence_facts *known, const struct winner_offer *offer,
                       const struct winner *stored)
{
    const struct winner *ranked = offer->ranked;
    while (ranked && !is_same_measurement(ranked, stored))
        ranked = ranked->next;
    if (!ranked || offer->catalog == known->catalog || !is_fresh(known, stored))
        return ranked != NULL;
    struct precedence_facts then = {known->node, offer->catalog, .rejections = known->rejections};
    then.has_subject =
        winner_key_subject(then.node, then.catalog, &offer->ranking.key, &then.subject);
    return is_fresh(&then, stored);
}

/* Inserts the arrival by its rank, unless the list has a better entry for the same kernel. */
static void place_arrival(const struct precedence_facts *known, struct winner **list,
                          struct winner *arrival)
{
    struct winner **link = list;
    while (*link && strcmp((*link)->kernel, arrival->kernel) != 0)
        link = &(*link)->next;
    if (*link && !arrival_outranks(known, arrival, *link))
        return;
    if (*link)
        *link = (*link)->next;
    for (link = list; *link && !arrival_outranks(known, arrival, *link);)
        link = &(*link)->next;
    arrival->left_from[0] = '\0';
    arrival->next = *link;
    *link = arrival;
}

/* Returns why the ranking has a new winner, or NULL if it has none. */
static const char *merge_playoff(const struct precedence_facts *known, struct ranking *stored,
                                 const struct winner_offer *offer)
{
    struct winner *former = stored->winners, *own = offer->ranking.winners;
    bool was_former_ranked = !former || was_ranked(known, offer, former);
    stored->winners = own;
    for (struct winner *each = former, *next; each; each = next) {
        next = each->next;
        if (!was_ranked(known, offer, each))
            place_arrival(known, &stored->winners, each);
    }
    const struct winner *first = stored->winners;
    if (first == own && was_former_ranked)
        return offer->reason;
    if (!first || first == former)
        return NULL;
    return first == own ? "it beat one that arrived during its play-off"
                        : "it arrived during a play-off, and beat the winner of that";
}

/* An import is judged by its first entry alone, and a play-off by all. */
static bool may_examine(const struct subject *subject, const struct winner *list, bool all,
                        struct error *error)
{
    for (const struct winner *each = list; each; each = all ? each->next : NULL)
        if (!kernel_may_be_examined(subject->device, winner_kernel(subject, each), true, error))
            return false;
    return true;
}

bool winner_update(const struct node *node, const char *here, struct connection *writer,
                   const struct winner_offer *offer, bool may_probe, enum winner_change *change,
                   struct error *error)
{
    struct precedence_facts known = {.node = node, .catalog = node_hold_catalog(node)};
    struct ranking stored = {.key = offer->ranking.key};
    struct arena arena = {0};
    const char *reason = NULL;
    bool changed = false;
    bool ok = store_read_ranking(writer, &stored, &arena, error), had_winner = stored.winners;
    known.has_subject =
        had_winner && winner_key_subject(node, known.catalog, &stored.key, &known.subject);
    if (ok && known.has_subject)
        ok = rejections_at(node, &known.subject, !may_probe, &known.rejections, error) &&
             (may_probe ||
              (may_examine(&known.subject, stored.winners, offer->is_from_playoff, error) &&
               may_examine(&known.subject, offer->ranking.winners, offer->is_from_playoff, error)));
    if (ok && offer->is_from_playoff) {
        reason = merge_playoff(&known, &stored, offer);
        changed = had_winner || stored.winners;
    } else {
        ok = ok && merge_import(&known, here, &stored, offer, &changed, &reason, error);
        reason = reason && offer->reason ? offer->reason : reason;
    }
    ok = ok && (!changed || store_write_ranking(writer, &stored, reason, error));
    *change = !reason ? WINNER_KEPT : had_winner ? WINNER_REPLACED : WINNER_ADDED;
    free(known.rejections.ids);
    arena_free(&arena);
    catalog_free(known.catalog);
    return ok;
}

bool winner_update_probe(const struct node *node, bool *may_probe, const struct error *error)
{
    if (*may_probe || error->code != ERROR_BUSY)
        return false;
    const struct catalog *catalog = node_hold_catalog(node);
    const struct kernel *kernel = catalog_kernel(catalog, error->field, NULL, NULL);
    *may_probe = !kernel;
    for (size_t i = 0; kernel && i < node->devices->count; i++) {
        const struct device *device = &node->devices->items[i];
        device_provenance(device, kernel, &(struct provenance){0}, &(struct error){0});
        *may_probe |= kernel_needs_probe(device, kernel);
    }
    catalog_free(catalog);
    return true;
}
