/* An aligned table on standard output. Cells are added row by row, left to right:
 *
 *     struct table table = {.columns = columns, .column_count = LENGTH(columns)};
 *     table_cell(&table, STYLE_PLAIN, "%s", name);
 *     table_print(&table);
 *
 * A column whose cells are all empty is left out. On a terminal the last one is wrapped, or set
 * under its row if there is little room beside it. */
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
    struct table_cell *cells;
    size_t cell_count;
};

/* Ends the program if memory runs out, as a table with a cell missing would mislead. */
void table_cell(struct table *table, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Also frees the cells. A table with no rows prints nothing. */
void table_print(struct table *table);
