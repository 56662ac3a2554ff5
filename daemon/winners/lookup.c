#include "daemon/winners/lookup.h"

#include <stdlib.h>

#include "daemon/winners/atlas.h"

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

static bool find_at(const struct node *node, const struct lookup *lookup,
                    const struct problem *shape, struct arena *arena, struct answer *answer,
                    struct error *error)
{
    struct subject subject = lookup->subject;
    struct winner *winner = NULL;
    subject.problem = *shape;
    if (!store_winners(node->store, &subject, arena, &winner, error))
        return false;
    while (winner && !lookup_admits(lookup, winner->kernel, winner->library))
        winner = winner->next;
    *answer = (struct answer){winner, *shape};
    return true;
}

static bool is_legal_for(const struct node *node, const struct subject *subject,
                         const struct winner *winner)
{
    struct candidate candidate;
    struct facts facts = device_facts(subject->device, &subject->conditions);
    winner_examine(node, subject, winner, &candidate);
    return candidate.kernel && candidate_is_legal(&candidate, &subject->problem, &facts);
}

bool lookup_answer(const struct node *node, const struct lookup *lookup, struct arena *arena,
                   struct answer *answer, struct error *error)
{
    if (!find_at(node, lookup, &lookup->subject.problem, arena, answer, error))
        return false;
    if (answer->winner || lookup->exact)
        return true;
    /* The nearest nearly always serves, so the search widens only when it must. */
    bool ok = true;
    for (size_t tried = 0, most = 1, count = 0; ok && !answer->winner; most *= 16) {
        struct problem *shapes = NULL;
        ok = atlas_nearest(node, &lookup->subject, most, &shapes, &count, error);
        for (; ok && tried < count && !answer->winner; tried++) {
            arena_free(arena);
            ok = find_at(node, lookup, &shapes[tried], arena, answer, error);
            if (ok && answer->winner && !is_legal_for(node, &lookup->subject, answer->winner))
                answer->winner = NULL;
        }
        free(shapes);
        if (count < most)
            break;
    }
    return ok;
}
