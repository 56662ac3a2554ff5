#include "daemon/winners/census.h"

struct census {
    const struct node *node;
    const atomic_bool *stop;
    census_visitor *visit;
    void *context;
};

static bool on_ranking(void *context, const struct ranking *ranking, struct error *error)
{
    const struct census *census = context;
    const struct devices *devices = census->node->devices;
    const struct op *op = catalog_op(census->node->catalog, ranking->key.op, NULL);
    struct subject subject = {.conditions = ranking->key.conditions};
    if (atomic_load(census->stop))
        return fail(error, ERROR_UNAVAILABLE, NULL, "honed is stopping");
    for (size_t i = 0; !subject.device && i < devices->count; i++)
        if (strcmp(devices->items[i].identity, ranking->key.device) == 0)
            subject.device = &devices->items[i];
    if (!subject.device || !op || !winner_key_problem(&ranking->key, op, &subject.problem))
        return true;
    return census->visit(census->context, &subject, ranking->winners, error);
}

bool census_take(const struct node *node, const atomic_bool *stop, census_visitor *visit,
                 void *context, struct error *error)
{
    return store_rankings(node->store, on_ranking, &(struct census){node, stop, visit, context},
                          error);
}
