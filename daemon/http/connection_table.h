/* The server's open connections. When there are too many, or their unfinished bodies take too much
 * memory, the one that has gone longest without finishing a request is dropped. So clients that are
 * idle or very slow cannot keep others out. Any thread may use it. A connection for which memory
 * ran out is not tracked. */
#pragma once

#include <microhttpd.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <sys/types.h>

struct connection_table {
    pthread_mutex_t lock;
    LIST_HEAD(, open_connection) entries;
    size_t count, most;
    size_t body_bytes, most_body_bytes;
};

int connection_socket(struct MHD_Connection *connection);

/* libmicrohttpd calls this when a connection opens or closes. `context` is the table. */
void connection_table_on_connection(void *context, struct MHD_Connection *connection, void **state,
                                    enum MHD_ConnectionNotificationCode code);

/* Records how many bytes of a body the connection holds, and drops connections if the total is too
 * large. */
void connection_table_count_body(struct connection_table *table, struct MHD_Connection *connection,
                                 size_t body_bytes);

/* Returns the local user at the other end, or HONE_NO_USER. Linux is asked once for each
 * connection. Only the connection's own thread may call this. */
uid_t connection_table_peer_user(struct MHD_Connection *connection);

/* A protected connection is never dropped, as honed is working for it or it has shown the token. To
 * end the protection also counts as finishing a request. */
void connection_table_protect(struct MHD_Connection *connection, bool is_protected);
