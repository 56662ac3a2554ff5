#include "daemon/upstream/send.h"

#include <stdlib.h>

#include "daemon/store/change_store.h"
#include "daemon/winners/ranking_line.h"

/* An upstream that refuses this many in one call may well refuse all. */
enum { BATCH_WINNERS = 32, MAX_REFUSALS = 8 };

struct sending {
    struct store *store;
    struct link *link;
    char here[ORIGIN_SIZE];
    struct change_page page;
    FILE *out;
};

static bool write_ranking(void *context, const struct ranking *ranking, struct error *error)
{
    const struct sending *sending = context;
    char *line = ranking_line_write(ranking, sending->here, error);
    bool ok = line && (fprintf(sending->out, "%s\n", line) > 0 || fail_memory(error));
    free(line);
    return ok;
}

static bool send_page(struct sending *sending, struct error *error)
{
    char *lines = NULL;
    size_t length = 0;
    struct bookmark bookmark;
    if (!store_bookmark(sending->store, NULL, &bookmark, error) ||
        !(sending->out = allocated(text_stream_open(&lines, &length), error)))
        return false;
    bool ok = store_unsent(sending->store, &sending->page, error);
    ok = (text_stream_close(sending->out, &lines) || fail_memory(error)) && ok;
    if (ok && sending->page.count > 0) {
        cJSON *reply = link_call(sending->link, "/import", NULL, lines, "added", error);
        ok = reply && store_mark_sent(sending->store, &sending->page, bookmark.upstream, error);
        cJSON_Delete(reply);
    }
    free(lines);
    return ok;
}

bool send_changes(const struct node *node, struct link *link, atomic_ulong *sent,
                  struct error *error)
{
    struct sending sending = {node->store, link,
                              .page = {.most = BATCH_WINNERS, .visit = write_ranking}};
    struct change_page *page = &sending.page;
    page->context = &sending;
    if (!store_node_id(node->store, sending.here, error) ||
        !store_latest_serial(node->store, &page->until, error))
        return false;
    int refusals = 0;
    while (page->after < page->until && refusals < MAX_REFUSALS &&
           !deadline_passed(&link->deadline, clock_monotonic_s())) {
        struct error fault;
        if (send_page(&sending, &fault)) {
            *sent += (unsigned long)page->count;
            page->after = page->through;
        } else if (fault.code == ERROR_INVALID && page->count > 1) {
            page->most = page->count / 2; /* an import is all or nothing */
        } else {
            *error = fault;
            if (fault.code != ERROR_INVALID || !store_postpone(node->store, page, error))
                return false;
            page->after = page->through;
            refusals++;
        }
    }
    return refusals == 0;
}
