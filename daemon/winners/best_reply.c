#include "daemon/winners/best_reply.h"

#include <stdlib.h>

#include "daemon/store/peak_store.h"
#include "tuner/base/json_read.h"
#include "tuner/catalog/checks.h"

/* What the arena and malloc add to each piece. */
enum { PIECE_OVERHEAD = 32 };

struct best_reply_tie {
    const char *text;
    uint64_t candidate;
    struct shape_constraints terms;
};

cJSON *wire_winner(const struct winner *winner, const struct problem *problem)
{
    struct score score = {winner->kernel, winner->library, &winner->config, winner->time_us,
                          winner->samples};
    cJSON *object = wire_score(&score, problem);
    json_put_real(object, "speedup_vs_default", winner->speedup_vs_default);
    json_put_boolean(object, "noisy", winner->noisy);
    if (winner->job_id)
        json_put_integer(object, "job", winner->job_id);
    else
        json_put_raw(object, "job", "null");
    json_put_boolean(object, "imported", winner->origin[0] != '\0');
    json_put_string(object, "measured_at", winner->measured_at);
    json_put(object, "measured_with", wire_provenance(&winner->provenance));
    return object;
}

/* Prints and deletes an object, and keeps what stands between its braces. */
static const char *keep_members(struct best_reply *best_reply, cJSON *object, struct error *error)
{
    char *text = json_print(object, error);
    if (!text)
        return NULL;
    size_t length = strlen(text);
    text[length - 1] = '\0';
    const char *members = arena_text(&best_reply->arena, text + 1, error);
    best_reply->bytes += length + PIECE_OVERHEAD;
    free(text);
    return members;
}

static bool keep_terms(struct best_reply *best_reply, const struct subject *tuned,
                       const struct candidate *candidate, struct shape_constraints *terms,
                       struct error *error)
{
    struct facts facts = device_facts(tuned->device, &tuned->conditions);
    bool ok = candidate_shape_constraints(candidate, &tuned->problem, &facts, &best_reply->arena,
                                          terms, error);
    best_reply->bytes += terms->knob_count * sizeof *terms->knobs + PIECE_OVERHEAD;
    return ok;
}

/* Those that pass the lookup's filters. */
static bool keep_ties(struct best_reply *best_reply, const struct lookup *lookup,
                      const struct winner *winner, struct error *error)
{
    cJSON *list = allocated(cJSON_Parse(winner->ties), error);
    size_t count = (size_t)cJSON_GetArraySize(list);
    bool ok = list && (best_reply->ties =
                           arena_array(&best_reply->arena, count, sizeof *best_reply->ties, error));
    best_reply->bytes += count * sizeof *best_reply->ties + PIECE_OVERHEAD;
    for (cJSON *item = ok ? list->child : NULL, *next; ok && item; item = next) {
        next = item->next;
        const char *name = cJSON_GetStringValue(json_member(item, "kernel"));
        struct candidate candidate = {
            .kernel = name ? catalog_kernel(lookup->subject.problem.op->catalog, name, NULL, NULL)
                           : NULL};
        struct error ignored;
        if (!candidate.kernel || !lookup_admits(lookup, name, candidate.kernel->library) ||
            !config_from_json(json_member(item, "config"), &candidate.config, &ignored))
            continue;
        struct best_reply_tie *tie = &best_reply->ties[best_reply->tie_count++];
        tie->candidate = candidate_id(name, &candidate.config);
        ok = keep_terms(best_reply, &lookup->subject, &candidate, &tie->terms, error) &&
             (tie->text = keep_members(best_reply, cJSON_DetachItemViaPointer(list, item), error));
    }
    cJSON_Delete(list);
    return ok;
}

static cJSON *wire_match(const struct subject *asked, const char *match)
{
    cJSON *object = cJSON_CreateObject();
    wire_put_subject(object, asked);
    json_put_string(object, "match", match);
    return object;
}

/* Today's checks can be described only for the op as it is today. */
static struct label describe_checks(const struct subject *tuned, const struct winner *winner,
                                    const struct kernel *kernel)
{
    struct provenance now;
    if (winner->provenance.checks < CHECKS_VERSION)
        return (struct label){
            "Only against the weaker checks of an earlier release, on reals between -1 and 1 and "
            "small integers: tune it again."};
    if (winner->provenance.checks > CHECKS_VERSION)
        return (struct label){"Against the checks of a later release."};
    if (!kernel || !device_provenance(tuned->device, kernel, &now, &(struct error){0}) ||
        strcmp(now.source, winner->provenance.source) != 0)
        return (struct label){
            "Against the op's reference, but with a source that is not the one installed here: "
            "tune it again."};
    return checks_describe(&tuned->problem);
}

static bool keep_winner(struct best_reply *best_reply, const struct node *node,
                        const struct subject *tuned, const struct winner *winner,
                        struct error *error)
{
    struct candidate candidate;
    double roofline_us = 0;
    if (!store_roofline_time(node->store, tuned, &roofline_us, error))
        return false;
    cJSON *object = wire_winner(winner, &tuned->problem);
    wire_put_roofline(object, winner->time_us.median, roofline_us);
    json_put_string(object, "stale", winner_examine(tuned, winner, &candidate));
    json_put_string(object, "checked", describe_checks(tuned, winner, candidate.kernel).text);
    return (best_reply->winner = keep_members(best_reply, object, error)) &&
           (best_reply->exact_match =
                keep_members(best_reply, wire_match(tuned, "exact"), error)) &&
           (best_reply->problem = keep_members(best_reply, wire_problem(&tuned->problem), error));
}

bool best_reply_draw(struct best_reply *best_reply, const struct node *node,
                     const struct lookup *lookup, const struct selection *selection,
                     struct error *error)
{
    *best_reply = (struct best_reply){.tuned_for = selection->tuned_for};
    struct subject tuned = {best_reply->tuned_for, lookup->subject.device,
                            lookup->subject.conditions};
    struct arena arena = {0};
    const struct winner *winner = NULL;
    bool ok = lookup_read(node, lookup, selection, &arena, &winner, error) &&
              (!winner || (keep_winner(best_reply, node, &tuned, winner, error) &&
                           keep_ties(best_reply, lookup, winner, error)));
    arena_free(&arena);
    return ok;
}

static char *write_object(char *end, const char *members)
{
    return stpcpy(stpcpy(stpcpy(end, "{"), members), "}");
}

/* Those that are legal for the shape asked, and not rejected for it. */
static char *write_ties(char *end, const struct best_reply *best_reply, const struct subject *asked,
                        const struct rejections *rejections)
{
    struct facts facts = device_facts(asked->device, &asked->conditions);
    const char *first = end = stpcpy(end, ",\"ties\":[");
    for (const struct best_reply_tie *tie = best_reply->ties;
         tie < best_reply->ties + best_reply->tie_count; tie++)
        if (shape_constraints_hold(&tie->terms, &asked->problem, &facts) &&
            !rejections_have(rejections, tie->candidate))
            end = write_object(end == first ? end : stpcpy(end, ","), tie->text);
    return stpcpy(end, "]");
}

char *best_reply_print(const struct best_reply *best_reply, const struct subject *asked,
                       const struct rejections *rejections, struct error *error)
{
    char *nearest = NULL;
    if (!problem_equal(&best_reply->tuned_for, &asked->problem) &&
        !(nearest = json_print(wire_match(asked, "nearest"), error)))
        return NULL;
    /* The pieces' overheads are more than all that is written between them. */
    char *text = allocated(malloc(best_reply->bytes + (nearest ? strlen(nearest) : 0)), error);
    if (text) {
        char *end = stpcpy(stpcpy(stpcpy(text, "{"), best_reply->winner), ",");
        if (nearest) {
            end = mempcpy(end, nearest + 1, strlen(nearest) - 2);
            end = write_object(stpcpy(end, ",\"tuned_for\":"), best_reply->problem);
        } else {
            end = stpcpy(end, best_reply->exact_match);
        }
        stpcpy(write_ties(end, best_reply, asked, rejections), "}");
    }
    free(nearest);
    return text;
}
