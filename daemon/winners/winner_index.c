#include "daemon/winners/winner_index.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "daemon/store/change_store.h"
#include "daemon/winners/shape_set.h"
#include "tuner/device/dependencies.h"

/* The winners as one catalog sees them. */
struct index_contents {
    const struct node *node;
    const struct catalog *catalog;
    void *sets; /* a tree of <search.h>, of struct shape_set */
    struct winner_list list;
    int64_t serial;    /* of the last change that it has */
    uint64_t revision; /* of the store, before that was read */
};

struct winner_index {
    pthread_rwlock_t lock;
    struct index_contents contents;
};

struct winner_index *winner_index_create(struct error *error)
{
    struct winner_index *index = allocated(calloc(1, sizeof *index), error);
    /* A steady flow of look-ups must not keep a change out. */
    if (index)
        index->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    return index;
}

static void free_contents(struct index_contents *contents)
{
    tdestroy(contents->sets, shape_set_free);
    winner_list_free(&contents->list);
    catalog_free(contents->catalog);
}

void winner_index_free(struct winner_index *index)
{
    if (index)
        free_contents(&index->contents);
    free(index);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Orders subjects by everything but their dims. Devices that are alike share their winners. */
static int by_all_but_dims(const void *a, const void *b)
{
    const struct subject *x = a, *y = b;
    int order = COMPARE((uintptr_t)x->problem.op, (uintptr_t)y->problem.op);
    order = order ? order : COMPARE(x->problem.dtype, y->problem.dtype);
    for (size_t i = 0; !order && i < x->problem.op->option_count; i++)
        order = COMPARE(x->problem.options[i], y->problem.options[i]);
    order = order ? order : COMPARE(x->conditions.cold, y->conditions.cold);
    order = order ? order : COMPARE(x->conditions.max_threads, y->conditions.max_threads);
    order = order ? order : COMPARE(x->conditions.transfers, y->conditions.transfers);
    return order ? order : strcmp(x->device->identity, y->device->identity);
}

static struct shape_set *find_set(const struct index_contents *contents,
                                  const struct subject *subject)
{
    struct shape_set **found = tfind(subject, &contents->sets, by_all_but_dims);
    return found ? *found : NULL;
}

static bool put_ranking(void *context, const struct ranking *ranking, struct error *error)
{
    struct index_contents *contents = context;
    struct subject subject;
    if (!winner_key_subject(contents->node, contents->catalog, &ranking->key, &subject))
        return winner_list_put(&contents->list, ranking, NULL, error);
    struct shape_set *set = find_set(contents, &subject);
    if (!set && (set = shape_set_create(&subject, error)) &&
        !allocated(tsearch(set, &contents->sets, by_all_but_dims), error)) {
        shape_set_free(set);
        return false;
    }
    return set && shape_set_put(set, &subject.problem, ranking, error) &&
           winner_list_put(&contents->list, ranking, &subject, error);
}

static bool catch_up(struct index_contents *contents, struct error *error)
{
    struct store *store = contents->node->store;
    uint64_t revision = store_revision(store);
    struct change_page page = {.most = MAX_UNSORTED, .visit = put_ranking, .context = contents};
    do {
        page.after = contents->serial;
        bool ok = store_changes_with_withdrawals(store, &page, error);
        winner_list_sort(&contents->list);
        if (!ok)
            return false;
        contents->serial = page.through;
    } while (page.count == page.most);
    contents->revision = revision;
    return true;
}

bool winner_index_load(const struct node *node, const struct catalog *catalog, struct error *error)
{
    struct winner_index *index = node->index;
    struct index_contents fresh = {.node = node, .catalog = catalog_hold(catalog)};
    bool ok = catch_up(&fresh, error);
    struct index_contents unused = fresh;
    if (ok) {
        pthread_rwlock_wrlock(&index->lock);
        unused = index->contents;
        index->contents = fresh;
        pthread_rwlock_unlock(&index->lock);
    }
    free_contents(&unused);
    return ok;
}

static bool is_behind(const struct index_contents *contents)
{
    return store_revision(contents->node->store) != contents->revision;
}

/* Returns the contents, locked, with all that was stored before the call; or NULL, unlocked. */
static const struct index_contents *lock_contents(struct winner_index *index, struct error *error)
{
    pthread_rwlock_rdlock(&index->lock);
    if (!is_behind(&index->contents))
        return &index->contents;
    pthread_rwlock_unlock(&index->lock);
    pthread_rwlock_wrlock(&index->lock);
    if (!is_behind(&index->contents) || catch_up(&index->contents, error))
        return &index->contents;
    pthread_rwlock_unlock(&index->lock);
    return NULL;
}

void winner_index_follow(const struct node *node)
{
    if (lock_contents(node->index, &(struct error){0}))
        pthread_rwlock_unlock(&node->index->lock);
}

/* Changes the subject to the one with the same names in another catalog. Returns false if there is
 * none. */
static bool translate(struct subject *subject, const struct node *node, const struct catalog *to)
{
    struct winner_key key;
    if (subject->problem.op->catalog == to)
        return true;
    winner_key_of(subject, &key);
    return winner_key_subject(node, to, &key, subject);
}

/* Changes a shape of the index to one of the catalog that `asked` has. */
static bool translate_back(struct problem *shape, const struct node *node,
                           const struct subject *asked)
{
    struct subject subject = {*shape, asked->device, asked->conditions};
    bool ok = translate(&subject, node, asked->problem.op->catalog);
    subject.problem.varying = shape->varying;
    *shape = subject.problem;
    return ok;
}

static bool select_under_lock(const struct node *node, const struct lookup *lookup,
                              const struct rejections *rejections, char (*unusable)[NAME_SIZE],
                              size_t unusable_count, struct selected_winner *selected,
                              struct error *error)
{
    const struct index_contents *contents = lock_contents(node->index, error);
    if (!contents)
        return false;
    struct lookup translated = *lookup;
    const struct shape_set *set = translate(&translated.subject, node, contents->catalog)
                                      ? find_set(contents, &translated.subject)
                                      : NULL;
    *selected = (struct selected_winner){0};
    bool ok = !set || shape_set_select(set, &translated, rejections, unusable, unusable_count,
                                       selected, error);
    if (selected->key_id &&
        (!translate_back(&selected->tuned_for, node, &lookup->subject) ||
         (selected->span.op && !translate_back(&selected->span, node, &lookup->subject))))
        selected->key_id = 0;
    pthread_rwlock_unlock(&node->index->lock);
    return ok;
}

/* A neighbour's winner is offered only if its kernel can run. That is asked with no lock held, as
 * it may take a probe. If it cannot run, the selection is made again without that kernel. */
bool winner_index_select(const struct node *node, const struct lookup *lookup,
                         const struct rejections *rejections, struct selected_winner *selected,
                         struct error *error)
{
    const struct subject *asked = &lookup->subject;
    char(*unusable)[NAME_SIZE] = NULL;
    bool ok = true;
    for (size_t count = 0; ok; count++) {
        ok = select_under_lock(node, lookup, rejections, unusable, count, selected, error);
        if (!ok || !selected->key_id ||
            (!selected->span.op && problem_equal(&selected->tuned_for, &asked->problem)))
            break;
        const struct kernel *kernel =
            catalog_kernel(asked->problem.op->catalog, selected->kernel, NULL, NULL);
        /* Only a library's files can stop a kernel from running, so others need no stat. */
        if (kernel &&
            (!kernel_library(kernel, 0) || dependencies_are_known(asked->device, kernel)) &&
            device_can_run(asked->device, kernel, &(struct error){0}))
            break;
        ok = kernel_may_be_examined(asked->device, kernel, lookup->is_quick, error);
        if (!ok || (kernel && device_provenance(asked->device, kernel, &(struct provenance){0},
                                                &(struct error){0})))
            break;
        ok = array_reserve(&unusable, count, error);
        if (ok)
            text_copy(unusable[count], NAME_SIZE, selected->kernel);
    }
    free(unusable);
    return ok;
}

bool winner_index_nearest(const struct node *node, const struct subject *subject, size_t most,
                          struct problem **shapes, size_t *count, struct error *error)
{
    *shapes = NULL;
    *count = 0;
    const struct index_contents *contents = lock_contents(node->index, error);
    if (!contents)
        return false;
    struct subject translated = *subject;
    const struct shape_set *set =
        translate(&translated, node, contents->catalog) ? find_set(contents, &translated) : NULL;
    size_t found = 0;
    bool ok = !set || shape_set_nearest(set, &translated.problem, most, shapes, &found, error);
    for (size_t i = 0; *shapes && i < found; i++)
        if (translate_back(&(*shapes)[i], node, subject))
            (*shapes)[(*count)++] = (*shapes)[i];
    pthread_rwlock_unlock(&node->index->lock);
    return ok;
}

bool winner_index_spans(const struct node *node, const struct subject *subject,
                        struct problem **spans, size_t *count, struct error *error)
{
    *spans = NULL;
    *count = 0;
    const struct index_contents *contents = lock_contents(node->index, error);
    if (!contents)
        return false;
    struct subject translated = *subject;
    const struct shape_set *set =
        translate(&translated, node, contents->catalog) ? find_set(contents, &translated) : NULL;
    bool ok = true;
    for (size_t i = 0; ok && set && i < shape_set_spans(set)->count; i++) {
        struct problem span = shape_set_spans(set)->items[i].span;
        ok = !translate_back(&span, node, subject) || array_append(spans, count, span, error);
    }
    pthread_rwlock_unlock(&node->index->lock);
    return ok;
}

/* As lock_contents, but first probes the kernels of the listed winners, with the lock released. */
static const struct index_contents *lock_probed_contents(struct winner_index *index,
                                                         struct error *error)
{
    for (size_t group = 0;; group++) {
        const struct index_contents *contents = lock_contents(index, error);
        const struct device *device = NULL;
        const struct kernel *kernel =
            contents ? winner_list_next_to_probe(&contents->list, &group, &device) : NULL;
        if (!kernel)
            return contents;
        const struct catalog *catalog = catalog_hold(contents->catalog);
        pthread_rwlock_unlock(&index->lock);
        device_provenance(device, kernel, &(struct provenance){0}, &(struct error){0});
        catalog_free(catalog);
    }
}

bool winner_index_page(const struct node *node, struct winner_page *page, struct error *error)
{
    const struct index_contents *contents = page->filter == STALE_OR_FRESH
                                                ? lock_contents(node->index, error)
                                                : lock_probed_contents(node->index, error);
    if (!contents)
        return false;
    bool ok = winner_list_page(&contents->list, page, error);
    pthread_rwlock_unlock(&node->index->lock);
    return ok;
}
