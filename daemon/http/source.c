/* /best/source: the winner of one shape, or of all shapes, as one file of source code. */
#include <stdlib.h>

#include "daemon/core/log.h"
#include "daemon/http/route.h"
#include "daemon/request/fields.h"
#include "daemon/request/lookup_query.h"
#include "daemon/winners/rejections.h"
#include "daemon/winners/winner_index.h"
#include "tuner/export/check.h"

static const char *const source_keys[] = {"kernel",    "libraries", "exact", "name",
                                          "file-name", "shapes",    NULL};
static const char *const shapes_names[] = {"all", NULL};

struct source_export {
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
    if (lookup->subject.problem.op->is_run_by_client)
        return fail(error, ERROR_INVALID, "op",
                    "a client runs %s, so honed has no source for it: /best has its config",
                    lookup->subject.problem.op->name);
    lookup->libraries = false;
    return !lookup->kernel || !lookup->kernel->library ||
           fail(error, ERROR_INVALID, "kernel",
                "%s is a library, which has no source to export: call it directly, or leave out "
                "\"kernel\"",
                lookup->kernel->name);
}

/* Adds the winner to the export. Fails with ERROR_NOT_FOUND if it can no longer be built for the
 * problem. */
static bool add_winner(struct source_export *export, const struct selected_winner *selected,
                       const struct problem *problem, struct error *error)
{
    struct subject tuned = export->lookup.subject;
    struct facts facts = device_facts(tuned.device, &tuned.conditions);
    struct export_winner winner = {.problem = *problem,
                                   .tuned_for = tuned.problem = selected->tuned_for,
                                   .time_us = selected->winner->time_us.median};
    winner.stale = winner_examine(&tuned, selected->winner, &winner.candidate);
    if (!winner.candidate.kernel || !candidate_is_legal(&winner.candidate, problem, &facts))
        return fail(error, ERROR_NOT_FOUND, NULL,
                    "%s won %s, but cannot be exported, as %s: tune it again with POST /bench",
                    selected->winner->kernel, problem_label(&tuned.problem).text,
                    winner.stale ? winner.stale : "it is not legal for this shape");
    winner.measured_at = arena_text(&export->arena, selected->winner->measured_at, error);
    winner.compiler = arena_text(&export->arena, selected->winner->provenance.compiler, error);
    return winner.measured_at && winner.compiler &&
           array_append(&export->winners, &export->count, winner, error);
}

/* It selects nothing, and succeeds, if the upstream is to be asked first. */
static bool select_one(struct source_export *export, const struct http_request *request,
                       struct http_reply *reply, struct error *error)
{
    const struct lookup *lookup = &export->lookup;
    struct arena arena = {0};
    struct selected_winner selected;
    bool ok = lookup_answer(export->node, lookup, &arena, &selected, error);
    bool is_exact = selected.winner && problem_equal(&selected.tuned_for, &lookup->subject.problem);
    if (ok && (is_exact || !reply_after_upstream(request, reply))) {
        if (!is_exact)
            misses_note(request->service->misses, &lookup->subject, export->node->devices);
        ok = selected.winner ? add_winner(export, &selected, &lookup->subject.problem, error)
                             : lookup_query_explain_absence(export->node, lookup, error);
    }
    arena_free(&arena);
    return ok;
}

/* A shape whose winner can no longer be built is left to its neighbours. */
static bool select_all(struct source_export *export, struct error *error)
{
    struct lookup lookup = export->lookup;
    struct problem *shapes = NULL;
    size_t count = 0;
    bool ok = winner_index_nearest(export->node, &lookup.subject, SIZE_MAX, &shapes, &count, error);
    lookup.exact = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct arena arena = {0};
        struct selected_winner selected;
        lookup.subject.problem = shapes[i];
        ok = lookup_answer(export->node, &lookup, &arena, &selected, error) &&
             (!selected.winner || add_winner(export, &selected, &shapes[i], error) ||
              error->code == ERROR_NOT_FOUND);
        arena_free(&arena);
    }
    free(shapes);
    const struct problem *problem = &lookup.subject.problem;
    return ok &&
           (export->count ||
            fail(error, ERROR_NOT_FOUND, NULL,
                 "no shape of %s in %s has a winner to export on %s: POST /bench with the "
                 "same fields, and the sizes that you need",
                 problem->op->name, type_info(problem->dtype)->name, lookup.subject.device->name));
}

static bool list_rejections(const void *self, const struct candidate *candidate,
                            struct arena *arena, const struct problem **shapes, size_t *count,
                            struct error *error)
{
    const struct source_export *export = self;
    return rejections_of(export->node, &export->lookup.subject, candidate, arena, shapes, count,
                         error);
}

static void add_rejection(const void *self, const struct export_winner *winner, bool has_crashed,
                          const char *message)
{
    const struct source_export *export = self;
    struct subject subject = export->lookup.subject;
    struct error error;
    subject.problem = winner->problem;
    if (!rejections_note(export->node, &subject, &winner->candidate,
                         has_crashed ? TRIAL_CRASH : TRIAL_WRONG, message, &error))
        log_line("warning: cannot record that a winner failed: %s", error.message);
}

/* The name stands in a shell command, and in a comment. */
static bool read_file_name(const cJSON *query, const char **file, struct error *error)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-";
    const cJSON *json = json_member(query, "file-name");
    return json_string(json, "file-name", file, error) &&
           (!*file ||
            (!(*file)[strspn(*file, allowed)] && !strchr(".+-", **file) && strlen(*file) <= 200) ||
            fail_mismatch(error, json, "file-name",
                          "a name of letters, digits and _ . + -, as in tuned.c"));
}

static char *write_source(const struct source_export *export, const char *symbol, const char *file,
                          const atomic_bool *stop, struct error *error)
{
    const struct subject *subject = &export->lookup.subject;
    char usual[sizeof "hone_" + NAME_SIZE];
    text_format(usual, sizeof usual, "hone_%s", subject->problem.op->name);
    struct export_request order = {.symbol = symbol ? symbol : usual,
                                   .winners = export->winners,
                                   .winner_count = export->count,
                                   .catalog = subject->problem.op->catalog,
                                   .device = subject->device->identity,
                                   .facts = device_facts(subject->device, &subject->conditions),
                                   .conditions = subject->conditions,
                                   .file = file,
                                   .rejections = {export, list_rejections, add_rejection}};
    return export_checked_source(&order, subject->device, stop, error);
}

bool get_source(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const cJSON *query = request->query, *shapes = json_member(query, "shapes");
    const struct node *node = request->service->node;
    struct source_export export = {.node = node};
    const char *symbol = NULL, *file = NULL;
    int choice = 0;
    bool ok = json_choice(shapes, "shapes", shapes_names, &choice, error) &&
              (shapes ? read_without_dims(node, request->catalog, query, &export.lookup, error)
                      : lookup_query_read(node, request->catalog, query, source_keys,
                                          &export.lookup, error)) &&
              leave_out_libraries(&export.lookup, error) &&
              json_string(json_member(query, "name"), "name", &symbol, error) &&
              (!symbol || export_check_symbol(symbol, "name", error)) &&
              read_file_name(query, &file, error);
    ok = ok && (shapes ? reply_after_upstream(request, reply) || select_all(&export, error)
                       : select_one(&export, request, reply, error));
    if (ok && export.count > 0)
        ok = (reply->text = write_source(&export, symbol, file, request->stop, error)) != NULL;
    free(export.winners);
    arena_free(&export.arena);
    return ok;
}
