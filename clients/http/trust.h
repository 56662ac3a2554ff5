/* The care that a call takes when it carries the token or code. Any user of a machine can listen on
 * a free loopback port, and a web proxy reads all plain HTTP. Only call.c uses this. */
#pragma once

#include <curl/curl.h>

#include "clients/http/address.h"
#include "clients/http/socket_user.h"

/* Keeps the call from any proxy that could read it.  */
void hone_trust_connect_directly(const struct hone_address *address, CURL *curl);

/* For a loopback address: connects only to a listener of this user's, root's or the service's.
 * Otherwise the call fails with CURLE_COULDNT_CONNECT, and `stranger` is the user who listens, or
 * HONE_NO_USER. It must outlive the call. */
void hone_trust_check_listener(CURL *curl, uid_t *stranger);

/* Says that the listener was refused, and how to use it all the same. */
void hone_trust_explain(const struct hone_address *address, uid_t stranger, char *message,
                        size_t size);
