#include "daemon/winners/winner_list.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The winners that were measured with the same device, kernel and provenance, and so become stale
 * together. */
struct winner_group {
    const struct device *device;
    const struct kernel *kernel; /* NULL if it is gone */
    struct provenance provenance;
    size_t index; /* in the order of adding */
    size_t count, illegal_count;
};

struct listed_winner {
    struct winner_group *group;
    bool is_illegal; /* and so stale, whatever becomes of its group */
    struct subject subject;
    char line[]; /* what the filter searches, in lower case */
};

/* Orders subjects by op, dtype, device and size. */
static int by_subject(const struct subject *x, const struct subject *y)
{
    int order = strcmp(x->problem.op->name, y->problem.op->name);
    order = order ? order : COMPARE(x->problem.dtype, y->problem.dtype);
    order = order ? order : COMPARE(x->device, y->device);
    for (size_t i = 0; !order && i < x->problem.op->dim_count; i++)
        order = COMPARE(x->problem.dims[i], y->problem.dims[i]);
    for (size_t i = 0; !order && i < x->problem.op->option_count; i++)
        order = COMPARE(x->problem.options[i], y->problem.options[i]);
    order = order ? order : COMPARE(x->conditions.cold, y->conditions.cold);
    order = order ? order : COMPARE(x->conditions.max_threads, y->conditions.max_threads);
    return order ? order : COMPARE(x->conditions.transfers, y->conditions.transfers);
}

static int by_item(const void *a, const void *b)
{
    return by_subject(&(*(struct listed_winner *const *)a)->subject,
                      &(*(struct listed_winner *const *)b)->subject);
}

/* How many of the first `count` items come before the subject. */
static size_t position_of(const struct winner_list *list, size_t count,
                          const struct subject *subject)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (by_subject(&list->items[middle]->subject, subject) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static int by_provenance(const void *a, const void *b)
{
    const struct winner_group *x = a, *y = b;
    int order = COMPARE(x->device, y->device);
    order = order ? order : COMPARE((uintptr_t)x->kernel, (uintptr_t)y->kernel);
    order = order ? order : strcmp(x->provenance.source, y->provenance.source);
    order = order ? order : strcmp(x->provenance.compiler, y->provenance.compiler);
    order = order ? order : strcmp(x->provenance.libraries, y->provenance.libraries);
    order = order ? order : strcmp(x->provenance.driver, y->provenance.driver);
    return order ? order : COMPARE(x->provenance.checks, y->provenance.checks);
}

/* Returns the group of the winner, which is added if it is new. */
static struct winner_group *group_of(struct winner_list *list, const struct subject *subject,
                                     const struct winner *winner, struct error *error)
{
    struct winner_group *group = allocated(malloc(sizeof *group), error), **found = NULL;
    if (!group)
        return NULL;
    *group = (struct winner_group){subject->device, winner_kernel(subject, winner),
                                   winner->provenance, .index = list->group_count};
    if (array_reserve(&list->groups, list->group_count, error))
        found = allocated(tsearch(group, &list->groups_by_provenance, by_provenance), error);
    if (found && *found == group)
        list->groups[list->group_count++] = group;
    else
        free(group);
    return found ? *found : NULL;
}

static void lower_case(char *text)
{
    for (; *text; text++)
        *text = (char)tolower((unsigned char)*text);
}

static struct listed_winner *create_item(struct winner_list *list, const struct subject *subject,
                                         const struct winner *winner, struct error *error)
{
    struct candidate candidate = {winner_kernel(subject, winner), winner->config};
    struct facts facts = device_facts(subject->device, &subject->conditions);
    struct winner_group *group = group_of(list, subject, winner, error);
    char line[1024];
    text_format(line, sizeof line, " %s %s %s %s %s%s ", problem_label(&subject->problem).text,
                subject->device->name, subject->conditions.cold ? "cold" : "hot", winner->kernel,
                config_label(&winner->config).text, winner->library ? " library" : "");
    lower_case(line);
    size_t size = strlen(line) + 1;
    struct listed_winner *item = group ? allocated(malloc(sizeof *item + size), error) : NULL;
    if (!item)
        return NULL;
    item->group = group;
    item->is_illegal =
        !candidate.kernel || !candidate_is_legal(&candidate, &subject->problem, &facts);
    item->subject = *subject;
    memcpy(item->line, line, size);
    group->count++;
    group->illegal_count += item->is_illegal;
    return item;
}

static void free_item(struct listed_winner *item)
{
    item->group->count--;
    item->group->illegal_count -= item->is_illegal;
    free(item);
}

static void move_items(struct winner_list *list, size_t to, size_t from, size_t count)
{
    memmove(list->items + to, list->items + from, count * sizeof(struct listed_winner *));
}

bool winner_list_put(struct winner_list *list, const struct subject *subject,
                     const struct winner *winner, struct error *error)
{
    if (!array_reserve(&list->items, list->count, error))
        return false;
    struct listed_winner *item = winner ? create_item(list, subject, winner, error) : NULL;
    if (winner && !item)
        return false;
    size_t at = position_of(list, list->sorted, subject);
    if (at == list->sorted || by_subject(&list->items[at]->subject, subject) != 0) {
        if (item)
            list->items[list->count++] = item;
        return true;
    }
    free_item(list->items[at]);
    list->items[at] = item;
    if (!item) {
        move_items(list, at, at + 1, --list->count - at);
        list->sorted--;
    }
    return true;
}

/* Merges the new items in from the back, so that each old one moves only once. */
void winner_list_sort(struct winner_list *list)
{
    struct listed_winner *added[MAX_UNSORTED];
    size_t count = list->count - list->sorted;
    for (size_t i = 0; i < count; i++)
        added[i] = list->items[list->sorted + i];
    qsort(added, count, sizeof(struct listed_winner *), by_item);
    for (size_t unmoved = list->sorted; count > 0; count--) {
        size_t at = position_of(list, unmoved, &added[count - 1]->subject);
        move_items(list, at + count, at, unmoved - at);
        list->items[at + count - 1] = added[count - 1];
        unmoved = at;
    }
    list->sorted = list->count;
}

void winner_list_free(struct winner_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    free(list->groups);
    tdestroy(list->groups_by_provenance, free);
}

const struct kernel *winner_list_next_to_probe(const struct winner_list *list, size_t *group,
                                               const struct device **device)
{
    for (; *group < list->group_count; ++*group) {
        const struct winner_group *each = list->groups[*group];
        *device = each->device;
        if (each->count > 0 && kernel_needs_probe(each->device, each->kernel))
            return each->kernel;
    }
    return NULL;
}

static bool is_group_stale(const struct winner_group *group)
{
    struct provenance now;
    struct error ignored;
    return !group->kernel || kernel_needs_probe(group->device, group->kernel) ||
           !device_provenance(group->device, group->kernel, &now, &ignored) ||
           provenance_change(&group->provenance, &now);
}

/* Counts the stale winners, and fills in `stale_groups` by the groups' indexes. */
static size_t count_stale(const struct winner_list *list, bool *stale_groups)
{
    size_t count = 0;
    for (size_t i = 0; i < list->group_count; i++) {
        const struct winner_group *group = list->groups[i];
        stale_groups[i] = group->count > 0 && is_group_stale(group);
        count += stale_groups[i] ? group->count : group->illegal_count;
    }
    return count;
}

/* Each word of a filter may gain two spaces and a NUL, and an empty word ends the list. */
enum { SPLIT_FILTER_BYTES = 4 * MAX_FILTER_BYTES };

/* A word with a value, such as n=64, must stand whole in a line: it is not part of n=640. */
static void split_words(const char *words, char *split)
{
    for (size_t length = 0; *(words += strspn(words, " \t,")); words += length) {
        length = strcspn(words, " \t,");
        const char *edge = memchr(words, '=', length - 1) ? " " : "";
        text_format(split, length + 3, "%s%.*s%s", edge, (int)length, words, edge);
        lower_case(split);
        split += strlen(split) + 1;
    }
    *split = '\0';
}

static bool has_words(const char *line, const char *split)
{
    while (*split && strstr(line, split))
        split += strlen(split) + 1;
    return !*split;
}

bool winner_list_page(const struct winner_list *list, struct winner_page *page, struct error *error)
{
    char words[SPLIT_FILTER_BYTES];
    split_words(page->words, words);
    bool *stale_groups = allocated(calloc(list->group_count + 1, 1), error);
    if (!stale_groups)
        return false;
    size_t known_total = list->count;
    if (page->filter != STALE_OR_FRESH) {
        size_t stale = count_stale(list, stale_groups);
        known_total = page->filter == STALE_ONLY ? stale : list->count - stale;
    }
    /* With no words the total is known, so the pass ends with the page. If all match, it also
     * begins with the page. */
    size_t first = !*words && known_total == list->count ? page->offset : 0, matches = first;
    page->count = 0;
    for (size_t i = first;
         i < list->count && (*words || (page->count < page->limit && matches < known_total)); i++) {
        const struct listed_winner *item = list->items[i];
        bool is_stale = item->is_illegal || stale_groups[item->group->index];
        if ((page->filter != STALE_OR_FRESH && is_stale != (page->filter == STALE_ONLY)) ||
            !has_words(item->line, words))
            continue;
        if (matches++ >= page->offset && page->count < page->limit)
            winner_key_of(&item->subject, &page->keys[page->count++]);
    }
    page->total = *words ? matches : known_total;
    page->unfiltered_total = list->count;
    free(stale_groups);
    return true;
}
