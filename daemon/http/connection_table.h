/* The open connections. When there are too many, or their unfinished bodies take too much memory,
 * the one that has gone longest without finishing a request is dropped. So clients that are idle,
 * or that drip their bytes, cannot keep others out. Any thread may use it. */
#pragma once

#include <microhttpd.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

struct connection_table {
    pthread_mutex_t lock;
    struct guest *guests;
    size_t count, most;
    size_t body_bytes, most_body_bytes;
};

/* libmicrohttpd's callback. Its context is the crowd. */
void connection_table_on_connection(void *context, struct MHD_Connection *connection, void **state,
                                    enum MHD_ConnectionNotificationCode code);

/* Sets how much of a body the connection holds. */
void connection_table_weigh(struct connection_table *connection_table,
                            struct MHD_Connection *connection, size_t body_bytes);

/* The local user at the other end, or HONE_NO_USER. Linux is asked once for each connection. Only
 * the connection's own thread may call this. */
uid_t connection_table_peer_user(struct MHD_Connection *connection);

/* One that is spared is not dropped: honed is working for it, or it has shown the token. To stop
 * sparing it also counts as finishing a request. */
void connection_table_spare(struct MHD_Connection *connection, bool spared);
