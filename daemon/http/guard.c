#include "daemon/http/guard.h"

#include <arpa/inet.h>
#include <strings.h>
#include <unistd.h>

#include "daemon/core/token.h"
#include "daemon/http/connection_table.h"
#include "daemon/http/request_head.h"

/* Returns the length of the HOST in HOST[:PORT]. */
static size_t name_length(const char *authority)
{
    const char *bracket = *authority == '[' ? strchr(authority, ']') : NULL;
    return bracket ? (size_t)(bracket + 1 - authority) : strcspn(authority, ":");
}

static bool names_loopback(const char *authority)
{
    char name[INET_ADDRSTRLEN + 1] = "";
    memcpy(name, authority, name_length(authority) < sizeof name ? name_length(authority) : 0);
    struct in_addr address;
    if (inet_pton(AF_INET, name, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return strcasecmp(name, "localhost") == 0 || strcasecmp(name, "localhost.") == 0 ||
           strcmp(name, "[::1]") == 0;
}

/* A proxy may leave the port out of Host, or add it, so there `any_port` is set. In an Origin,
 * another port is another site. */
static bool is_public_name(const struct node *node, const char *authority, bool any_port)
{
    size_t length = name_length(authority);
    for (const char *const *name = node->settings->public_names.items; *name; name++)
        if (any_port ? name_length(*name) == length && strncasecmp(*name, authority, length) == 0
                     : strcasecmp(*name, authority) == 0)
            return true;
    return false;
}

bool guard_admits_site(const struct node *node, bool is_loopback, const char *host,
                       const char *origin, struct error *error)
{
    if (is_loopback && host && !names_loopback(host) && !is_public_name(node, host, true))
        return fail(error, ERROR_FORBIDDEN, "Host",
                    "\"%.100s\" is not a name of this honed: use localhost, or give honed "
                    "--public-name for a reverse proxy",
                    host);
    if (!origin)
        return true;
    const char *separator = strstr(origin, "://"), *site = separator ? separator + 3 : NULL;
    return (site && ((host && strcasecmp(site, host) == 0) || is_public_name(node, site, false))) ||
           fail(error, ERROR_FORBIDDEN, "Origin",
                "pages of \"%.100s\" may not use this honed: if that is its reverse proxy, give "
                "honed --public-name",
                origin);
}

static bool is_forwarded(struct MHD_Connection *connection)
{
    static const char *const signs[] = {"Forwarded",          "Via",
                                        "X-Forwarded-For",    "X-Forwarded-Host",
                                        "X-Forwarded-Proto",  "X-Forwarded-Port",
                                        "X-Forwarded-Server", "X-Real-IP"};
    for (size_t i = 0; i < LENGTH(signs); i++)
        if (request_header(connection, signs[i]))
            return true;
    return false;
}

/* Returns the reason, as the start of a message, or NULL if the request needs no token. */
static const char *why_token_is_needed(const struct node *node, bool is_loopback,
                                       const struct route *route, struct MHD_Connection *connection)
{
    const struct settings *settings = node->settings;
    bool is_read = strcmp(route->method, "GET") == 0;
    if (route->traits & ROUTE_TOKEN)
        return "";
    if (!is_loopback)
        return is_read ? NULL : "";
    /* A proxy arrives on loopback, and may have replaced its client's Host with localhost. */
    if (settings->public_names.count > 0)
        return is_read ? NULL : "this honed has a public name, so ";
    if (!is_read && is_forwarded(connection))
        return "the request came through a proxy, so ";
    if (settings->all_local_users)
        return NULL;
    uid_t user = connection_table_peer_user(connection);
    return user == geteuid() || user == 0
               ? NULL
               : "this honed is another user's, and was started without --all-local-users on, so ";
}

bool guard_admits_client(const struct node *node, bool is_loopback, const struct route *route,
                         struct MHD_Connection *connection, struct error *error)
{
    const char *reason = why_token_is_needed(node, is_loopback, route, connection);
    if (!reason)
        return true;
    static const char scheme[] = "Bearer ";
    const char *authorization = request_header(connection, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return fail(error, ERROR_UNAUTHORIZED, "Authorization",
                    "%s%s %s needs the header \"Authorization: Bearer TOKEN\", with the file "
                    "\"token\" in honed's state folder",
                    reason, route->method, route->path);
    char offer[2 * TOKEN_SIZE];
    text_copy(offer, sizeof offer, authorization + strlen(scheme));
    return token_matches(node->token, text_trim(offer)) ||
           fail(error, ERROR_UNAUTHORIZED, "Authorization",
                "the token is wrong: use the file \"token\" in honed's state folder");
}
