/* The stored winners and spans that go into one exported file. A zeroed one, with its node and its
 * look-up, is empty. */
#pragma once

#include "daemon/winners/lookup.h"
#include "tuner/export/export.h"

struct export_selection {
    const struct node *node;
    struct lookup lookup; /* It leaves out libraries. */
    struct export_winner *winners;
    struct export_span *spans;
    size_t count, span_count;
    struct arena arena;
};

/* Adds a winner for one problem. Fails with ERROR_NOT_FOUND if it can no longer be built for that.
 */
bool export_selection_add(struct export_selection *export, const struct selected_winner *selected,
                          const struct problem *problem, struct error *error);

/* Adds all that is tuned within the look-up's span, and can still be built. */
bool export_selection_add_all(struct export_selection *export, struct error *error);

void export_selection_free(struct export_selection *export);
