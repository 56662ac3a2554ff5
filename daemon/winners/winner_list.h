/* Every stored winner, in the order of /winners, and counted so
 * that neither a page nor the totals need a pass over them all. It borrows a catalog, and does no
 * locking. A zeroed one is empty. */
#pragma once

#include "daemon/winners/lookup.h"

struct winner_list {
    struct listed_winner **items;
    size_t count;
    size_t served_count; /* This node has the devices and the ops of so many. */
    size_t sorted;       /* the items after these await winner_list_sort */
    struct winner_group **groups;
    size_t group_count;
    void *groups_by_provenance; /* a tree of <search.h> */
};

enum { MAX_UNSORTED = 256, MAX_FILTER_BYTES = 256 };

/* Adds or replaces the ranking's winner, or removes it if the ranking is empty. `subject` is NULL
 * if this node lacks the device or the op, and the winner is then neither stale nor fresh. Between
 * two sorts there may be at most MAX_UNSORTED calls, each for another key. */
bool winner_list_put(struct winner_list *list, const struct ranking *ranking,
                     const struct subject *subject, struct error *error);
void winner_list_sort(struct winner_list *list);
void winner_list_free(struct winner_list *list);

/* Finds the first group of winners, from `*group` on, whose kernel needs a probe. Returns NULL if
 * there is none. The list itself starts no probe, and counts the winners of such a kernel as stale.
 */
const struct kernel *winner_list_next_to_probe(const struct winner_list *list, size_t *group,
                                               const struct device **device);

struct winner_page {
    const char *words; /* that must all be in the problem, the device or the winner; may be "" */
    enum staleness_filter { STALE_OR_FRESH, STALE_ONLY, FRESH_ONLY } filter;
    size_t offset, limit;
    int64_t *key_ids; /* the caller gives room for `limit` */
    size_t count, total, served_total;
};

bool winner_list_page(const struct winner_list *list, struct winner_page *page,
                      struct error *error);
