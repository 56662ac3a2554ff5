#include "daemon/http/head.h"

#include <string.h>
#include <sys/socket.h>

/* The pool has a record of at most this size for each header, cookie and query key. */
enum { RECORD_BYTES = 64, REPLY_HEAD_BYTES = 1024 };

static const char refusal[] =
    "HTTP/1.1 431 Request Header Fields Too Large\r\n"
    "Connection: close\r\nContent-Type: application/json\r\n\r\n"
    "{\"error\":{\"code\":\"too_large\",\"field\":null,"
    "\"message\":\"the target, headers and cookies take over 31 KiB\"}}\n";

bool head_refuse_if_oversized(struct MHD_Connection *connection)
{
    const char *cookies = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Cookie");
    int records = MHD_get_connection_values(
        connection, MHD_HEADER_KIND | MHD_COOKIE_KIND | MHD_GET_ARGUMENT_KIND, NULL, NULL);
    size_t used =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size +
        (cookies ? strlen(cookies) : 0) + (size_t)records * RECORD_BYTES;
    if (used <= HEAD_POOL_BYTES - REPLY_HEAD_BYTES ||
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION))
        return false;
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    send(fd, refusal, strlen(refusal), MSG_NOSIGNAL);
    return true;
}
