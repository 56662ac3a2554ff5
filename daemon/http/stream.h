/* A response whose body is written as the client reads it. */
#pragma once

#include <microhttpd.h>

#include "daemon/http/route.h"

/* Takes the stream over, also when memory runs out and it gives NULL. */
struct MHD_Response *stream_response(struct http_stream stream);
