/* An aligned table on standard output. Cells are added row by row, left to right:
 *
 *     struct table table = {.columns = columns, .column_count = LENGTH(columns)};
 *     table_cell(&table, STYLE_PLAIN, "%s", name);
 *     table_print(&table);
 *
 * A column whose cells are all empty is left out. On a terminal the last one is wrapped, or set
 * under its row if there is little room beside it, or else cut if `cuts_last` is set. */
#pragma once

#include "clients/cli/terminal.h"

enum { MAX_COLUMNS = 16 };

struct column {
    const char *title; /* "LONG|SHORT" has a form for a narrow terminal */
    bool is_number;    /* it is set to the right */
};

struct table {
    const struct column *columns;
    size_t column_count;
    bool cuts_last; /* It keeps the last column's first word, and as many more as fit. */
    /* A column that is shown is at least this wide. The caller may set these for rows to come. */
    size_t widths[MAX_COLUMNS];
    size_t printed_widths[MAX_COLUMNS]; /* of the rows that have been printed */
    struct table_cell *cells;
    size_t cell_count;
};

/* Ends the program if memory runs out, as a table with a cell missing would mislead. */
void table_cell(struct table *table, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Also frees the cells. A table with no rows prints nothing. More rows may be added and printed
 * afterwards: they line up with the earlier ones, or get the titles again if they cannot. */
void table_print(struct table *table);
