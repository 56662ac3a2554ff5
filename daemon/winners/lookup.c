#include "daemon/winners/lookup.h"

#include <stdlib.h>

#include "daemon/winners/span_list.h"
#include "daemon/winners/winner_index.h"
#include "tuner/device/dependencies.h"

/* A winner may be replaced between being selected and being read. Another is then selected, at most
 * this many times. */
enum { MAX_SELECTIONS = 16 };

bool winner_key_subject(const struct node *node, const struct catalog *catalog,
                        const struct winner_key *key, struct subject *subject)
{
    const struct op *op = catalog_op(catalog, key->op, NULL);
    *subject = (struct subject){.conditions = key->conditions};
    for (size_t i = 0; !subject->device && i < node->devices->count; i++)
        if (strcmp(node->devices->items[i].identity, key->device) == 0)
            subject->device = &node->devices->items[i];
    return subject->device && op && strcmp(op->name, key->op) == 0 &&
           winner_key_problem(key, op, &subject->problem);
}

bool kernel_needs_probe(const struct device *device, const struct kernel *kernel)
{
    return kernel && !dependencies_are_known(device, kernel) &&
           device_can_run(device, kernel, &(struct error){0});
}

bool kernel_may_be_examined(const struct device *device, const struct kernel *kernel, bool is_quick,
                            struct error *error)
{
    return !is_quick || !kernel_needs_probe(device, kernel) ||
           fail(error, ERROR_BUSY, kernel->name, "the files of %s must be read first: try again",
                kernel->name);
}

const struct kernel *winner_kernel(const struct subject *subject, const struct winner *winner)
{
    const struct kernel *kernel =
        catalog_kernel(subject->problem.op->catalog, winner->kernel, NULL, NULL);
    return kernel && kernel->op == subject->problem.op ? kernel : NULL;
}

const char *winner_examine(const struct subject *subject, const struct winner *winner,
                           struct candidate *candidate)
{
    const struct kernel *kernel = winner_kernel(subject, winner);
    struct provenance now;
    struct error ignored;
    *candidate = (struct candidate){NULL, winner->config};
    if (!kernel)
        return "the kernel is no longer installed";
    if (!device_provenance(subject->device, kernel, &now, &ignored))
        return "the kernel can no longer run here";
    candidate->kernel = kernel;
    const char *change = provenance_change(&winner->provenance, &now);
    struct facts facts = device_facts(subject->device, &subject->conditions);
    if (!change && !problem_is_span(&subject->problem) &&
        !candidate_is_legal(candidate, &subject->problem, &facts))
        return "the kernel's constraints changed";
    return change;
}

bool lookup_admits(const struct lookup *lookup, const char *kernel, bool library)
{
    if (lookup->is_for_built_in) {
        const struct kernel *known =
            catalog_kernel(lookup->subject.problem.op->catalog, kernel, NULL, NULL);
        if (!known || known->origin != ORIGIN_BUILT_IN)
            return false;
    }
    return (lookup->libraries || !library) &&
           (!lookup->kernel || strcmp(lookup->kernel->name, kernel) == 0);
}

bool selected_winner_covers(const struct selected_winner *selected, const struct problem *asked)
{
    return selected->key_id &&
           problem_overlaps(selected->span.op ? &selected->span : &selected->tuned_for, asked);
}

/* Leaves the winner NULL if the ranking no longer has it. */
static bool read_from_span(const struct winner *ranking, struct arena *arena,
                           struct selected_winner *selected, struct error *error)
{
    struct selector selector = {0};
    if (ranking && ranking->selector &&
        !selector_parse(ranking->selector, selected->span.op, arena, &selector, error))
        return false;
    for (size_t i = 0; i < selector.candidate_count; i++)
        if (candidate_id(selector.kernel_names[i], &selector.candidates[i].config) ==
            selected->candidate)
            return (selected->winner =
                        span_winner(ranking, &selector, i, &selected->tuned_for, arena, error));
    return true;
}

bool lookup_answer(const struct node *node, const struct lookup *lookup, struct arena *arena,
                   struct selected_winner *selected, struct error *error)
{
    struct rejections rejections;
    *selected = (struct selected_winner){0};
    bool ok = rejections_at(node, &lookup->subject, lookup->is_quick, &rejections, error);
    for (int i = 0; ok && !selected->winner && i < MAX_SELECTIONS; i++) {
        ok = winner_index_select(node, lookup, &rejections, selected, error);
        if (!ok || !selected->key_id)
            break;
        struct subject tuned = lookup->subject;
        struct winner *each = NULL;
        tuned.problem = selected->span.op ? selected->span : selected->tuned_for;
        ok = store_winners(node->store, &tuned, arena, &each, error);
        if (ok && selected->span.op) {
            ok = read_from_span(each, arena, selected, error);
            continue;
        }
        while (ok && each && candidate_id(each->kernel, &each->config) != selected->candidate)
            each = each->next;
        selected->winner = ok ? each : NULL;
    }
    free(rejections.ids);
    return ok;
}
