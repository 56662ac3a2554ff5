/* Which user owns a TCP socket on this machine, as Linux reports it.  */
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#define HONE_NO_USER ((uid_t)-1)

/* The owner of the other end of a connection. HONE_NO_USER if that end is on another machine, or
 * has been closed. */
uid_t hone_peer_user(int fd);

/* The owner of the listener that a connection to this local address would reach, or HONE_NO_USER.
 */
uid_t hone_listener_user(const struct sockaddr *address);
