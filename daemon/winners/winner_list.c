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
    struct winner_group *group; /* It is NULL unless this node has the device and the op. */
    bool is_illegal;            /* and so stale, whatever becomes of its group */
    struct subject subject;     /* Its device is NULL unless this node has the device and the op. */
    int64_t key_id;
    size_t problem_length, subject_length; /* These parts begin the line. */
    char line[];                           /* what the filter searches, in lower case */
};

/* Orders subjects by op, dtype, device and size. */
static int by_subject(const struct subject *x, const struct subject *y)
{
    int order = strcmp(x->problem.op->name, y->problem.op->name);
    order = order ? order : COMPARE(x->problem.dtype, y->problem.dtype);
    order = order ? order : COMPARE(x->device, y->device);
    for (size_t i = 0; !order && i < x->problem.op->dim_count; i++)
        order = COMPARE(x->problem.dims[i], y->problem.dims[i]);
    for (size_t i = 0; !order && i < x->problem.op->dim_count; i++)
        order = COMPARE(x->problem.least[i], y->problem.least[i]);
    for (size_t i = 0; !order && i < x->problem.op->option_count; i++)
        order = COMPARE(x->problem.options[i], y->problem.options[i]);
    order = order ? order : COMPARE(x->conditions.cold, y->conditions.cold);
    order = order ? order : COMPARE(x->conditions.max_threads, y->conditions.max_threads);
    return order ? order : COMPARE(x->conditions.transfers, y->conditions.transfers);
}

/* The winners that this node only stores come last. They are ordered by their lines, less the part
 * that names the kernel, so that a new winner finds the place of the old one. */
static int compare_items(const struct listed_winner *x, const struct listed_winner *y)
{
    if (x->subject.device && y->subject.device)
        return by_subject(&x->subject, &y->subject);
    if (x->subject.device || y->subject.device)
        return x->subject.device ? -1 : 1;
    int order =
        strverscmp(strndupa(x->line, x->subject_length), strndupa(y->line, y->subject_length));
    return order ? order : COMPARE(x->key_id, y->key_id);
}

static int by_item(const void *a, const void *b)
{
    return compare_items(*(struct listed_winner *const *)a, *(struct listed_winner *const *)b);
}

/* How many of the first `count` items come before this one. */
static size_t position_of(const struct winner_list *list, size_t count,
                          const struct listed_winner *item)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (compare_items(list->items[middle], item) < 0)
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

static struct label label_key_problem(const struct winner_key *key)
{
    const char *const parts[] = {key->shape, key->options};
    struct label label;
    text_format(label.text, sizeof label.text, "%s %s", key->op, key->dtype);
    for (size_t i = 0; i < LENGTH(parts); i++) {
        struct config members;
        if (config_from_text(parts[i], &members, &(struct error){0}) && members.count > 0)
            text_append(label.text, sizeof label.text, " %s", config_label(&members).text);
    }
    return label;
}

/* Makes an item that is in no group. */
static struct listed_winner *create_item(const struct ranking *ranking,
                                         const struct subject *subject, struct error *error)
{
    const struct winner_key *key = &ranking->key;
    const struct winner *winner = ranking->winners;
    char line[1024];
    text_format(line, sizeof line, " %s ",
                subject ? problem_label(&subject->problem).text : label_key_problem(key).text);
    size_t problem_length = strlen(line);
    text_append(line, sizeof line, "%s %s ", subject ? subject->device->name : key->device,
                key->conditions.cold ? "cold" : "hot");
    size_t subject_length = strlen(line);
    if (winner)
        text_append(line, sizeof line, "%s %s%s ", winner->kernel,
                    config_label(&winner->config).text, winner->library ? " library" : "");
    lower_case(line);
    size_t size = strlen(line) + 1;
    struct listed_winner *item = allocated(malloc(sizeof *item + size), error);
    if (!item)
        return NULL;
    *item = (struct listed_winner){.key_id = ranking->key_id,
                                   .problem_length = problem_length,
                                   .subject_length = subject_length};
    if (subject)
        item->subject = *subject;
    memcpy(item->line, line, size);
    return item;
}

static bool join_group(struct winner_list *list, struct listed_winner *item,
                       const struct winner *winner, struct error *error)
{
    const struct subject *subject = &item->subject;
    struct candidate candidate = {winner_kernel(subject, winner), winner->config};
    struct facts facts = device_facts(subject->device, &subject->conditions);
    if (!(item->group = group_of(list, subject, winner, error)))
        return false;
    item->is_illegal =
        !candidate.kernel || (!problem_is_span(&subject->problem) &&
                              !candidate_is_legal(&candidate, &subject->problem, &facts));
    item->group->count++;
    item->group->illegal_count += item->is_illegal;
    list->served_count++;
    return true;
}

static void free_item(struct winner_list *list, struct listed_winner *item)
{
    if (item->group) {
        item->group->count--;
        item->group->illegal_count -= item->is_illegal;
        list->served_count--;
    }
    free(item);
}

static void move_items(struct winner_list *list, size_t to, size_t from, size_t count)
{
    memmove(list->items + to, list->items + from, count * sizeof(struct listed_winner *));
}

bool winner_list_put(struct winner_list *list, const struct ranking *ranking,
                     const struct subject *subject, struct error *error)
{
    const struct winner *winner = ranking->winners;
    struct listed_winner *item = create_item(ranking, subject, error);
    if (!item || !array_reserve(&list->items, list->count, error) ||
        (winner && subject && !join_group(list, item, winner, error))) {
        free(item);
        return false;
    }
    size_t at = position_of(list, list->sorted, item);
    bool is_listed = at < list->sorted && compare_items(list->items[at], item) == 0;
    if (is_listed)
        free_item(list, list->items[at]);
    if (winner) {
        list->items[is_listed ? at : list->count++] = item;
        return true;
    }
    free(item);
    if (is_listed) {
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
        size_t at = position_of(list, unmoved, added[count - 1]);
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

/* A word with a value, such as n=64, must stand whole in a line: it is not part of n=640. A bare
 * number is given an equals sign, so that it finds the start of a value, and not the 32 of f32. */
static void split_words(const char *words, char *split)
{
    for (size_t length = 0; *(words += strspn(words, " \t,")); words += length) {
        length = strcspn(words, " \t,");
        const char *edge = memchr(words, '=', length - 1) ? " " : "";
        bool is_number = strspn(words, "0123456789") == length;
        text_format(split, length + 3, "%s%.*s%s", is_number ? "=" : edge, (int)length, words,
                    edge);
        lower_case(split);
        split += strlen(split) + 1;
    }
    *split = '\0';
}

/* A bare number is a size, so it counts only in the problem, and not in the config. */
static bool has_words(const struct listed_winner *item, const char *split)
{
    for (; *split; split += strlen(split) + 1) {
        const char *found = strstr(item->line, split);
        if (!found || (*split == '=' && found >= item->line + item->problem_length))
            return false;
    }
    return true;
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
        known_total = page->filter == STALE_ONLY ? stale : list->served_count - stale;
    }
    /* With no words the total is known, so the pass ends with the page. If all match, it also
     * begins with the page. */
    size_t first = !*words && known_total == list->count ? page->offset : 0, matches = first;
    page->count = 0;
    for (size_t i = first;
         i < list->count && (*words || (page->count < page->limit && matches < known_total)); i++) {
        const struct listed_winner *item = list->items[i];
        bool is_stale = item->group && (item->is_illegal || stale_groups[item->group->index]);
        if ((page->filter != STALE_OR_FRESH &&
             (!item->group || is_stale != (page->filter == STALE_ONLY))) ||
            !has_words(item, words))
            continue;
        if (matches++ >= page->offset && page->count < page->limit)
            page->key_ids[page->count++] = item->key_id;
    }
    page->total = *words ? matches : known_total;
    page->served_total = list->served_count;
    free(stale_groups);
    return true;
}
