#include "daemon/winners/shape_set.h"

#include <float.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/winners/shape_tree.h"

/* If none of this many neighbours serves, all the shapes are scanned. */
enum { NEIGHBOURS = 16 };

/* The candidates of one kernel that agree in every knob that a constraint on the dims reads, and so
 * are legal on the same shapes. A store has few classes, however many winners it has, and a look-up
 * evaluates the constraints once for each. */
struct legality_class {
    char kernel[NAME_SIZE];
    bool library;
    struct shape_constraints terms;
    struct arena arena; /* of `terms` */
    size_t index;       /* in the order of adding */
};

/* One kernel's best at one shape. These are kept small and together, as a scan reads them all. */
struct shape_entry {
    uint64_t candidate;
    const struct legality_class *class;
};

struct shape_entries {
    uint32_t first_entry;
    uint32_t entry_count, entry_room;
};

struct shape_key {
    int64_t id;
    int64_t dims[MAX_DIMS];
};

struct shape_set {
    struct subject like; /* It must be the first member: see shape_set.h. */
    struct facts facts;
    struct shape_tree tree; /* `shapes` and `keys` are in its order */
    struct shape_entries *shapes;
    struct shape_key *keys;
    struct shape_entry *entries;
    size_t entry_count;
    void *classes; /* a tree of <search.h> */
    size_t class_count;
    struct span_list spans;
};

struct shape_set *shape_set_create(const struct subject *like, struct error *error)
{
    struct shape_set *set = allocated(malloc(sizeof *set), error);
    if (!set)
        return NULL;
    *set = (struct shape_set){*like, .facts = device_facts(like->device, &like->conditions)};
    memset(set->like.problem.least, 0, sizeof set->like.problem.least);
    return set;
}

static void free_class(void *class)
{
    arena_free(&((struct legality_class *)class)->arena);
    free(class);
}

void shape_set_free(void *shape_set)
{
    struct shape_set *set = shape_set;
    tdestroy(set->classes, free_class);
    shape_tree_free(&set->tree);
    span_list_free(&set->spans);
    free(set->shapes);
    free(set->keys);
    free(set->entries);
    free(set);
}

static int by_terms(const void *left, const void *right)
{
    const struct legality_class *a = left, *b = right;
    int order = strcmp(a->kernel, b->kernel);
    order = order ? order : a->library - b->library;
    order = order ? order : !a->terms.kernel - !b->terms.kernel;
    for (size_t i = 0; !order && i < a->terms.knob_count; i++) {
        const struct value *x = &a->terms.knobs[i], *y = &b->terms.knobs[i];
        order = x->number != y->number ? (x->number > y->number) - (x->number < y->number)
                                       : strcmp(x->name, y->name);
    }
    return order;
}

/* Returns the winner's class, which is added if it is new. */
static const struct legality_class *class_of(struct shape_set *set, const struct winner *winner,
                                             struct error *error)
{
    struct candidate candidate = {winner_kernel(&set->like, winner), winner->config};
    struct legality_class *class = allocated(malloc(sizeof *class), error), **found = NULL;
    if (!class)
        return NULL;
    *class = (struct legality_class){.library = winner->library, .index = set->class_count};
    text_copy(class->kernel, sizeof class->kernel, winner->kernel);
    if (candidate_shape_constraints(&candidate, &set->like.problem, &set->facts, &class->arena,
                                    &class->terms, error))
        found = allocated(tsearch(class, &set->classes, by_terms), error);
    if (found && *found == class)
        set->class_count++;
    else
        free_class(class);
    return found ? *found : NULL;
}

static struct shape_entries *find_or_add_shape(struct shape_set *set, const struct problem *problem,
                                               int64_t key_id, struct error *error)
{
    size_t count = set->tree.count, index = shape_tree_find(&set->tree, problem);
    if (index < count)
        return &set->shapes[index];
    if (!array_reserve(&set->shapes, count, error) || !array_reserve(&set->keys, count, error))
        return NULL;
    set->shapes[count] = (struct shape_entries){0};
    set->keys[count].id = key_id;
    memcpy(set->keys[count].dims, problem->dims, sizeof problem->dims);
    return shape_tree_add(&set->tree, problem, error) ? &set->shapes[count] : NULL;
}

/* A shape that outgrows its entries moves to the end, and leaves the old ones unused. */
static bool make_room(struct shape_set *set, struct shape_entries *shape, uint32_t count,
                      struct error *error)
{
    if (count <= shape->entry_room)
        return true;
    size_t first = set->entry_count;
    for (; set->entry_count < first + count; set->entry_count++) {
        if (!array_reserve(&set->entries, set->entry_count, error))
            return false;
    }
    *shape = (struct shape_entries){(uint32_t)first, .entry_room = count};
    return true;
}

bool shape_set_put(struct shape_set *set, const struct problem *shape,
                   const struct ranking *ranking, struct error *error)
{
    if (problem_is_span(shape))
        return span_list_put(&set->spans, shape, ranking, error);
    uint32_t count = 0;
    for (const struct winner *winner = ranking->winners; winner; winner = winner->next)
        count++;
    struct shape_entries *own = find_or_add_shape(set, shape, ranking->key_id, error);
    if (!own || !make_room(set, own, count, error))
        return false;
    own->entry_count = 0;
    for (const struct winner *winner = ranking->winners; winner; winner = winner->next) {
        struct shape_entry entry = {candidate_id(winner->kernel, &winner->config),
                                    class_of(set, winner, error)};
        if (!entry.class)
            return false;
        set->entries[own->first_entry + own->entry_count++] = entry;
    }
    return true;
}

static struct problem problem_at(const struct shape_set *set, size_t index)
{
    struct problem problem = set->like.problem;
    memcpy(problem.dims, set->keys[index].dims, sizeof problem.dims);
    return problem;
}

/* Says whether a class's candidates may answer one look-up. It is worked out when first needed. */
enum class_fit { FIT_UNKNOWN, FIT_FILTERED_OUT, FIT_ILLEGAL, FIT_LEGAL };

struct shape_query {
    const struct shape_set *set;
    const struct lookup *lookup;
    const struct rejections *rejections;
    uint8_t *fits; /* an enum class_fit for each class */
    char (*unusable)[NAME_SIZE];
    size_t unusable_count;
};

static enum class_fit judge_class(const struct shape_query *query,
                                  const struct legality_class *class)
{
    const struct shape_set *set = query->set;
    if (!lookup_admits(query->lookup, class->kernel, class->library))
        return FIT_FILTERED_OUT;
    if (!shape_constraints_hold(&class->terms, &query->lookup->subject.problem, &set->facts))
        return FIT_ILLEGAL;
    for (size_t i = 0; i < query->unusable_count; i++)
        if (strcmp(query->unusable[i], class->kernel) == 0)
            return FIT_ILLEGAL;
    return FIT_LEGAL;
}

/* Returns the shape's first entry that may run on the shape asked, or NULL. It is a runner-up if an
 * entry before it passed the filters but was illegal or rejected. */
static const struct shape_entry *first_legal(struct shape_query *query, size_t index,
                                             bool *is_runner_up)
{
    const struct shape_set *set = query->set;
    const struct shape_entries *shape = &set->shapes[index];
    *is_runner_up = false;
    for (uint32_t i = 0; i < shape->entry_count; i++) {
        const struct shape_entry *entry = &set->entries[shape->first_entry + i];
        uint8_t *fit = &query->fits[entry->class->index];
        if (*fit == FIT_UNKNOWN)
            *fit = (uint8_t)judge_class(query, entry->class);
        if (*fit == FIT_LEGAL && !rejections_have(query->rejections, entry->candidate))
            return entry;
        *is_runner_up |= *fit != FIT_FILTERED_OUT;
    }
    return NULL;
}

static void choose(const struct shape_set *set, size_t index, const struct shape_entry *entry,
                   struct selected_winner *selected)
{
    *selected = (struct selected_winner){set->keys[index].id, problem_at(set, index),
                                         .candidate = entry->candidate};
    text_copy(selected->kernel, sizeof selected->kernel, entry->class->kernel);
}

/* A shape's own winner is offered even if its kernel has gone or changed, as stale. */
static void select_exact(const struct shape_query *query, struct selected_winner *selected)
{
    const struct shape_set *set = query->set;
    size_t index = shape_tree_find(&set->tree, &query->lookup->subject.problem);
    for (uint32_t i = 0; index < set->tree.count && i < set->shapes[index].entry_count; i++) {
        const struct shape_entry *entry = &set->entries[set->shapes[index].first_entry + i];
        if (lookup_admits(query->lookup, entry->class->kernel, entry->class->library) &&
            !rejections_have(query->rejections, entry->candidate)) {
            choose(set, index, entry, selected);
            return;
        }
    }
}

static bool select_neighbour(struct shape_query *query, size_t most,
                             struct selected_winner *selected, struct error *error)
{
    const struct shape_set *set = query->set;
    most = MIN(most, set->tree.count);
    struct neighbour *found =
        shape_tree_nearest(&set->tree, &query->lookup->subject.problem, most, error);
    for (size_t i = 0; found && i < most && !selected->key_id; i++) {
        bool is_runner_up = false;
        const struct shape_entry *entry = first_legal(query, found[i].index, &is_runner_up);
        if (entry && !is_runner_up)
            choose(set, found[i].index, entry, selected);
    }
    free(found);
    return found != NULL;
}

static bool select_from_all(struct shape_query *query, struct selected_winner *selected,
                            struct error *error)
{
    const struct shape_set *set = query->set;
    uint32_t *usable = allocated(reallocarray(NULL, set->tree.count, sizeof *usable), error);
    size_t count = 0;
    bool has_winners = false, is_runner_up = false;
    for (uint32_t i = 0; usable && i < set->tree.count; i++) {
        if (!first_legal(query, i, &is_runner_up) || (is_runner_up && has_winners))
            continue;
        if (!is_runner_up && !has_winners) {
            has_winners = true;
            count = 0;
        }
        usable[count++] = i;
    }
    if (count > 0) {
        size_t index =
            shape_tree_nearest_of(&set->tree, &query->lookup->subject.problem, usable, count);
        choose(set, index, first_legal(query, index, &is_runner_up), selected);
    }
    free(usable);
    return usable != NULL;
}

bool shape_set_select(const struct shape_set *set, const struct lookup *lookup,
                      const struct rejections *rejections, char (*unusable)[NAME_SIZE],
                      size_t unusable_count, struct selected_winner *selected, struct error *error)
{
    struct shape_query query = {set, lookup, rejections, .unusable = unusable,
                                .unusable_count = unusable_count};
    *selected = (struct selected_winner){0};
    select_exact(&query, selected);
    if (selected->key_id || lookup->exact)
        return true;
    span_list_select(&set->spans, lookup, rejections, unusable, unusable_count, DBL_MIN, selected);
    if (selected->key_id)
        return true;
    bool ok = set->class_count == 0 ||
              ((query.fits = allocated(calloc(set->class_count, 1), error)) &&
               select_neighbour(&query, 1, selected, error) &&
               (selected->key_id || select_neighbour(&query, NEIGHBOURS, selected, error)) &&
               (selected->key_id || select_from_all(&query, selected, error)));
    free(query.fits);
    if (set->spans.count > 0)
        span_list_select(&set->spans, lookup, rejections, unusable, unusable_count,
                         selected->key_id ? problem_squared_distance(&selected->tuned_for,
                                                                     lookup->subject.problem.dims)
                                          : (double)INFINITY,
                         selected);
    return ok;
}

const struct span_list *shape_set_spans(const struct shape_set *set)
{
    return &set->spans;
}

bool shape_set_nearest(const struct shape_set *set, const struct problem *from, size_t most,
                       struct problem **shapes, size_t *count, struct error *error)
{
    most = MIN(most, set->tree.count);
    if (most == 0)
        return true;
    struct neighbour *found = shape_tree_nearest(&set->tree, from, most, error);
    *shapes = found ? allocated(reallocarray(NULL, most, sizeof **shapes), error) : NULL;
    for (; *shapes && *count < most; ++*count)
        (*shapes)[*count] = problem_at(set, found[*count].index);
    free(found);
    return *shapes != NULL;
}
