#include "daemon/transfer/merge.h"

#include <stdlib.h>

#include "daemon/transfer/line.h"
#include "daemon/winners/lookup.h"

/* A precedence is a text, of which the greater wins. It begins with these, each '0' or '1'. */
enum { FRESH_AT, HERE_AT };

bool merge_applies(const struct node *node, const struct winner_key *key)
{
    const struct op *op = catalog_op(node->catalog, key->op, &(struct error){0});
    struct problem problem;
    if (!op || strcmp(op->name, key->op) != 0 || !winner_key_problem(key, op, &problem))
        return false;
    for (size_t i = 0; i < node->devices->count; i++)
        if (strcmp(node->devices->items[i].identity, key->device) == 0)
            return true;
    return false;
}

/* Nothing is known of a winner whose device or op is not here, so all such count alike. */
static bool is_fresh(const struct node *node, const struct ranking *ranking)
{
    const struct winner_key *key = &ranking->key;
    const struct op *op = catalog_op(node->catalog, key->op, &(struct error){0});
    struct subject subject = {.conditions = key->conditions};
    struct candidate candidate;
    if (!op || !winner_key_problem(key, op, &subject.problem))
        return false;
    for (size_t i = 0; i < node->devices->count; i++) {
        subject.device = &node->devices->items[i];
        if (strcmp(subject.device->identity, key->device) == 0 &&
            !winner_examine(node, &subject, ranking->winners, &candidate))
            return true;
    }
    return false;
}

/* Between equal winners, the ranking with the newest entry wins, and last of all a hash decides. */
static bool find_precedence(const struct node *node, const char *here,
                            const struct ranking *ranking, char *precedence, struct error *error)
{
    const struct winner *first = ranking->winners;
    const char *newest = first->measured_at;
    for (const struct winner *each = first->next; each; each = each->next)
        newest = strcmp(each->measured_at, newest) > 0 ? each->measured_at : newest;
    char *line = line_write(&(struct ranking){.winners = ranking->winners}, here, error);
    if (!line)
        return false;
    struct digest digest = {0};
    digest_add(&digest, line);
    free(line);
    text_format(precedence, PRECEDENCE_SIZE, "%d%d %s %s %s", is_fresh(node, ranking),
                !first->origin[0], first->measured_at, newest, digest.hex);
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

static const char *reason_for(const struct winner *old, const char *old_precedence,
                              const struct winner *new, const char *new_precedence)
{
    if (strcmp(old->kernel, new->kernel) == 0 && config_equal(&old->config, &new->config) &&
        strcmp(old->measured_at, new->measured_at) == 0 && strcmp(old->origin, new->origin) == 0 &&
        !provenance_change(&old->provenance, &new->provenance))
        return NULL; /* only the runners-up differ */
    if (old_precedence[FRESH_AT] != new_precedence[FRESH_AT])
        return "it was imported, and the one before it was stale";
    return old_precedence[HERE_AT] != new_precedence[HERE_AT]
               ? "it was imported, and had been measured here"
               : "it was imported, and is the newer";
}

bool merge_rankings(const struct node *node, const char *here, struct ranking *stored,
                    const struct ranking *offered, struct merge *merge, struct error *error)
{
    if (!stored->winners) {
        stored->winners = offered->winners;
        *merge = (struct merge){true, "it was imported"};
        return true;
    }
    struct winner *leftovers = detach_leftovers(stored), *losers = offered->winners;
    char old[PRECEDENCE_SIZE], new[PRECEDENCE_SIZE];
    if (!find_precedence(node, here, stored, old, error) ||
        !find_precedence(node, here, offered, new, error))
        return false;
    bool wins = strcmp(new, old) > 0;
    *merge = (struct merge){.changed = wins};
    if (wins) {
        merge->reason = reason_for(stored->winners, old, offered->winners, new);
        losers = stored->winners;
        stored->winners = offered->winners;
    }
    merge->changed |= append_leftovers(&stored->winners, leftovers, losers, wins ? old : new);
    return true;
}
