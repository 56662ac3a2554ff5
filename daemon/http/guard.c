#include "daemon/http/guard.h"

#include <arpa/inet.h>
#include <strings.h>

#include "daemon/token.h"

/* Of HOST[:PORT], less the port. */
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
static bool is_public_name(const struct guard *guard, const char *authority, bool any_port)
{
    size_t length = name_length(authority);
    for (const char *const *name = guard->node->settings->public_names.items; *name; name++)
        if (any_port ? name_length(*name) == length && strncasecmp(*name, authority, length) == 0
                     : strcasecmp(*name, authority) == 0)
            return true;
    return false;
}

bool guard_admits_site(const struct guard *guard, const char *host, const char *origin,
                       struct error *error)
{
    if (guard->is_loopback && host && !names_loopback(host) && !is_public_name(guard, host, true))
        return fail(error, ERROR_FORBIDDEN, "Host",
                    "\"%.100s\" is not a name of this honed: use localhost, or give honed "
                    "--public-name for a reverse proxy",
                    host);
    if (!origin)
        return true;
    const char *separator = strstr(origin, "://"), *site = separator ? separator + 3 : NULL;
    return (site &&
            ((host && strcasecmp(site, host) == 0) || is_public_name(guard, site, false))) ||
           fail(error, ERROR_FORBIDDEN, "Origin",
                "pages of \"%.100s\" may not use this honed: if that is its reverse proxy, give "
                "honed --public-name",
                origin);
}

bool guard_admits_client(const struct guard *guard, const struct route *route, const char *host,
                         const char *authorization, struct error *error)
{
    /* What a proxy passes on under a public name comes from afar, though it arrives on loopback. */
    bool is_local = guard->is_loopback && (!host || names_loopback(host));
    if (!(route->traits & ROUTE_TOKEN) && (is_local || strcmp(route->method, "GET") == 0))
        return true;
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return fail(error, ERROR_UNAUTHORIZED, "Authorization",
                    "%s %s needs the header \"Authorization: Bearer TOKEN\", with the file "
                    "\"token\" in honed's state folder",
                    route->method, route->path);
    char offer[2 * TOKEN_SIZE];
    text_copy(offer, sizeof offer, authorization + strlen(scheme));
    return token_matches(guard->node->token, text_trim(offer)) ||
           fail(error, ERROR_UNAUTHORIZED, "Authorization",
                "the token is wrong: use the file \"token\" in honed's state folder");
}
