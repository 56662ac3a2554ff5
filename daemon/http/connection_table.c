#include "daemon/http/connection_table.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "clients/http/socket_user.h"
#include "tuner/base/clock.h"

struct open_connection {
    int fd;
    uid_t user; /* HONE_NO_USER until it is known */
    _Atomic double since_s;
    atomic_bool is_protected;
    size_t body_bytes;
    bool is_dropped; /* It has left the table, but is not yet closed. */
    LIST_ENTRY(open_connection) link;
};

int connection_socket(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static struct open_connection *entry_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void remove_entry(struct connection_table *table, struct open_connection *entry)
{
    if (entry->is_dropped)
        return;
    entry->is_dropped = true;
    LIST_REMOVE(entry, link);
    table->count--;
    table->body_bytes -= entry->body_bytes;
}

/* The connection's own thread sees the end of its socket, and closes it. */
static bool drop_slowest(struct connection_table *table, size_t least_body_bytes)
{
    struct open_connection *slowest = NULL;
    for (struct open_connection *entry = LIST_FIRST(&table->entries); entry;
         entry = LIST_NEXT(entry, link))
        if (!entry->is_protected && entry->body_bytes >= least_body_bytes &&
            (!slowest || entry->since_s < slowest->since_s))
            slowest = entry;
    if (slowest) {
        shutdown(slowest->fd, SHUT_RDWR);
        remove_entry(table, slowest);
    }
    return slowest != NULL;
}

static struct open_connection *add_entry(struct connection_table *table, int fd)
{
    struct open_connection *entry = malloc(sizeof *entry);
    if (!entry)
        return NULL;
    if (table->count >= table->most)
        drop_slowest(table, 0);
    *entry = (struct open_connection){fd, HONE_NO_USER, .since_s = clock_monotonic_s()};
    LIST_INSERT_HEAD(&table->entries, entry, link);
    table->count++;
    return entry;
}

void connection_table_on_connection(void *context, struct MHD_Connection *connection, void **state,
                                    enum MHD_ConnectionNotificationCode code)
{
    struct connection_table *table = context;
    struct open_connection *entry = *state;
    pthread_mutex_lock(&table->lock);
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = add_entry(table, connection_socket(connection));
    } else if (entry) {
        remove_entry(table, entry);
        free(entry);
    }
    pthread_mutex_unlock(&table->lock);
}

void connection_table_count_body(struct connection_table *table, struct MHD_Connection *connection,
                                 size_t body_bytes)
{
    struct open_connection *entry = entry_of(connection);
    pthread_mutex_lock(&table->lock);
    if (entry && !entry->is_dropped) {
        table->body_bytes += body_bytes - entry->body_bytes;
        entry->body_bytes = body_bytes;
    }
    while (table->body_bytes > table->most_body_bytes && drop_slowest(table, 1))
        continue;
    pthread_mutex_unlock(&table->lock);
}

uid_t connection_table_peer_user(struct MHD_Connection *connection)
{
    struct open_connection *entry = entry_of(connection);
    if (!entry) /* memory ran out when it connected */
        return hone_peer_user(connection_socket(connection));
    if (entry->user == HONE_NO_USER)
        entry->user = hone_peer_user(entry->fd);
    return entry->user;
}

void connection_table_protect(struct MHD_Connection *connection, bool is_protected)
{
    struct open_connection *entry = entry_of(connection);
    if (!entry)
        return;
    entry->is_protected = is_protected;
    if (!is_protected)
        entry->since_s = clock_monotonic_s();
}
