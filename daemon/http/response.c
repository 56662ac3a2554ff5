#include "daemon/http/response.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/core/log.h"

static const struct {
    const char *name;
    unsigned status;
} codes[] = {
    [ERROR_BAD_JSON] = {"bad_json", 400},       [ERROR_INVALID] = {"invalid_value", 400},
    [ERROR_UNKNOWN] = {"unknown_name", 400},    [ERROR_MISSING] = {"missing_field", 400},
    [ERROR_LIMIT] = {"over_limit", 400},        [ERROR_TOO_LARGE] = {"too_large", 413},
    [ERROR_NOT_FOUND] = {"not_found", 404},     [ERROR_NOT_ALLOWED] = {"method_not_allowed", 405},
    [ERROR_FORBIDDEN] = {"forbidden", 403},     [ERROR_BUSY] = {"busy", 429},
    [ERROR_UNAVAILABLE] = {"unavailable", 503}, [ERROR_DISK_FULL] = {"disk_full", 507},
    [ERROR_SYSTEM] = {"internal", 500},         [ERROR_UNAUTHORIZED] = {"unauthorized", 401},
};

static const char json_type[] = "application/json";
static const char text_type[] = "text/plain; charset=utf-8";
static const char page_policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
static const char no_memory[] =
    "{\"error\":{\"code\":\"internal\",\"field\":null,\"message\":\"out of memory\"}}\n";

enum { BLOCK_BYTES = 32 << 10 };

/* Hands a stream's pieces to libmicrohttpd, in blocks of the size that it asks for. */
struct stream_reader {
    struct http_stream stream;
    char *piece;
    size_t length, sent;
    bool is_last;
};

static bool take_piece(struct stream_reader *reader, struct error *error)
{
    free(reader->piece);
    reader->piece = NULL;
    reader->sent = 0;
    FILE *out = allocated(text_stream_open(&reader->piece, &reader->length), error);
    if (!out)
        return false;
    bool ok = reader->stream.write_piece(reader->stream.state, out, &reader->is_last, error);
    return (text_stream_close(out, &reader->piece) || fail_memory(error)) && ok;
}

static ssize_t read_block(void *context, uint64_t position, char *block, size_t size)
{
    (void)position;
    struct stream_reader *reader = context;
    while (reader->sent == reader->length) {
        struct error error;
        if (reader->is_last)
            return MHD_CONTENT_READER_END_OF_STREAM;
        if (!take_piece(reader, &error)) {
            log_line("a reply was cut short: %s", error.message);
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
    }
    size = MIN(size, reader->length - reader->sent);
    memcpy(block, reader->piece + reader->sent, size);
    reader->sent += size;
    return (ssize_t)size;
}

static void close_reader(void *context)
{
    struct stream_reader *reader = context;
    reader->stream.close(reader->stream.state);
    free(reader->piece);
    free(reader);
}

/* Takes the stream over, also when memory runs out and it returns NULL. */
static struct MHD_Response *stream_response(struct http_stream stream)
{
    struct stream_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        stream.close(stream.state);
        return NULL;
    }
    reader->stream = stream;
    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_block, reader, close_reader);
    if (!response)
        close_reader(reader);
    return response;
}

static struct MHD_Response *text_response(char *text, size_t length)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(length, text, MHD_RESPMEM_MUST_FREE);
    if (!response)
        free(text);
    return response;
}

/* Ends with a newline, so that a shell's prompt does not follow on the same line. */
static struct MHD_Response *printed_response(char *text)
{
    if (!text)
        return NULL;
    size_t length = strlen(text);
    text[length] = '\n';
    return text_response(text, length + 1);
}

/* A reply must not go out with a header missing, so this destroys the response if it cannot add
 * one. It adds nothing if `value` is empty. */
static void add_header(struct MHD_Response **response, const char *header, const char *value)
{
    if (*response && *value && MHD_add_response_header(*response, header, value) != MHD_YES) {
        MHD_destroy_response(*response);
        *response = NULL;
    }
}

static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned status,
                                     struct MHD_Response *response, const char *type,
                                     const char *header, const char *value)
{
    add_header(&response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    add_header(&response, "X-Content-Type-Options", "nosniff");
    add_header(&response, header, value);
    if (!response) {
        status = MHD_HTTP_INTERNAL_SERVER_ERROR;
        response = MHD_create_response_from_buffer(strlen(no_memory), (void *)no_memory,
                                                   MHD_RESPMEM_PERSISTENT);
        add_header(&response, MHD_HTTP_HEADER_CONTENT_TYPE, json_type);
    }
    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static void add_file_name(struct MHD_Response **response, char *name)
{
    for (char *letter = name; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && *letter != '.' && *letter != '-')
            *letter = '_';
    char value[192];
    text_format(value, sizeof value, "attachment; filename=\"%s\"", name);
    add_header(response, MHD_HTTP_HEADER_CONTENT_DISPOSITION, value);
}

enum MHD_Result respond(struct MHD_Connection *connection, struct http_reply *reply)
{
    const char *type = reply->type ? reply->type : text_type;
    struct MHD_Response *response = NULL;
    if (reply->stream.write_piece) {
        response = stream_response(reply->stream);
    } else if (reply->text) {
        response = text_response(reply->text, strlen(reply->text));
    } else {
        type = json_type;
        response = printed_response(reply->printed_json);
    }
    if (reply->type)
        add_header(&response, "Content-Security-Policy", page_policy);
    if (*reply->file_name)
        add_file_name(&response, reply->file_name);
    enum MHD_Result result = send_response(connection, reply->status, response, type,
                                           MHD_HTTP_HEADER_LOCATION, reply->location);
    *reply = (struct http_reply){0};
    return result;
}

void reply_discard(struct http_reply *reply)
{
    cJSON_Delete(reply->json);
    free(reply->printed_json);
    free(reply->text);
    if (reply->stream.close)
        reply->stream.close(reply->stream.state);
    *reply = (struct http_reply){0};
}

unsigned error_status(const struct error *error)
{
    return codes[error->code].status;
}

enum MHD_Result respond_with_error(struct MHD_Connection *connection, const struct error *error,
                                   const char *allowed)
{
    if (error->code == ERROR_SYSTEM)
        log_line("a request failed: %s", error->message);
    cJSON *json = cJSON_CreateObject(), *object = json_put_object(json, "error");
    json_put_string(object, "code", codes[error->code].name);
    json_put_string(object, "field", error->field);
    json_put_string(object, "message", error->message);
    struct MHD_Response *response = printed_response(json_print(json, &(struct error){0}));
    unsigned status = error_status(error);
    if (error->code == ERROR_UNAUTHORIZED)
        return send_response(connection, status, response, json_type,
                             MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer realm=\"hone\"");
    return send_response(connection, status, response, json_type, MHD_HTTP_HEADER_ALLOW,
                         error->code == ERROR_NOT_ALLOWED ? allowed : "");
}
