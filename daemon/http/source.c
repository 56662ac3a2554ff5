/* /best/source. */
#include <stdlib.h>

#include "daemon/core/log.h"
#include "daemon/http/route.h"
#include "daemon/request/fields.h"
#include "daemon/request/lookup_query.h"
#include "daemon/winners/rejections.h"
#include "daemon/winners/winner_index.h"
#include "tuner/export/check.h"

static const char *const source_keys[] = {"kernel", "libraries", "exact", "name", "shapes", NULL};
static const char *const shapes_names[] = {"all", NULL};

struct gathering {
    const struct node *node;
    struct lookup lookup;
    struct export_winner *winners; /* on the heap */
    size_t count;
    struct arena arena; /* of their texts */
};

/* With shapes=all the subject has every dim 1, so tuned shapes come smallest first. */
static bool read_without_dims(const struct node *node, const struct catalog *catalog,
                              const cJSON *query, struct lookup *lookup, struct error *error)
{
    const struct op *op = fields_op(catalog, query, source_keys, error);
    cJSON *filled = op ? allocated(cJSON_Duplicate(query, true), error) : NULL;
    bool ok = filled != NULL;
    for (size_t i = 0; ok && i < op->dim_count; i++) {
        const char *name = op->dims[i].name;
        ok = json_member(query, name)
                 ? fail(error, ERROR_INVALID, name,
                        "shapes=all stands in place of the dims: leave out \"%s\"", name)
                 : allocated(cJSON_AddStringToObject(filled, name, "1"), error) != NULL;
    }
    ok = ok && lookup_query_read(node, catalog, filled, source_keys, lookup, error);
    cJSON_Delete(filled);
    return ok;
}

static bool leave_out_libraries(struct lookup *lookup, struct error *error)
{
    lookup->libraries = false;
    return !lookup->kernel || !lookup->kernel->library ||
           fail(error, ERROR_INVALID, "kernel",
                "%s is a library, which has no source to export: call it directly, or leave out "
                "\"kernel\"",
                lookup->kernel->name);
}

/* Fails with ERROR_NOT_FOUND if it can no longer be built for the problem. */
static bool add_winner(struct gathering *gathering, const struct answer *answer,
                       const struct problem *problem, struct error *error)
{
    struct subject tuned = gathering->lookup.subject;
    struct facts facts = device_facts(tuned.device, &tuned.conditions);
    struct export_winner winner = {.problem = *problem,
                                   .tuned_for = tuned.problem = answer->tuned_for,
                                   .time_us = answer->winner->time_us.median};
    winner.stale = winner_examine(&tuned, answer->winner, &winner.candidate);
    if (!winner.candidate.kernel || !candidate_is_legal(&winner.candidate, problem, &facts))
        return fail(error, ERROR_NOT_FOUND, NULL,
                    "%s won %s, but cannot be exported, as %s: tune it again with POST /bench",
                    answer->winner->kernel, problem_label(&tuned.problem).text,
                    winner.stale ? winner.stale : "it is not legal for this shape");
    winner.measured_at = arena_text(&gathering->arena, answer->winner->measured_at, error);
    winner.compiler = arena_text(&gathering->arena, answer->winner->provenance.compiler, error);
    struct export_winner *winners =
        winner.measured_at && winner.compiler
            ? array_grow(gathering->winners, gathering->count, sizeof winner, error)
            : NULL;
    if (winners)
        (gathering->winners = winners)[gathering->count++] = winner;
    return winners != NULL;
}

static bool gather_one(struct gathering *gathering, struct misses *misses, struct error *error)
{
    const struct lookup *lookup = &gathering->lookup;
    struct arena arena = {0};
    struct answer answer;
    bool ok = lookup_answer(gathering->node, lookup, &arena, &answer, error);
    if (ok && !(answer.winner && problem_equal(&answer.tuned_for, &lookup->subject.problem)))
        misses_note(misses, &lookup->subject, gathering->node->devices);
    ok = ok && (answer.winner ? add_winner(gathering, &answer, &lookup->subject.problem, error)
                              : lookup_query_explain_absence(gathering->node, lookup, error));
    arena_free(&arena);
    return ok;
}

/* A shape whose winner can no longer be built is left to its neighbours. */
static bool gather_all(struct gathering *gathering, struct error *error)
{
    struct lookup lookup = gathering->lookup;
    struct problem *shapes = NULL;
    size_t count = 0;
    bool ok =
        winner_index_nearest(gathering->node, &lookup.subject, SIZE_MAX, &shapes, &count, error);
    lookup.exact = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct arena arena = {0};
        struct answer answer;
        lookup.subject.problem = shapes[i];
        ok = lookup_answer(gathering->node, &lookup, &arena, &answer, error) &&
             (!answer.winner || add_winner(gathering, &answer, &shapes[i], error) ||
              error->code == ERROR_NOT_FOUND);
        arena_free(&arena);
    }
    free(shapes);
    const struct problem *problem = &lookup.subject.problem;
    return ok &&
           (gathering->count ||
            fail(error, ERROR_NOT_FOUND, NULL,
                 "no shape of %s in %s has a winner to export on %s: POST /bench with the "
                 "same fields, and the sizes that you need",
                 problem->op->name, type_info(problem->dtype)->name, lookup.subject.device->name));
}

/* `shapes=all` has no one shape that could be known to be here. */
static bool awaits_upstream(const struct http_request *request, const struct lookup *lookup,
                            bool all_shapes, struct http_reply *reply)
{
    struct lookup exactly = *lookup;
    struct arena arena = {0};
    struct answer answer = {0};
    exactly.exact = true;
    if (!all_shapes && request->service->upstream)
        lookup_answer(request->service->node, &exactly, &arena, &answer, &(struct error){0});
    bool is_here = answer.winner != NULL;
    arena_free(&arena);
    return !is_here && reply_after_upstream(request, reply);
}

static bool list_rejections(const void *self, const struct candidate *candidate,
                            struct arena *arena, const struct problem **shapes, size_t *count,
                            struct error *error)
{
    const struct gathering *gathering = self;
    return rejections_of(gathering->node, &gathering->lookup.subject, candidate, arena, shapes,
                         count, error);
}

static void add_rejection(const void *self, const struct export_winner *winner, bool has_crashed,
                          const char *message)
{
    const struct gathering *gathering = self;
    struct subject subject = gathering->lookup.subject;
    struct error error;
    subject.problem = winner->problem;
    if (!rejections_note(gathering->node, &subject, &winner->candidate,
                         has_crashed ? TRIAL_CRASH : TRIAL_WRONG, message, &error))
        log_line("warning: cannot record that a winner failed: %s", error.message);
}

static char *write_source(const struct gathering *gathering, const char *symbol,
                          const atomic_bool *stop, struct error *error)
{
    const struct subject *subject = &gathering->lookup.subject;
    char usual[sizeof "hone_" + NAME_SIZE];
    text_format(usual, sizeof usual, "hone_%s", subject->problem.op->name);
    struct export_request order = {.symbol = symbol ? symbol : usual,
                                   .winners = gathering->winners,
                                   .winner_count = gathering->count,
                                   .catalog = subject->problem.op->catalog,
                                   .device = subject->device->identity,
                                   .facts = device_facts(subject->device, &subject->conditions),
                                   .conditions = subject->conditions,
                                   .rejections = {gathering, list_rejections, add_rejection}};
    return export_checked_source(&order, subject->device, stop, error);
}

bool get_source(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const cJSON *query = request->query, *shapes = json_member(query, "shapes");
    const struct node *node = request->service->node;
    struct gathering gathering = {.node = node};
    const char *symbol = NULL;
    int choice = 0;
    bool ok = json_choice(shapes, "shapes", shapes_names, &choice, error) &&
              (shapes ? read_without_dims(node, request->catalog, query, &gathering.lookup, error)
                      : lookup_query_read(node, request->catalog, query, source_keys,
                                          &gathering.lookup, error)) &&
              leave_out_libraries(&gathering.lookup, error) &&
              json_string(json_member(query, "name"), "name", &symbol, error) &&
              (!symbol || export_check_symbol(symbol, "name", error));
    if (ok && !awaits_upstream(request, &gathering.lookup, shapes != NULL, reply))
        ok = (shapes ? gather_all(&gathering, error)
                     : gather_one(&gathering, request->service->misses, error)) &&
             (reply->text = write_source(&gathering, symbol, request->stop, error)) != NULL;
    free(gathering.winners);
    arena_free(&gathering.arena);
    return ok;
}
