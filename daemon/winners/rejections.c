#include "daemon/winners/rejections.h"

#include <stdlib.h>
#include <xxhash.h>

#include "daemon/store/rejection_store.h"
#include "daemon/winners/lookup.h"

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

uint64_t candidate_id(const char *kernel, const struct config *config)
{
    uint64_t id = hash_text(kernel, 0), sum = id;
    for (size_t i = 0; i < config->count; i++) {
        const struct value *value = &config->knobs[i].value;
        uint64_t knob = hash_text(value->name, hash_text(config->knobs[i].name, id));
        sum += XXH3_64bits_withSeed(&value->number, sizeof value->number, knob);
    }
    return sum;
}

/* A candidate's row in the store, with the texts that the row points to. */
struct rejection_key {
    struct winner_key key;
    struct provenance provenance;
    struct digest built_with;
    struct rejection row;
};

/* A finalist is also checked on other shapes, so a new constraint on the dims may rule out the one
 * that it failed on. A constraint is added once for each dim that it reads, as it is in the digests
 * that are stored. */
static void add_shape_constraints(struct digest *digest, const struct kernel *kernel)
{
    for (size_t i = 0; i < kernel->constraint_count; i++)
        for (unsigned dims = kernel_constraint_dims(kernel, i); dims; dims &= dims - 1)
            digest_add(digest, expr_text(kernel->constraints[i]));
}

/* Fills in the row's key. Returns false if the kernel cannot run here, and so is not offered
 * anyway. */
static bool describe(const struct subject *subject, const struct candidate *candidate,
                     struct rejection_key *to)
{
    const struct provenance *now = &to->provenance;
    char checks[16];
    if (!device_provenance(subject->device, candidate->kernel, &to->provenance, &(struct error){0}))
        return false;
    winner_key_of(subject, &to->key);
    text_format(checks, sizeof checks, "%d", now->checks);
    to->built_with = (struct digest){0};
    digest_add_all(&to->built_with,
                   (const char *[]){now->compiler, now->libraries, now->driver, checks, NULL});
    add_shape_constraints(&to->built_with, candidate->kernel);
    const char *kernel = candidate->kernel->name;
    to->row = (struct rejection){kernel, now->source, candidate_id(kernel, &candidate->config),
                                 .built_with = to->built_with.hex};
    return true;
}

bool rejections_note(const struct node *node, const struct subject *subject,
                     const struct candidate *candidate, enum trial_status status,
                     const char *message, struct error *error)
{
    struct rejection_key described;
    if ((status != TRIAL_WRONG && status != TRIAL_CRASH && status != TRIAL_LAUNCH_ERROR) ||
        !describe(subject, candidate, &described))
        return true;
    described.row.status = trial_status_names[status];
    described.row.message = message;
    return store_put_rejection(node->store, &described.key, &described.row, error);
}

bool rejections_review(const struct node *node, const struct subject *subject,
                       const struct candidate *candidate, struct verdict *verdict,
                       struct error *error)
{
    struct rejection_key described;
    char message[2048] = "";
    bool is_known = describe(subject, candidate, &described);
    /* What a client runs may have been mended in a file that its version does not cover. */
    if (is_known && candidate->kernel->op->is_run_by_client)
        described.row.built_with = "";
    if (is_known && !store_review_rejection(node->store, &described.key, &described.row, message,
                                            sizeof message, error))
        return false;
    if (*message)
        verdict_set(verdict, TRIAL_WRONG, "%s", message);
    return true;
}

struct rejected_ids {
    const struct catalog *catalog;
    const struct device *device;
    bool is_quick;
    struct rejections *rejections;
    char kernel[NAME_SIZE];   /* that of the last row */
    char source[DIGEST_SIZE]; /* its current hash; empty if it is gone */
};

static bool add_id(void *context, const struct rejection *row, struct error *error)
{
    struct rejected_ids *found = context;
    struct rejections *rejections = found->rejections;
    if (strcmp(found->kernel, row->kernel) != 0) {
        const struct kernel *kernel = catalog_kernel(found->catalog, row->kernel, NULL, NULL);
        if (!kernel_may_be_examined(found->device, kernel, found->is_quick, error))
            return false;
        struct provenance now;
        bool can_run = kernel && device_provenance(found->device, kernel, &now, &(struct error){0});
        text_copy(found->kernel, sizeof found->kernel, row->kernel);
        text_copy(found->source, sizeof found->source, can_run ? now.source : "");
    }
    if (strcmp(found->source, row->source) != 0)
        return true;
    return array_append(&rejections->ids, &rejections->count, row->candidate, error);
}

static int by_id(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

bool rejections_at(const struct node *node, const struct subject *subject, bool is_quick,
                   struct rejections *rejections, struct error *error)
{
    struct winner_key key;
    struct rejected_ids found = {subject->problem.op->catalog, subject->device, is_quick,
                                 .rejections = rejections};
    *rejections = (struct rejections){0};
    winner_key_of(subject, &key);
    if (!store_rejections_at(node->store, &key, add_id, &found, error))
        return false;
    if (rejections->ids)
        qsort(rejections->ids, rejections->count, sizeof *rejections->ids, by_id);
    return true;
}

bool rejections_have(const struct rejections *rejections, uint64_t id)
{
    return rejections->ids && bsearch(&id, rejections->ids, rejections->count, sizeof id, by_id);
}

struct rejected_problems {
    const struct op *op;
    struct problem *items;
    size_t count;
};

static bool add_problem(void *context, const struct winner_key *key, struct error *error)
{
    struct rejected_problems *list = context;
    if (!array_reserve(&list->items, list->count, error))
        return false;
    list->count += winner_key_problem(key, list->op, &list->items[list->count]);
    return true;
}

bool rejections_of(const struct node *node, const struct subject *subject,
                   const struct candidate *candidate, struct arena *arena,
                   const struct problem **problems, size_t *count, struct error *error)
{
    struct rejection_key described;
    struct rejected_problems list = {.op = subject->problem.op};
    struct problem *kept = NULL;
    bool ok =
        !describe(subject, candidate, &described) ||
        store_rejected_keys(node->store, &described.key, &described.row, add_problem, &list, error);
    if (ok && list.count && (ok = (kept = arena_array(arena, list.count, sizeof *kept, error))))
        memcpy(kept, list.items, list.count * sizeof *kept);
    *problems = kept;
    *count = kept ? list.count : 0;
    free(list.items);
    return ok;
}
