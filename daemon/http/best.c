/* /best, its history, and /misses. */
#include <stdlib.h>

#include "daemon/http/route.h"
#include "daemon/request/fields.h"
#include "daemon/winners/lookup.h"

static const char *const best_keys[] = {"kernel", "libraries", "exact", NULL};
static const char *const no_keys[] = {NULL};

static bool read_lookup(const struct node *node, const cJSON *query, struct lookup *lookup,
                        struct error *error)
{
    const cJSON *kernel = json_member(query, "kernel");
    *lookup = (struct lookup){.libraries = true};
    if (!fields_subject(node, query, best_keys, &lookup->subject, error) ||
        !json_boolean(json_member(query, "libraries"), "libraries", &lookup->libraries, error) ||
        !json_boolean(json_member(query, "exact"), "exact", &lookup->exact, error))
        return false;
    if (!kernel)
        return true;
    lookup->kernel =
        fields_kernel(node->catalog, lookup->subject.problem.op, kernel, "kernel", error);
    return lookup->kernel &&
           (lookup->libraries || !lookup->kernel->library ||
            fail(error, ERROR_INVALID, "libraries", "%s is a library: leave out libraries=false",
                 lookup->kernel->name));
}

static cJSON *wire_winner(const struct winner *winner, const struct problem *problem)
{
    struct score score = {winner->kernel, winner->library, &winner->config, winner->time_us,
                          winner->samples};
    cJSON *object = wire_score(&score, problem);
    json_put_real(object, "speedup_vs_default", winner->speedup_vs_default);
    json_put_boolean(object, "noisy", winner->noisy);
    json_put_integer(object, "job", winner->job_id);
    json_put_string(object, "measured_at", winner->measured_at);
    cJSON *provenance = json_put_object(object, "measured_with");
    json_put_string(provenance, "source", winner->provenance.source);
    json_put_string(provenance, "compiler", winner->provenance.compiler);
    json_put_string(provenance, "libraries", winner->provenance.libraries);
    json_put_string(provenance, "driver", winner->provenance.driver);
    return object;
}

/* Those that pass the lookup's filters, and that are legal for the shape asked. */
static void put_ties(cJSON *object, const struct node *node, const struct lookup *lookup,
                     const struct winner *winner)
{
    cJSON *ties = json_put(object, "ties", cJSON_Parse(winner->ties));
    struct facts facts = device_facts(lookup->subject.device, &lookup->subject.conditions);
    for (cJSON *tie = ties ? ties->child : NULL, *next; tie; tie = next) {
        next = tie->next;
        const char *name = cJSON_GetStringValue(json_member(tie, "kernel"));
        struct candidate candidate = {
            .kernel = name ? catalog_kernel(node->catalog, name, NULL, NULL) : NULL};
        struct error ignored;
        if (!candidate.kernel || !lookup_admits(lookup, name, candidate.kernel->library) ||
            !config_from_json(json_member(tie, "config"), &candidate.config, &ignored) ||
            !candidate_is_legal(&candidate, &lookup->subject.problem, &facts))
            cJSON_Delete(cJSON_DetachItemViaPointer(ties, tie));
    }
}

static cJSON *wire_answer(const struct node *node, const struct lookup *lookup,
                          const struct answer *answer, bool exact)
{
    struct subject tuned = lookup->subject;
    struct candidate candidate;
    tuned.problem = answer->tuned_for;
    cJSON *object = wire_winner(answer->winner, &tuned.problem);
    wire_put_subject(object, &lookup->subject);
    json_put_string(object, "match", exact ? "exact" : "nearest");
    if (!exact)
        json_put(object, "tuned_for", wire_problem(&tuned.problem));
    json_put_string(object, "stale", winner_examine(node, &tuned, answer->winner, &candidate));
    put_ties(object, node, lookup, answer->winner);
    return object;
}

static bool explain_absence(const struct node *node, const struct lookup *lookup,
                            struct error *error)
{
    cJSON *request = wire_request(&lookup->subject, &node->devices);
    if (lookup->kernel)
        json_put_string(json_put_list(request, "kernels"), NULL, lookup->kernel->name);
    char *body = json_print(request, error);
    if (body)
        error_set(error, ERROR_NOT_FOUND, NULL, "%s has not been tuned on %s: POST /bench with %s",
                  problem_label(&lookup->subject.problem).text, lookup->subject.device->name, body);
    free(body);
    return false;
}

bool get_best(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const struct node *node = request->service->node;
    struct lookup lookup;
    struct answer answer;
    struct arena arena = {0};
    bool ok = read_lookup(node, request->query, &lookup, error) &&
              lookup_answer(node, &lookup, &arena, &answer, error);
    if (ok) {
        bool exact = answer.winner && problem_equal(&answer.tuned_for, &lookup.subject.problem);
        if (!exact)
            misses_note(request->service->misses, &lookup.subject);
        if (answer.winner)
            reply->json = wire_answer(node, &lookup, &answer, exact);
        else
            ok = explain_absence(node, &lookup, error);
    }
    arena_free(&arena);
    return ok;
}

bool get_history(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const struct node *node = request->service->node;
    struct subject subject;
    struct winner *winner = NULL;
    struct arena arena = {0};
    bool ok = fields_subject(node, request->query, no_keys, &subject, error) &&
              store_winner_history(node->store, &subject, &arena, &winner, error);
    if (ok) {
        reply->json = cJSON_CreateObject();
        wire_put_subject(reply->json, &subject);
    }
    cJSON *history = json_put_list(reply->json, "history");
    for (; ok && winner; winner = winner->next) {
        cJSON *object = json_put(history, NULL, wire_winner(winner, &subject.problem));
        json_put_string(object, "reason", winner->reason);
        if (winner->next)
            json_put_real(object, "speedup_vs_previous",
                          winner->next->time_us.median / winner->time_us.median);
    }
    arena_free(&arena);
    return ok;
}

/* One that has been tuned since is left out. */
static bool put_miss(cJSON *list, const struct node *node, const struct miss *miss,
                     struct error *error)
{
    struct arena arena = {0};
    struct winner *winners = NULL;
    bool ok = store_winners(node->store, &miss->subject, &arena, &winners, error);
    if (ok && !winners) {
        cJSON *object = json_put_object(list, NULL);
        wire_put_subject(object, &miss->subject);
        json_put_integer(object, "count", miss->count);
        json_put(object, "request", wire_request(&miss->subject, &node->devices));
    }
    arena_free(&arena);
    return ok;
}

bool get_misses(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    struct miss *misses = allocated(calloc(MAX_MISSES, sizeof *misses), error);
    if (!misses)
        return false;
    size_t count = misses_list(request->service->misses, misses);
    reply->json = cJSON_CreateObject();
    cJSON *list = json_put_list(reply->json, "misses");
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = put_miss(list, request->service->node, &misses[i], error);
    free(misses);
    return ok;
}
