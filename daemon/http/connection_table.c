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

static void leave(struct crowd *crowd, struct guest *guest)
{
    if (!guest->link)
        return;
    *guest->link = guest->next;
    if (guest->next)
        guest->next->link = guest->link;
    guest->link = NULL;
    crowd->count--;
    crowd->body_bytes -= guest->body_bytes;
}

/* The connection's own thread sees the end of its socket, and closes it. */
static bool drop_slowest(struct crowd *crowd, size_t least_body_bytes)
{
    struct guest *slowest = NULL;
    for (struct guest *guest = crowd->guests; guest; guest = guest->next)
        if (!guest->spared && guest->body_bytes >= least_body_bytes &&
            (!slowest || guest->since_s < slowest->since_s))
            slowest = guest;
    if (slowest) {
        shutdown(slowest->fd, SHUT_RDWR);
        leave(crowd, slowest);
    }
    return slowest != NULL;
}

static struct guest *admit(struct crowd *crowd, int fd)
{
    struct guest *guest = malloc(sizeof *guest);
    if (!guest)
        return NULL;
    if (crowd->count >= crowd->most)
        drop_slowest(crowd, 0);
    *guest = (struct guest){.fd = fd,
                            .user = HONE_NO_USER,
                            .since_s = clock_monotonic_s(),
                            .next = crowd->guests,
                            .link = &crowd->guests};
    if (guest->next)
        guest->next->link = &guest->next;
    crowd->guests = guest;
    crowd->count++;
    return guest;
}

void crowd_on_connection(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_ConnectionNotificationCode code)
{
    struct crowd *crowd = context;
    struct guest *guest = *state;
    pthread_mutex_lock(&crowd->lock);
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = admit(
            crowd,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    } else if (guest) {
        leave(crowd, guest);
        free(guest);
    }
    pthread_mutex_unlock(&crowd->lock);
}

void crowd_weigh(struct crowd *crowd, struct MHD_Connection *connection, size_t body_bytes)
{
    struct guest *guest = guest_of(connection);
    pthread_mutex_lock(&crowd->lock);
    if (guest && guest->link) {
        crowd->body_bytes += body_bytes - guest->body_bytes;
        guest->body_bytes = body_bytes;
    }
    while (crowd->body_bytes > crowd->most_body_bytes && drop_slowest(crowd, 1))
        continue;
    pthread_mutex_unlock(&crowd->lock);
}

uid_t crowd_peer_user(struct MHD_Connection *connection)
{
    struct guest *guest = guest_of(connection);
    if (!guest) /* memory ran out when it connected */
        return hone_peer_user(
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    if (guest->user == HONE_NO_USER)
        guest->user = hone_peer_user(guest->fd);
    return guest->user;
}

void crowd_spare(struct MHD_Connection *connection, bool spared)
{
    struct guest *guest = guest_of(connection);
    if (!guest)
        return;
    guest->spared = spared;
    if (!spared)
        guest->since_s = clock_monotonic_s();
}
