#include "daemon/winners/best_reply.h"

#include <stdlib.h>

#include "daemon/store/peak_store.h"
#include "tuner/base/json_read.h"
#include "tuner/catalog/checks.h"

/* What the arena and malloc add to each piece. */
enum { PIECE_OVERHEAD = 32 };

struct card_tie {
    const char *text;
    uint64_t candidate;
    struct dim_terms terms;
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
static const char *keep_members(struct card *card, cJSON *object, struct error *error)
{
    char *text = json_print(object, error);
    if (!text)
        return NULL;
    size_t length = strlen(text);
    text[length - 1] = '\0';
    const char *members = arena_text(&card->arena, text + 1, error);
    card->bytes += length + PIECE_OVERHEAD;
    free(text);
    return members;
}

static bool keep_terms(struct card *card, const struct subject *tuned,
                       const struct candidate *candidate, struct dim_terms *terms,
                       struct error *error)
{
    struct facts facts = device_facts(tuned->device, &tuned->conditions);
    bool ok = candidate_dim_terms(candidate, &tuned->problem, &facts, &card->arena, terms, error);
    card->bytes += terms->knob_count * sizeof *terms->knobs + PIECE_OVERHEAD;
    return ok;
}

/* Those that pass the lookup's filters. */
static bool keep_ties(struct card *card, const struct node *node, const struct lookup *lookup,
                      const struct winner *winner, struct error *error)
{
    cJSON *list = allocated(cJSON_Parse(winner->ties), error);
    size_t count = (size_t)cJSON_GetArraySize(list);
    bool ok = list && (card->ties = arena_array(&card->arena, count, sizeof *card->ties, error));
    card->bytes += count * sizeof *card->ties + PIECE_OVERHEAD;
    for (cJSON *item = ok ? list->child : NULL, *next; ok && item; item = next) {
        next = item->next;
        const char *name = cJSON_GetStringValue(json_member(item, "kernel"));
        struct candidate candidate = {
            .kernel = name ? catalog_kernel(node->catalog, name, NULL, NULL) : NULL};
        struct error ignored;
        if (!candidate.kernel || !lookup_admits(lookup, name, candidate.kernel->library) ||
            !config_from_json(json_member(item, "config"), &candidate.config, &ignored))
            continue;
        struct card_tie *tie = &card->ties[card->tie_count++];
        tie->candidate = candidate_id(name, &candidate.config);
        ok = keep_terms(card, &lookup->subject, &candidate, &tie->terms, error) &&
             (tie->text = keep_members(card, cJSON_DetachItemViaPointer(list, item), error));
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
static struct checks_sentence describe_checks(const struct subject *tuned,
                                              const struct winner *winner,
                                              const struct kernel *kernel)
{
    struct provenance now;
    if (winner->provenance.checks < CHECKS_VERSION)
        return (struct checks_sentence){
            "Only against the weaker checks of an earlier release, on reals between -1 and 1 and "
            "small integers: tune it again."};
    if (winner->provenance.checks > CHECKS_VERSION)
        return (struct checks_sentence){"Against the checks of a later release."};
    if (!kernel || !device_provenance(tuned->device, kernel, &now, &(struct error){0}) ||
        strcmp(now.source, winner->provenance.source) != 0)
        return (struct checks_sentence){
            "Against the op's reference, but with a source that is not the one installed here: "
            "tune it again."};
    return checks_describe(&tuned->problem);
}

static bool keep_winner(struct card *card, const struct node *node, const struct subject *tuned,
                        const struct winner *winner, struct error *error)
{
    struct candidate candidate;
    double roofline_us = 0;
    if (!store_roofline_time(node->store, tuned, &roofline_us, error))
        return false;
    cJSON *object = wire_winner(winner, &tuned->problem);
    wire_put_roofline(object, winner->time_us.median, roofline_us);
    json_put_string(object, "stale", winner_examine(node, tuned, winner, &candidate));
    json_put_string(object, "checked", describe_checks(tuned, winner, candidate.kernel).text);
    return (card->winner = keep_members(card, object, error)) &&
           (card->exact_match = keep_members(card, wire_match(tuned, "exact"), error)) &&
           (card->problem = keep_members(card, wire_problem(&tuned->problem), error));
}

bool card_draw(struct card *card, const struct node *node, const struct lookup *lookup,
               const struct selection *selection, struct error *error)
{
    *card = (struct card){.tuned_for = selection->tuned_for};
    struct subject tuned = {card->tuned_for, lookup->subject.device, lookup->subject.conditions};
    struct arena arena = {0};
    const struct winner *winner = NULL;
    bool ok = lookup_read(node, lookup, selection, &arena, &winner, error) &&
              (!winner || (keep_winner(card, node, &tuned, winner, error) &&
                           keep_ties(card, node, lookup, winner, error)));
    arena_free(&arena);
    return ok;
}

static char *write_object(char *end, const char *members)
{
    return stpcpy(stpcpy(stpcpy(end, "{"), members), "}");
}

/* Those that are legal for the shape asked, and not rejected for it. */
static char *write_ties(char *end, const struct card *card, const struct subject *asked,
                        const struct rejections *rejections)
{
    struct facts facts = device_facts(asked->device, &asked->conditions);
    const char *first = end = stpcpy(end, ",\"ties\":[");
    for (const struct card_tie *tie = card->ties; tie < card->ties + card->tie_count; tie++)
        if (dim_terms_hold(&tie->terms, &asked->problem, &facts) &&
            !rejections_have(rejections, tie->candidate))
            end = write_object(end == first ? end : stpcpy(end, ","), tie->text);
    return stpcpy(end, "]");
}

char *card_print(const struct card *card, const struct subject *asked,
                 const struct rejections *rejections, struct error *error)
{
    char *nearest = NULL;
    if (!problem_equal(&card->tuned_for, &asked->problem) &&
        !(nearest = json_print(wire_match(asked, "nearest"), error)))
        return NULL;
    /* The pieces' overheads are more than all that is written between them. */
    char *text = allocated(malloc(card->bytes + (nearest ? strlen(nearest) : 0)), error);
    if (text) {
        char *end = stpcpy(stpcpy(stpcpy(text, "{"), card->winner), ",");
        if (nearest) {
            end = mempcpy(end, nearest + 1, strlen(nearest) - 2);
            end = write_object(stpcpy(end, ",\"tuned_for\":"), card->problem);
        } else {
            end = stpcpy(end, card->exact_match);
        }
        stpcpy(write_ties(end, card, asked, rejections), "}");
    }
    free(nearest);
    return text;
}
