/* The address of a daemon, as read from what a user typed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { HONE_DEFAULT_PORT = 4663 };

struct hone_address {
    char url[1024];   /* with no slash at its end */
    char shown[1024]; /* the same less any user and password */
    bool is_loopback;
    bool is_named;           /* the user gave it, so it is not just the default */
    uint16_t localhost_port; /* 0 unless the host is the name localhost */
};

/* A format for `shown`, when the address is refused. */
#define HONE_BAD_ADDRESS "\"%.200s\" is no address of a daemon: give HOST:PORT, or an http(s) URL"

/* NULL takes HONE_URL or the default. With no scheme it is http, and the port then defaults to the
 * daemon's. */
bool hone_address_read(struct hone_address *address, const char *text);
