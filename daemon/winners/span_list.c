#include "daemon/winners/span_list.h"

#include <math.h>
#include <stdlib.h>

static double log_volume(const struct problem *span)
{
    double volume = 0;
    for (size_t i = 0; i < span->op->dim_count; i++)
        volume += log((double)(span->dims[i] - problem_least(span, i) + 1));
    return volume;
}

/* The dims decide between equals, so that all nodes agree. */
static int by_narrowness(const void *a, const void *b)
{
    const struct problem *x = &((const struct tuned_span *)a)->span,
                         *y = &((const struct tuned_span *)b)->span;
    int order = (log_volume(x) > log_volume(y)) - (log_volume(x) < log_volume(y));
    return order ? order : strcmp(problem_label(x).text, problem_label(y).text);
}

bool span_list_put(struct span_list *list, const struct problem *span,
                   const struct ranking *ranking, struct error *error)
{
    struct tuned_span added = {*span, .key_id = ranking->key_id};
    bool is_tuned = ranking->winners && ranking->winners->selector;
    if (is_tuned && (!array_reserve(&list->items, list->count, error) ||
                     !selector_parse(ranking->winners->selector, span->op, &added.arena,
                                     &added.selector, error))) {
        arena_free(&added.arena);
        return false;
    }
    for (size_t i = 0; i < added.selector.candidate_count; i++)
        added.ids[i] =
            candidate_id(added.selector.kernel_names[i], &added.selector.candidates[i].config);
    for (size_t i = list->count; i-- > 0;) {
        if (list->items[i].key_id != ranking->key_id)
            continue;
        arena_free(&list->items[i].arena);
        list->items[i] = list->items[--list->count];
    }
    if (is_tuned)
        list->items[list->count++] = added;
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, by_narrowness);
    return true;
}

void span_list_free(struct span_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        arena_free(&list->items[i].arena);
    free(list->items);
}

/* Returns the candidate that the span's selector gives the look-up, or MAX_SELECTED. */
static size_t first_that_serves(const struct tuned_span *span, const struct lookup *lookup,
                                const struct rejections *rejections, char (*unusable)[NAME_SIZE],
                                size_t unusable_count)
{
    const struct subject *asked = &lookup->subject;
    const struct selector_node *leaf = selector_leaf(&span->selector, &asked->problem);
    struct facts facts = device_facts(asked->device, &asked->conditions);
    for (size_t i = 0; i < leaf->order_count; i++) {
        const struct candidate *candidate = &span->selector.candidates[leaf->order[i]];
        const struct kernel *kernel = candidate->kernel;
        bool serves = kernel && lookup_admits(lookup, kernel->name, kernel->library) &&
                      !rejections_have(rejections, span->ids[leaf->order[i]]);
        for (size_t j = 0; serves && j < unusable_count; j++)
            serves = strcmp(unusable[j], kernel->name) != 0;
        if (serves && candidate_is_legal(candidate, &asked->problem, &facts))
            return leaf->order[i];
    }
    return MAX_SELECTED;
}

void span_list_select(const struct span_list *list, const struct lookup *lookup,
                      const struct rejections *rejections, char (*unusable)[NAME_SIZE],
                      size_t unusable_count, double within, struct selected_winner *selected)
{
    const struct problem *asked = &lookup->subject.problem;
    for (const struct tuned_span *span = list->items;
         list->count && span < list->items + list->count; span++) {
        double distance = problem_squared_distance(&span->span, asked->dims);
        size_t candidate = distance < within ? first_that_serves(span, lookup, rejections, unusable,
                                                                 unusable_count)
                                             : MAX_SELECTED;
        if (candidate == MAX_SELECTED)
            continue;
        within = distance;
        *selected = (struct selected_winner){
            span->key_id,
            problem_in_span(&span->span,
                            selector_nearest_timing(&span->selector, candidate, asked)->dims),
            .span = span->span, .candidate = span->ids[candidate]};
        text_copy(selected->kernel, sizeof selected->kernel,
                  span->selector.kernel_names[candidate]);
    }
}

struct winner *span_winner(const struct winner *ranking, const struct selector *selector,
                           size_t candidate, struct problem *shape, struct arena *arena,
                           struct error *error)
{
    const struct selector_timing *timing = selector_nearest_timing(selector, candidate, shape);
    while (ranking && strcmp(ranking->kernel, selector->kernel_names[candidate]) != 0)
        ranking = ranking->next;
    if (!ranking) {
        error_set(error, ERROR_SYSTEM, NULL, "a stored span has no entry for %s",
                  selector->kernel_names[candidate]);
        return NULL;
    }
    struct winner *winner = arena_array(arena, 1, sizeof *winner, error);
    if (!winner)
        return NULL;
    *winner = *ranking;
    winner->config = selector->candidates[candidate].config;
    winner->time_us = timing->time_us;
    winner->samples = timing->samples;
    winner->next = NULL;
    memcpy(shape->dims, timing->dims, sizeof shape->dims);
    return winner;
}
