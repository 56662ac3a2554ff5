#include "tuner/nvidia/cubin_report.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tuner/base/text.h"

/* The rest of the line after `words`; NULL if it does not have them. */
static const char *after(const char *line, const char *words)
{
    const char *at = strstr(line, words);
    return at ? at + strlen(words) : NULL;
}

/* Leaves the number alone if the line does not have the unit. */
static void read_number_before(const char *line, const char *unit, int64_t *number)
{
    const char *at = strstr(line, unit);
    if (!at)
        return;
    while (at > line && isdigit((unsigned char)at[-1]))
        at--;
    *number = strtoll(at, NULL, 10);
}

static struct cubin_entry *entry_with_symbol(struct cubin_report *report, const char *quoted)
{
    for (struct cubin_entry *entry = report->entries; entry < report->entries + report->count;
         entry++)
        if (strlen(entry->symbol) == strcspn(quoted, "'") &&
            strncmp(entry->symbol, quoted, strlen(entry->symbol)) == 0)
            return entry;
    return NULL;
}

void cubin_report_parse(struct cubin_report *report, char *log)
{
    struct cubin_entry *entry = NULL;
    /* It is false while the lines are about a function that the entry calls. */
    bool is_about_entry = false;
    for (char *line; (line = strsep(&log, "\n"));) {
        line = text_trim(line);
        const char *compiled = after(line, "Compiling entry function '");
        const char *described = after(line, "Function properties for ");
        if (compiled)
            entry = entry_with_symbol(report, compiled);
        if (!entry)
            continue;
        if (described)
            is_about_entry = strcmp(described, entry->symbol) == 0;
        if (is_about_entry)
            read_number_before(line, " bytes spill stores", &entry->spill_bytes);
        if (strstr(line, ": Used ")) {
            read_number_before(line, " registers", &entry->registers);
            read_number_before(line, " bytes smem", &entry->shared_bytes);
        }
    }
    /* Two names may stand for one function. */
    for (entry = report->entries; entry < report->entries + report->count; entry++) {
        const struct cubin_entry *first = entry_with_symbol(report, entry->symbol);
        entry->registers = first->registers;
        entry->shared_bytes = first->shared_bytes;
        entry->spill_bytes = first->spill_bytes;
    }
}

bool cubin_report_read(struct cubin_report *report, const char *module_path, struct error *error)
{
    FILE *file = fopen(module_path, "rbe");
    if (!file)
        return fail_errno(error, "cannot read %s", module_path);
    bool whole = fread(report, sizeof *report, 1, file) == 1;
    fclose(file);
    if (!whole || memcmp(report->format, REPORT_FORMAT, sizeof REPORT_FORMAT) != 0 ||
        report->count > MAX_ENTRIES)
        return fail(error, ERROR_SYSTEM, NULL, "%s is damaged: delete it", module_path);
    for (struct cubin_entry *entry = report->entries; entry < report->entries + report->count;
         entry++)
        entry->name[sizeof entry->name - 1] = entry->symbol[sizeof entry->symbol - 1] =
            entry->complaint[sizeof entry->complaint - 1] = '\0';
    return true;
}

const struct cubin_entry *cubin_report_entry(const struct cubin_report *report, const char *name,
                                             struct error *error)
{
    const struct cubin_entry *entry = report->entries, *end = entry + report->count;
    while (entry < end && strcmp(entry->name, name) != 0)
        entry++;
    if (entry < end && *entry->symbol)
        return entry;
    error_set(error, ERROR_UNKNOWN, NULL, "the source has no __global__ function %s (%s)", name,
              entry < end ? entry->complaint : "it was not built");
    return NULL;
}
