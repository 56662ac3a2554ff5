/* The limit on a request's line and headers. libmicrohttpd keeps them in one pool for each
 * connection, with a second copy of the cookies, and writes the reply's headers in what is left. */
#pragma once

#include <microhttpd.h>
#include <stdbool.h>

/* The pool is cleared for every request, and a larger one is mapped anew for every connection. */
enum { HEAD_POOL_BYTES = 32 << 10 };

/* libmicrohttpd refuses a request that overflows the pool, but closes the connection without a word
 * if one just fits. This writes the refusal to the socket itself, unless that has TLS. If it
 * returns true, the caller closes the connection. */
bool head_refuse_if_oversized(struct MHD_Connection *connection);
