#include "clients/cli/table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/cli/command.h"
#include "tuner/base/arena.h"
#include "tuner/base/text.h"

enum { GAP = 2, LEAST_ROOM = 28, HANGING_INDENT = 4 };

struct table_cell {
    char *text;
    enum style style;
};

struct table_layout {
    size_t widths[MAX_COLUMNS]; /* 0 for a column that is left out */
    size_t last, last_start;    /* the last column that is shown, and where it starts */
    size_t columns;             /* of the terminal */
    char titles[MAX_COLUMNS][32];
    bool hangs; /* the last column goes under its row */
};

void table_cell(struct table *table, enum style style, const char *format, ...)
{
    struct error ignored;
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0 || !array_reserve(&table->cells, table->cell_count, &ignored)) {
        fputs("hone: out of memory\n", stderr);
        exit(STATUS_ERROR);
    }
    for (char *at = text; (at = strpbrk(at, "\n\t"));)
        *at = ' ';
    table->cells[table->cell_count++] = (struct table_cell){text, style};
}

static struct table_layout lay_out(const struct table *table, bool is_narrow)
{
    struct table_layout layout = {.columns = terminal_columns(stdout)};
    memcpy(layout.widths, table->printed_widths, sizeof layout.widths);
    for (size_t i = 0; i < table->cell_count; i++) {
        size_t *width = &layout.widths[i % table->column_count];
        *width = MAX(*width, terminal_width(table->cells[i].text));
    }
    for (size_t i = 0, start = 0; i < table->column_count; i++) {
        if (layout.widths[i] == 0)
            continue;
        const char *title = table->columns[i].title, *bar = strchr(title, '|');
        title = bar && is_narrow ? bar + 1 : title;
        text_format(layout.titles[i], sizeof *layout.titles, "%.*s", (int)strcspn(title, "|"),
                    title);
        layout.widths[i] = MAX(layout.widths[i], MAX(table->widths[i], strlen(layout.titles[i])));
        layout.last = i;
        layout.last_start = start;
        start += layout.widths[i] + GAP;
    }
    layout.hangs = layout.columns > 0 && !table->columns[layout.last].is_number &&
                   layout.last_start + MIN(layout.widths[layout.last], LEAST_ROOM) > layout.columns;
    return layout;
}

static void print_cut(const struct table_cell *cell, size_t room)
{
    const char *text = cell->text;
    if (terminal_width(text) <= room || !strchr(text, ' ')) {
        say(stdout, cell->style, "%s", text);
    } else {
        const char *end = memrchr(text, ' ', room > 1 ? room - 1 : 0);
        size_t length = end ? (size_t)(end - text) : strcspn(text, " ");
        say(stdout, cell->style, "%.*s%s", (int)length, text, end ? " …" : "");
    }
    putchar('\n');
}

static void print_row(const struct table *table, const struct table_layout *layout,
                      const struct table_cell *cells)
{
    size_t owed = 0; /* spaces, which are printed only if text follows */
    for (size_t i = 0; i <= layout->last; i++) {
        if (layout->widths[i] == 0)
            continue;
        size_t slack = layout->widths[i] - terminal_width(cells[i].text);
        bool is_number = table->columns[i].is_number;
        if (i == layout->last && table->cuts_last && layout->columns > 0) {
            printf("%*s", (int)owed, "");
            print_cut(&cells[i], layout->columns - MIN(layout->last_start, layout->columns));
            return;
        }
        if (i == layout->last && !is_number && *cells[i].text) {
            printf("%s%*s", layout->hangs ? "\n" : "", layout->hangs ? HANGING_INDENT : (int)owed,
                   "");
            say_wrapped(stdout, cells[i].style, cells[i].text,
                        layout->hangs ? HANGING_INDENT : layout->last_start, layout->columns);
            return;
        }
        owed += is_number ? slack : 0;
        if (*cells[i].text) {
            printf("%*s", (int)owed, "");
            say(stdout, cells[i].style, "%s", cells[i].text);
            owed = 0;
        }
        owed += GAP + (is_number ? 0 : slack);
    }
    putchar('\n');
}

void table_print(struct table *table)
{
    struct table_layout layout = lay_out(table, false);
    if (layout.hangs && (table->cuts_last || layout.last_start > layout.columns + GAP))
        layout = lay_out(table, true);
    layout.hangs &= !table->cuts_last;
    /* A last column of text may grow, as nothing lines up after it. */
    bool is_aligned =
        table->printed_widths[layout.last] > 0 &&
        memcmp(layout.widths, table->printed_widths,
               (layout.last + table->columns[layout.last].is_number) * sizeof(size_t)) == 0;
    memcpy(table->printed_widths, layout.widths, sizeof layout.widths);
    struct table_cell titles[MAX_COLUMNS];
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        titles[i] = (struct table_cell){layout.hangs && i == layout.last ? "" : layout.titles[i],
                                        STYLE_DIM};
    if (table->cell_count > 0 && !is_aligned)
        print_row(table, &layout, titles);
    for (size_t i = 0; i + table->column_count <= table->cell_count; i += table->column_count)
        print_row(table, &layout, table->cells + i);
    for (size_t i = 0; i < table->cell_count; i++)
        free(table->cells[i].text);
    free(table->cells);
    table->cells = NULL;
    table->cell_count = 0;
}
