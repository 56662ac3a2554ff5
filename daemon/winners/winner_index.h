/* An index of the stored winners in memory, so that no look-up, count or page has to read them all.
 * Before it answers, it reads whatever has changed in the store. Any thread may use it: readers
 * share its lock, and whoever applies changes has it alone. It fails only if the store or memory
 * does.
 *
 * It is built for the newest catalog. The subject of a request that holds an older one is
 * translated by its names. */
#pragma once

#include "daemon/winners/rejections.h"
#include "daemon/winners/winner_list.h"

struct winner_index *winner_index_create(struct error *error);
void winner_index_free(struct winner_index *index);

/* Reads all the winners anew for this catalog, which it holds from then on. Meanwhile it answers
 * from what it had. It must be called before any other use. */
bool winner_index_load(const struct node *node, const struct catalog *catalog, struct error *error);

/* Whoever stores many winners calls this between transactions, so that no look-up has to catch up
 * with them all. If it fails, the next use tries again. */
void winner_index_follow(const struct node *node);

/* Chooses the answer of /best and of /best/source, among the winners that pass the lookup's filters
 * and are not rejected. The shape's own best comes first. Next comes the narrowest span that holds
 * it. Then comes the nearest shape whose best is legal for the shape asked, or else the nearest
 * that has a legal runner-up, unless a span is nearer still. */
bool winner_index_select(const struct node *node, const struct lookup *lookup,
                         const struct rejections *rejections, struct selected_winner *selected,
                         struct error *error);

/* Lists the subject's problem at the `most` nearest shapes that have had winners, by the distance
 * between the logarithms of their dims. Its own shape is first if that is one, and of two that are
 * equally near, the larger is first. The caller frees them. */
bool winner_index_nearest(const struct node *node, const struct subject *subject, size_t most,
                          struct problem **shapes, size_t *count, struct error *error);

/* Lists the tuned spans of the subjects that differ from this one only in dims, the narrowest
 * first. The caller frees them. */
bool winner_index_spans(const struct node *node, const struct subject *subject,
                        struct problem **spans, size_t *count, struct error *error);

/* Serves /winners, and with a limit of 0 the counts of /metrics. */
bool winner_index_page(const struct node *node, struct winner_page *page, struct error *error);
