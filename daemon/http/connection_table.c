#include "daemon/http/connection_table.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "clients/c/socket_user.h"
#include "tuner/base/clock.h"

struct guest {
    int fd;
    uid_t user; /* HONE_NO_USER until it is known */
    _Atomic double since_s;
    atomic_bool spared;
    size_t body_bytes;
    struct guest *next, **link; /* `link` is NULL once it has left the crowd */
};

static struct guest *guest_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void leave(struct connection_table *connection_table, struct guest *guest)
{
    if (!guest->link)
        return;
    *guest->link = guest->next;
    if (guest->next)
        guest->next->link = guest->link;
    guest->link = NULL;
    connection_table->count--;
    connection_table->body_bytes -= guest->body_bytes;
}

/* The connection's own thread sees the end of its socket, and closes it. */
static bool drop_slowest(struct connection_table *connection_table, size_t least_body_bytes)
{
    struct guest *slowest = NULL;
    for (struct guest *guest = connection_table->guests; guest; guest = guest->next)
        if (!guest->spared && guest->body_bytes >= least_body_bytes &&
            (!slowest || guest->since_s < slowest->since_s))
            slowest = guest;
    if (slowest) {
        shutdown(slowest->fd, SHUT_RDWR);
        leave(connection_table, slowest);
    }
    return slowest != NULL;
}

static struct guest *admit(struct connection_table *connection_table, int fd)
{
    struct guest *guest = malloc(sizeof *guest);
    if (!guest)
        return NULL;
    if (connection_table->count >= connection_table->most)
        drop_slowest(connection_table, 0);
    *guest = (struct guest){.fd = fd,
                            .user = HONE_NO_USER,
                            .since_s = clock_monotonic_s(),
                            .next = connection_table->guests,
                            .link = &connection_table->guests};
    if (guest->next)
        guest->next->link = &guest->next;
    connection_table->guests = guest;
    connection_table->count++;
    return guest;
}

void connection_table_on_connection(void *context, struct MHD_Connection *connection, void **state,
                                    enum MHD_ConnectionNotificationCode code)
{
    struct connection_table *connection_table = context;
    struct guest *guest = *state;
    pthread_mutex_lock(&connection_table->lock);
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = admit(
            connection_table,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    } else if (guest) {
        leave(connection_table, guest);
        free(guest);
    }
    pthread_mutex_unlock(&connection_table->lock);
}

void connection_table_weigh(struct connection_table *connection_table,
                            struct MHD_Connection *connection, size_t body_bytes)
{
    struct guest *guest = guest_of(connection);
    pthread_mutex_lock(&connection_table->lock);
    if (guest && guest->link) {
        connection_table->body_bytes += body_bytes - guest->body_bytes;
        guest->body_bytes = body_bytes;
    }
    while (connection_table->body_bytes > connection_table->most_body_bytes &&
           drop_slowest(connection_table, 1))
        continue;
    pthread_mutex_unlock(&connection_table->lock);
}

uid_t connection_table_peer_user(struct MHD_Connection *connection)
{
    struct guest *guest = guest_of(connection);
    if (!guest) /* memory ran out when it connected */
        return hone_peer_user(
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    if (guest->user == HONE_NO_USER)
        guest->user = hone_peer_user(guest->fd);
    return guest->user;
}

void connection_table_spare(struct MHD_Connection *connection, bool spared)
{
    struct guest *guest = guest_of(connection);
    if (!guest)
        return;
    guest->spared = spared;
    if (!spared)
        guest->since_s = clock_monotonic_s();
}
