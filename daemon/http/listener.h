/* The socket that the server listens on. */
#pragma once

#include "tuner/base/error.h"

struct listener {
    int fd;
    char url[96]; /* with the port that it really has */
    bool is_loopback;
};

/* Binds and listens on HOST:PORT, with an IPv6 host in brackets. The caller closes `fd`, unless
 * this fails. */
bool listener_open(struct listener *listener, const char *address, const char *scheme,
                   struct error *error);
