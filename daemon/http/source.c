/* /best/source: the winner of one shape, or those of many, as one file of source code. */
#include <stdlib.h>

#include "daemon/core/log.h"
#include "daemon/http/route.h"
#include "daemon/request/lookup_query.h"
#include "daemon/winners/export_selection.h"
#include "daemon/winners/rejections.h"
#include "tuner/export/check.h"

static const char *const source_keys[] = {"kernel",    "libraries", "exact",    "name",
                                          "file-name", "shapes",    "built-in", NULL};
static const char *const shapes_names[] = {"all", NULL};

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

/* It selects nothing, and succeeds, if the upstream is to be asked first. */
static bool select_one(struct export_selection *export, const struct http_request *request,
                       struct http_reply *reply, struct error *error)
{
    const struct lookup *lookup = &export->lookup;
    struct arena arena = {0};
    struct selected_winner selected;
    bool ok = lookup_answer(export->node, lookup, &arena, &selected, error);
    bool is_tuned = selected.winner && selected_winner_covers(&selected, &lookup->subject.problem);
    if (ok && (is_tuned || !reply_after_upstream(request, reply))) {
        if (!is_tuned)
            misses_note(request->service->misses, &lookup->subject, export->node->devices);
        ok = selected.winner
                 ? export_selection_add(export, &selected, &lookup->subject.problem, error)
                 : lookup_query_explain_absence(export->node, lookup, error);
    }
    arena_free(&arena);
    return ok;
}

static bool select_many(struct export_selection *export, bool takes_all, struct error *error)
{
    const struct subject *subject = &export->lookup.subject;
    if (!export_selection_add_all(export, error))
        return false;
    if (export->count == 0 && !takes_all)
        return lookup_query_explain_absence(export->node, &export->lookup, error);
    return export->count > 0 ||
           fail(error, ERROR_NOT_FOUND, NULL,
                "no shape of %s in %s has a winner to export on %s: POST /bench with the "
                "same fields, and the sizes that you need",
                subject->problem.op->name, type_info(subject->problem.dtype)->name,
                subject->device->name);
}

static bool list_rejections(const void *self, const struct candidate *candidate,
                            struct arena *arena, const struct problem **shapes, size_t *count,
                            struct error *error)
{
    const struct export_selection *export = self;
    return rejections_of(export->node, &export->lookup.subject, candidate, arena, shapes, count,
                         error);
}

static void add_rejection(const void *self, const struct export_winner *winner, bool has_crashed,
                          const char *message)
{
    const struct export_selection *export = self;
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

static char *write_source(const struct export_selection *export, const char *symbol,
                          const char *file, const atomic_bool *stop, struct error *error)
{
    const struct subject *subject = &export->lookup.subject;
    char usual[sizeof "hone_" + NAME_SIZE];
    text_format(usual, sizeof usual, "hone_%s", subject->problem.op->name);
    struct export_request file_request = {.symbol = symbol ? symbol : usual,
                                          .winners = export->winners,
                                          .winner_count = export->count,
                                          .spans = export->spans,
                                          .span_count = export->span_count,
                                          .catalog = subject->problem.op->catalog,
                                          .device = subject->device->identity,
                                          .facts =
                                              device_facts(subject->device, &subject->conditions),
                                          .conditions = subject->conditions,
                                          .file = file,
                                          .rejections = {export, list_rejections, add_rejection}};
    return export_checked_source(&file_request, subject->device, stop, error);
}

bool get_source(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const cJSON *query = request->query, *shapes = json_member(query, "shapes");
    const struct node *node = request->service->node;
    struct export_selection export = {.node = node};
    const char *symbol = NULL, *file = NULL;
    int choice = 0;
    bool ok = json_choice(shapes, "shapes", shapes_names, &choice, error) &&
              lookup_query_read_span(node, request->catalog, query, source_keys, shapes != NULL,
                                     &export.lookup, error) &&
              leave_out_libraries(&export.lookup, error) &&
              json_boolean(json_member(query, "built-in"), "built-in",
                           &export.lookup.is_for_built_in, error) &&
              json_string(json_member(query, "name"), "name", &symbol, error) &&
              (!symbol || export_check_symbol(symbol, "name", error)) &&
              read_file_name(query, &file, error);
    ok = ok &&
         (problem_is_span(&export.lookup.subject.problem)
              ? reply_after_upstream(request, reply) || select_many(&export, shapes != NULL, error)
              : select_one(&export, request, reply, error));
    if (ok && export.count > 0)
        ok = (reply->text = write_source(&export, symbol, file, request->stop, error)) != NULL;
    export_selection_free(&export);
    return ok;
}
