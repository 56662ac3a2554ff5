#include "clients/http/address.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_loopback(const char *host)
{
    struct in_addr number;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
           (inet_pton(AF_INET, host, &number) == 1 && ntohl(number.s_addr) >> 24 == IN_LOOPBACKNET);
}

static void drop_end(char *text, const char *unwanted)
{
    for (size_t length = strlen(text); length > 0 && strchr(unwanted, text[length - 1]);)
        text[--length] = '\0';
}

/* False if the URL has no such part, or if it does not fit. */
static bool copy_part(CURLU *url, CURLUPart part, char *text, size_t size)
{
    char *value = NULL;
    bool ok = curl_url_get(url, part, &value, 0) == CURLUE_OK &&
              (size_t)snprintf(text, size, "%s", value) < size;
    if (ok)
        drop_end(text, "/");
    curl_free(value);
    return ok;
}

static bool read_parts(struct hone_address *address, CURLU *url, bool has_scheme)
{
    char scheme[8], host[256], port[8];
    if (!copy_part(url, CURLUPART_SCHEME, scheme, sizeof scheme) ||
        (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0) ||
        !copy_part(url, CURLUPART_HOST, host, sizeof host))
        return false;
    address->is_loopback = is_loopback(host);
    if (!has_scheme && !copy_part(url, CURLUPART_PORT, port, sizeof port)) {
        snprintf(port, sizeof port, "%d", HONE_DEFAULT_PORT);
        curl_url_set(url, CURLUPART_PORT, port, 0);
    }
    if (strcasecmp(host, "localhost") == 0 && copy_part(url, CURLUPART_PORT, port, sizeof port))
        address->localhost_port = (uint16_t)strtol(port, NULL, 10);
    curl_url_set(url, CURLUPART_QUERY, NULL, 0);
    curl_url_set(url, CURLUPART_FRAGMENT, NULL, 0); /* as in an address from the dashboard */
    if (!copy_part(url, CURLUPART_URL, address->url, sizeof address->url))
        return false;
    curl_url_set(url, CURLUPART_USER, NULL, 0);
    curl_url_set(url, CURLUPART_PASSWORD, NULL, 0);
    return copy_part(url, CURLUPART_URL, address->shown, sizeof address->shown);
}

bool hone_address_read(struct hone_address *address, const char *text)
{
    static const char spaces[] = " \t\r\n";
    *address = (struct hone_address){0};
    text = text ? text : getenv("HONE_URL");
    address->is_named = text && *text;
    text = address->is_named ? text + strspn(text, spaces) : "127.0.0.1";
    snprintf(address->shown, sizeof address->shown, "%s", text);
    char whole[sizeof address->url];
    bool has_scheme = strstr(text, "://") != NULL;
    if ((size_t)snprintf(whole, sizeof whole, "%s%s", has_scheme ? "" : "http://", text) >=
        sizeof whole)
        return false;
    drop_end(whole, spaces);
    CURLU *url = curl_url();
    bool ok = url && curl_url_set(url, CURLUPART_URL, whole, 0) == CURLUE_OK &&
              read_parts(address, url, has_scheme);
    curl_url_cleanup(url);
    return ok;
}
