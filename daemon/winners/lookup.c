#include "daemon/winners/lookup.h"

#include <stdlib.h>

#include "daemon/winners/atlas.h"

bool winner_key_subject(const struct node *node, const struct winner_key *key,
                        struct subject *subject)
{
    const struct op *op = catalog_op(node->catalog, key->op, NULL);
    *subject = (struct subject){.conditions = key->conditions};
    for (size_t i = 0; !subject->device && i < node->devices->count; i++)
        if (strcmp(node->devices->items[i].identity, key->device) == 0)
            subject->device = &node->devices->items[i];
    return subject->device && op && strcmp(op->name, key->op) == 0 &&
           winner_key_problem(key, op, &subject->problem);
}

const char *winner_examine(const struct node *node, const struct subject *subject,
                           const struct winner *winner, struct candidate *candidate)
{
    const struct kernel *kernel = catalog_kernel(node->catalog, winner->kernel, NULL, NULL);
    struct provenance now;
    struct error ignored;
    *candidate = (struct candidate){NULL, winner->config};
    if (!kernel || kernel->op != subject->problem.op)
        return "the kernel is no longer installed";
    if (!device_provenance(subject->device, kernel, &now, &ignored))
        return "the kernel can no longer run here";
    candidate->kernel = kernel;
    const char *change = provenance_change(&winner->provenance, &now);
    struct facts facts = device_facts(subject->device, &subject->conditions);
    if (!change && !candidate_is_legal(candidate, &subject->problem, &facts))
        return "the kernel's constraints changed";
    return change;
}

bool lookup_admits(const struct lookup *lookup, const char *kernel, bool library)
{
    return (lookup->libraries || !library) &&
           (!lookup->kernel || strcmp(lookup->kernel->name, kernel) == 0);
}

bool lookup_winner_at(const struct node *node, const struct lookup *lookup,
                      const struct problem *shape, struct arena *arena,
                      const struct winner **winner, struct error *error)
{
    struct subject subject = lookup->subject;
    struct winner *first = NULL;
    subject.problem = *shape;
    if (!store_winners(node->store, &subject, arena, &first, error))
        return false;
    while (first && !lookup_admits(lookup, first->kernel, first->library))
        first = first->next;
    *winner = first;
    return true;
}

bool lookup_walk(const struct node *node, const struct lookup *lookup, lookup_taker *take,
                 void *context, struct error *error)
{
    /* The nearest nearly always serves, so the search widens only when it must. */
    bool ok = true, is_taken = false;
    for (size_t tried = 0, most = 1, count = 0; ok && !is_taken; most *= 16) {
        struct tuned_shape *shapes = NULL;
        ok = atlas_nearest(node, &lookup->subject, most, &shapes, &count, error);
        for (; ok && tried < count && !is_taken; tried++)
            if (!lookup->exact || problem_equal(&shapes[tried].problem, &lookup->subject.problem))
                ok = take(context, &shapes[tried], &is_taken, error);
        free(shapes);
        if (count < most || lookup->exact)
            break;
    }
    return ok;
}

static bool is_legal_for(const struct node *node, const struct subject *subject,
                         const struct winner *winner)
{
    struct candidate candidate;
    struct facts facts = device_facts(subject->device, &subject->conditions);
    winner_examine(node, subject, winner, &candidate);
    return candidate.kernel && candidate_is_legal(&candidate, &subject->problem, &facts);
}

struct inquiry {
    const struct node *node;
    const struct lookup *lookup;
    struct arena *arena;
    struct answer *answer;
};

static bool take_winner(void *context, const struct tuned_shape *shape, bool *is_taken,
                        struct error *error)
{
    const struct inquiry *inquiry = context;
    const struct subject *asked = &inquiry->lookup->subject;
    const struct winner *winner = NULL;
    arena_free(inquiry->arena);
    if (!lookup_winner_at(inquiry->node, inquiry->lookup, &shape->problem, inquiry->arena, &winner,
                          error))
        return false;
    *is_taken = winner && (problem_equal(&shape->problem, &asked->problem) ||
                           is_legal_for(inquiry->node, asked, winner));
    if (*is_taken)
        *inquiry->answer = (struct answer){winner, shape->problem};
    return true;
}

bool lookup_answer(const struct node *node, const struct lookup *lookup, struct arena *arena,
                   struct answer *answer, struct error *error)
{
    *answer = (struct answer){0};
    return lookup_walk(node, lookup, take_winner, &(struct inquiry){node, lookup, arena, answer},
                       error);
}
