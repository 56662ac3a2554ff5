/* Going through all the winners that this node can serve. */
#ifndef HONE_CENSUS_H
#define HONE_CENSUS_H

#include "daemon/winners/lookup.h"

/* What it is shown lasts only for that call. It returns false, with an error, to stop. */
typedef bool census_visitor(void *context, const struct subject *subject,
                            const struct winner *winner, struct error *error);

/* Shows each subject's winner. Those of a device or an op that is not here are passed over, and
 * devices that are alike count as the first of them. It gives up if `stop` is set. */
bool census_take(const struct node *node, const atomic_bool *stop, census_visitor *visit,
                 void *context, struct error *error);

#endif
