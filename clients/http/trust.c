#include "clients/http/trust.h"

#include <netinet/in.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { PASSWD_BYTES = 4096 };

static const char service_user[] = "hone";

void hone_trust_connect_directly(const struct hone_address *address, CURL *curl)
{
    /* Through a proxy, https is a tunnel that the proxy cannot read. */
    if (strncmp(address->url, "https:", strlen("https:")) != 0)
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    /* For localhost, honed listens on 127.0.0.1, which leaves that port of ::1 free for others. */
    struct sockaddr_in ipv4 = {.sin_family = AF_INET,
                               .sin_port = htons(address->localhost_port),
                               .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (address->localhost_port && hone_listener_user((struct sockaddr *)&ipv4) != HONE_NO_USER)
        curl_easy_setopt(curl, CURLOPT_IPRESOLVE, (long)CURL_IPRESOLVE_V4);
}

static bool is_trusted(uid_t user)
{
    struct passwd entry, *service = NULL;
    char texts[PASSWD_BYTES];
    return user == geteuid() || user == 0 ||
           (getpwnam_r(service_user, &entry, texts, sizeof texts, &service) == 0 && service &&
            user == service->pw_uid);
}

static curl_socket_t open_if_trusted(void *context, curlsocktype purpose, struct curl_sockaddr *to)
{
    (void)purpose;
    uid_t *stranger = context, user = hone_listener_user(&to->addr);
    if (user == HONE_NO_USER)
        return CURL_SOCKET_BAD;
    if (is_trusted(user))
        return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
    *stranger = user;
    return CURL_SOCKET_BAD;
}

void hone_trust_check_listener(CURL *curl, uid_t *stranger)
{
    *stranger = HONE_NO_USER;
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, 1L); /* a kept connection was not checked */
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_if_trusted);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, stranger);
}

void hone_trust_explain(const struct hone_address *address, uid_t stranger, char *message,
                        size_t size)
{
    struct passwd entry, *user = NULL;
    char texts[PASSWD_BYTES];
    getpwuid_r(stranger, &entry, texts, sizeof texts, &user);
    snprintf(
        message, size,
        "%.100s belongs to another user (%.32s, uid %u), so no token or code is exchanged with "
        "it: start a honed of your own on another port, or if you trust this one, %s",
        address->shown, user ? user->pw_name : "unnamed", (unsigned)stranger,
        address->is_named ? "give its token in HONE_TOKEN" : "name it in HONE_URL");
}
