#include "daemon/winners/export_selection.h"

#include <stdlib.h>

#include "daemon/winners/span_list.h"
#include "daemon/winners/winner_index.h"

/* Returns false unless the winner can be built for the problem. */
static bool can_export(const struct export_selection *export, const struct winner *stored,
                       const struct problem *tuned_for, const struct problem *problem,
                       struct export_winner *winner)
{
    struct subject tuned = {*tuned_for, export->lookup.subject.device,
                            export->lookup.subject.conditions};
    struct facts facts = device_facts(tuned.device, &tuned.conditions);
    *winner = (struct export_winner){
        .problem = *problem, .tuned_for = *tuned_for, .time_us = stored->time_us.median};
    winner->stale = winner_examine(&tuned, stored, &winner->candidate);
    return winner->candidate.kernel && candidate_is_legal(&winner->candidate, problem, &facts);
}

bool export_selection_add(struct export_selection *export, const struct selected_winner *selected,
                          const struct problem *problem, struct error *error)
{
    struct export_winner winner;
    if (!can_export(export, selected->winner, &selected->tuned_for, problem, &winner))
        return fail(error, ERROR_NOT_FOUND, NULL,
                    "%s won %s, but cannot be exported, as %s: tune it again with POST /bench",
                    selected->winner->kernel, problem_label(&selected->tuned_for).text,
                    winner.stale ? winner.stale : "it is not legal for this shape");
    winner.measured_at = arena_text(&export->arena, selected->winner->measured_at, error);
    winner.compiler = arena_text(&export->arena, selected->winner->provenance.compiler, error);
    return winner.measured_at && winner.compiler &&
           array_append(&export->winners, &export->count, winner, error);
}

/* Gives the winner that was added last the best of its runners-up that is not built for one shape.
 */
static void find_general(struct export_selection *export, const struct winner *runner_up)
{
    struct export_winner *winner = &export->winners[export->count - 1], other;
    struct lookup any_kernel = export->lookup;
    any_kernel.kernel = NULL;
    for (; runner_up && !winner->general.kernel; runner_up = runner_up->next)
        if (lookup_admits(&any_kernel, runner_up->kernel, runner_up->library) &&
            can_export(export, runner_up, &winner->problem, &winner->problem, &other) &&
            !other.stale && !other.candidate.kernel->specialize)
            winner->general = other.candidate;
}

/* A shape whose winner can no longer be built is left to its neighbours. */
static bool add_shapes(struct export_selection *export, struct error *error)
{
    const struct problem *span = &export->lookup.subject.problem;
    struct lookup lookup = export->lookup;
    struct problem *shapes = NULL;
    size_t count = 0;
    for (size_t i = 0; i < span->op->dim_count; i++) { /* The smallest shapes then come first. */
        lookup.subject.problem.dims[i] = 1;
        lookup.subject.problem.least[i] = 0;
    }
    bool ok = winner_index_nearest(export->node, &lookup.subject, SIZE_MAX, &shapes, &count, error);
    lookup.exact = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct arena arena = {0};
        struct selected_winner selected = {0};
        lookup.subject.problem = shapes[i];
        ok = !problem_overlaps(span, &shapes[i]) ||
             lookup_answer(export->node, &lookup, &arena, &selected, error);
        if (ok && selected.winner && export_selection_add(export, &selected, &shapes[i], error))
            find_general(export, selected.winner->next);
        else if (ok && selected.winner)
            ok = error->code == ERROR_NOT_FOUND;
        arena_free(&arena);
    }
    free(shapes);
    return ok;
}

/* A candidate is exported with the smallest shape on which it is the first choice, so that the
 * file's check runs it. Failing that, any of its timings will do. */
static struct problem shape_to_check(const struct export_span *span, size_t candidate)
{
    const struct selector *selector = &span->selector;
    const struct selector_timing *best = selector_nearest_timing(selector, candidate, &span->span);
    double least_us = 0;
    for (const struct selector_timing *each = selector->timings;
         each < selector->timings + selector->timing_count; each++) {
        struct problem shape = problem_in_span(&span->span, each->dims);
        if (each->candidate == candidate &&
            selector_leaf(selector, &shape)->order[0] == candidate &&
            (least_us == 0 || each->time_us.median < least_us)) {
            best = each;
            least_us = each->time_us.median;
        }
    }
    return problem_in_span(&span->span, best->dims);
}

/* Whether a candidate is legal on all of a span's shapes, and has not failed on any. */
static bool takes_whole_span(const struct export_selection *export,
                             const struct candidate *candidate, const struct problem *span,
                             struct arena *arena)
{
    const struct kernel *kernel = candidate->kernel;
    const struct problem *rejected = NULL;
    size_t count = 0;
    for (size_t i = 0; i < kernel->constraint_count; i++)
        for (size_t dim = 0; dim < kernel->op->dim_count; dim++)
            if (span->least[dim] && kernel_constraint_dims(kernel, i) >> dim & 1)
                return false;
    return kernel->launches.count == 0 &&
           rejections_of(export->node, &export->lookup.subject, candidate, arena, &rejected, &count,
                         &(struct error){0}) &&
           count == 0;
}

struct span_export {
    struct export_selection *export;
    struct export_span *span;
    const struct winner *ranking;
    /* These have a bit for each candidate. */
    unsigned tried; /* It has been considered. */
    unsigned final; /* It takes the whole span, so those after it in a leaf are never reached. */
};

static bool add_candidate(struct span_export *adding, size_t candidate, struct error *error)
{
    struct export_selection *export = adding->export;
    struct selected_winner selected = {.tuned_for = shape_to_check(adding->span, candidate)};
    adding->tried |= 1U << candidate;
    if (!(selected.winner = span_winner(adding->ranking, &adding->span->selector, candidate,
                                        &selected.tuned_for, &export->arena, error)))
        return false;
    if (!lookup_admits(&export->lookup, selected.winner->kernel, selected.winner->library))
        return true;
    if (!export_selection_add(export, &selected, &selected.tuned_for, error))
        return error->code == ERROR_NOT_FOUND;
    struct export_winner *added =
        &export->winners[adding->span->winner_of[candidate] = export->count - 1];
    added->is_of_span = true;
    adding->final |=
        takes_whole_span(export, &added->candidate, &adding->span->span, &export->arena)
            ? 1U << candidate
            : 0;
    return true;
}

/* Adds the candidates that a shape of the look-up's span could reach from this node. */
static bool add_reachable(struct span_export *adding, const struct selector_node *node,
                          struct error *error)
{
    const struct problem *asked = &adding->export->lookup.subject.problem;
    int64_t least[MAX_DIMS] = {0};
    for (size_t i = 0; i < asked->op->dim_count; i++)
        least[i] = problem_least(asked, i);
    if (node->dims)
        return (selector_product(node->dims, least) > (double)node->at_most ||
                add_reachable(adding, node + 1, error)) &&
               (selector_product(node->dims, asked->dims) <= (double)node->at_most ||
                add_reachable(adding, &adding->span->selector.nodes[node->above], error));
    for (size_t i = 0;
         i < node->order_count && (i == 0 || !(adding->final >> node->order[i - 1] & 1)); i++)
        if (!(adding->tried >> node->order[i] & 1) && !add_candidate(adding, node->order[i], error))
            return false;
    return true;
}

static bool add_span(struct export_selection *export, const struct problem *tuned,
                     struct error *error)
{
    struct subject subject = {*tuned, export->lookup.subject.device,
                              export->lookup.subject.conditions};
    struct export_span span = {.span = *tuned};
    struct winner *ranking = NULL;
    size_t before = export->count;
    if (!store_winners(export->node->store, &subject, &export->arena, &ranking, error))
        return false;
    for (size_t i = 0; i < MAX_SELECTED; i++)
        span.winner_of[i] = SIZE_MAX;
    return !ranking || !ranking->selector ||
           (selector_parse(ranking->selector, tuned->op, &export->arena, &span.selector, error) &&
            add_reachable(&(struct span_export){export, &span, .ranking = ranking},
                          span.selector.nodes, error) &&
            (export->count == before ||
             array_append(&export->spans, &export->span_count, span, error)));
}

bool export_selection_add_all(struct export_selection *export, struct error *error)
{
    const struct subject *asked = &export->lookup.subject;
    struct problem *spans = NULL;
    size_t count = 0;
    bool ok =
        add_shapes(export, error) &&
        (export->lookup.exact || winner_index_spans(export->node, asked, &spans, &count, error));
    for (size_t i = 0; ok && i < count; i++) {
        if (!problem_overlaps(&spans[i], &asked->problem))
            continue;
        struct problem joined = spans[i];
        problem_widen(&joined, &asked->problem);
        size_t before = export->span_count;
        ok = add_span(export, &spans[i], error);
        /* A span that holds all that was asked for leaves nothing to the wider ones. */
        if (export->span_count > before && problem_equal(&joined, &spans[i]))
            break;
    }
    free(spans);
    return ok;
}

void export_selection_free(struct export_selection *export)
{
    free(export->winners);
    free(export->spans);
    arena_free(&export->arena);
}
