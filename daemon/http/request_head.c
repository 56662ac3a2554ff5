#include "daemon/http/request_head.h"

#include <string.h>
#include <sys/socket.h>

#include "daemon/http/connection_table.h"

enum { MAX_QUERY_KEYS = 64, MAX_AMPERSANDS = 96, MAX_TARGET_BYTES = 8000 };

struct query_reader {
    cJSON *query;
    struct error *error;
    bool ok;
};

static enum MHD_Result read_query_key(void *context, enum MHD_ValueKind kind, const char *key,
                                      size_t key_size, const char *value, size_t value_size)
{
    (void)kind;
    struct query_reader *reader = context;
    struct error *error = reader->error;
    if (key_size == 0 && value_size == 0) /* from a stray & */
        return MHD_YES;
    if (strlen(key) != key_size || (value && strlen(value) != value_size))
        reader->ok =
            fail(error, ERROR_INVALID, key, "\"%.64s\" has a NUL character: remove it", key);
    else if (json_member(reader->query, key))
        reader->ok =
            fail(error, ERROR_INVALID, key, "\"%.64s\" is given twice: keep one of them", key);
    else if (cJSON_GetArraySize(reader->query) == MAX_QUERY_KEYS)
        reader->ok =
            fail(error, ERROR_LIMIT, NULL, "a query may have at most %d keys", MAX_QUERY_KEYS);
    else
        reader->ok =
            allocated(cJSON_AddStringToObject(reader->query, key, value ? value : ""), error);
    return reader->ok ? MHD_YES : MHD_NO;
}

bool query_string_drop_if_oversized(char *target)
{
    char *mark = strchr(target, '?');
    size_t ampersands = 0;
    for (const char *at = mark; at && *at; at++)
        ampersands += *at == '&';
    if (!mark || (ampersands <= MAX_AMPERSANDS && strlen(target) <= MAX_TARGET_BYTES))
        return false;
    mark[1] = '\0';
    return true;
}

bool query_string_refuse(struct error *error)
{
    return fail(error, ERROR_LIMIT, NULL,
                "a query may have at most %d keys and %d \"&\", and with its path %d bytes",
                MAX_QUERY_KEYS, MAX_AMPERSANDS, MAX_TARGET_BYTES);
}

cJSON *query_string_read(struct MHD_Connection *connection, struct error *error)
{
    struct query_reader reader = {allocated(cJSON_CreateObject(), error), error, true};
    if (reader.query)
        MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, read_query_key, &reader);
    if (reader.ok)
        return reader.query;
    cJSON_Delete(reader.query);
    return NULL;
}

const char *request_header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* The pool has a record of at most this size for each header, cookie and query key. */
enum { RECORD_BYTES = 64 };

static const char refusal[] =
    "HTTP/1.1 431 Request Header Fields Too Large\r\n"
    "Connection: close\r\nContent-Type: application/json\r\n\r\n"
    "{\"error\":{\"code\":\"too_large\",\"field\":null,"
    "\"message\":\"the target, headers and cookies take over 31 KiB\"}}\n";

bool request_head_refuse_if_oversized(struct MHD_Connection *connection)
{
    const char *cookies = request_header(connection, "Cookie");
    int records = MHD_get_connection_values(
        connection, MHD_HEADER_KIND | MHD_COOKIE_KIND | MHD_GET_ARGUMENT_KIND, NULL, NULL);
    size_t used =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size +
        (cookies ? strlen(cookies) : 0) + (size_t)records * RECORD_BYTES;
    if (used <= MAX_HEAD_BYTES ||
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION))
        return false;
    send(connection_socket(connection), refusal, strlen(refusal), MSG_NOSIGNAL);
    return true;
}
