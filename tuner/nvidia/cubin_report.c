#include "tuner/nvidia/cubin_report.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tuner/base/spelling.h"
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

bool cubin_report_parse(struct cubin_report *report, char *log, struct error *error)
{
    memset(report, 0, sizeof *report);
    text_copy(report->format, sizeof report->format, REPORT_FORMAT);
    struct cubin_entry *entry = NULL;
    /* It is false while the lines are about a function that the entry calls. */
    bool is_about_entry = false;
    for (char *line; (line = strsep(&log, "\n"));) {
        line = text_trim(line);
        const char *compiled = after(line, "Compiling entry function '");
        const char *described = after(line, "Function properties for ");
        if (compiled)
            entry = &report->entries[report->count];
        if (compiled && (report->count++ == MAX_ENTRIES ||
                         !text_format(entry->symbol, sizeof entry->symbol, "%.*s",
                                      (int)strcspn(compiled, "'"), compiled)))
            return fail(error, ERROR_LIMIT, NULL,
                        "a source may have %d __global__ functions, with symbols of %zu characters",
                        MAX_ENTRIES, sizeof entry->symbol - 1);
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
    return true;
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
        entry->symbol[sizeof entry->symbol - 1] = '\0';
    return true;
}

/* Of a function outside any namespace, "_Z3sumPf" is "sum". */
static void demangle(const char *symbol, char name[NAME_SIZE])
{
    char *start = NULL;
    long length = strncmp(symbol, "_Z", 2) == 0 ? strtol(symbol + 2, &start, 10) : 0;
    bool is_plain = length > 0 && length < NAME_SIZE;
    text_format(name, NAME_SIZE, "%.*s", is_plain ? (int)length : NAME_SIZE,
                is_plain ? start : symbol);
}

const struct cubin_entry *cubin_report_entry(const struct cubin_report *report, const char *name,
                                             struct error *error)
{
    char names[MAX_ENTRIES][NAME_SIZE];
    struct spelling spelling = {.word = name};
    for (size_t i = 0; i < report->count; i++) {
        demangle(report->entries[i].symbol, names[i]);
        if (strcmp(names[i], name) == 0)
            return &report->entries[i];
        spelling_offer(&spelling, names[i]);
    }
    error_set(error, ERROR_UNKNOWN, NULL,
              "the source has no __global__ function %s outside a namespace", name);
    if (spelling.nearest)
        text_append(error->message, sizeof error->message, ": did you mean %s? It has: %s",
                    spelling.nearest, spelling.known);
    return NULL;
}
