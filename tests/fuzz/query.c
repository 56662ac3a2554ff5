/* A GET goes to a real server on loopback, which has one finished job. The input's first line is
 * the path with its query, and the others are headers. */
#include <ctype.h>
#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/http/server.h"
#include "daemon/winners/best_cache.h"
#include "tests/fuzz/fuzz.h"

static const char job[] = "{\"op\": \"twice\", \"n\": [64, 128, 256], \"device\": \"cpu\","
                          "\"kernels\": \"cheap\", \"knobs\": {\"run\": [0, 1]}, \"samples\": 3,"
                          "\"calls_per_sample\": 1, \"strategy\": \"exhaustive\"}";

/* libFuzzer's functions take no context. */
static uint16_t port;

/* Returns the whole reply, which the caller frees. */
static char *converse(const char *request)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* Ended by a reset, a million connections do not use up the machine's ports. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    require(connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    require(send(fd, request, strlen(request), MSG_NOSIGNAL) == (ssize_t)strlen(request));
    char *reply = NULL, piece[16384];
    size_t length = 0;
    FILE *out = text_stream_open(&reply, &length);
    require(out);
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(recv(fd, piece, sizeof piece, 0))) > 0;)
        fwrite(piece, 1, (size_t)size, out);
    require(text_stream_close(out, &reply));
    close(fd);
    return reply;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    static struct service service;
    static struct server *server;
    struct node *node = fuzz_node();
    struct error error;
    service.node = node;
    require_success(
        (server = server_create(&service, &error)) &&
            (service.misses = misses_create(node->store, &error)) &&
            (service.best_cache = best_cache_create(&error)) &&
            (service.scheduler = scheduler_create(node, server_job_ended, server, &error)) &&
            server_start(server, &error),
        &error);
    port = (uint16_t)strtol(strrchr(server_url(server), ':') + 1, NULL, 10);
    char request[512];
    text_format(request, sizeof request, "POST /bench HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s",
                strlen(job), job);
    char *reply = converse(request);
    require(strstr(reply, "\"best\":{"));
    free(reply);
    return 0;
}

/* No body is sent, so no header may announce one. The caller frees it. */
static char *write_request(char *lines)
{
    char *request = NULL;
    size_t length = 0;
    FILE *out = text_stream_open(&request, &length);
    require(out);
    fprintf(out, "GET /%s HTTP/1.0\r\n", strsep(&lines, "\r\n"));
    for (const char *line; (line = strsep(&lines, "\r\n"));)
        if (isalpha((unsigned char)*line) && !strchr("CcTt", *line))
            fprintf(out, "%s\r\n", line);
    fputs("\r\n", out);
    require(text_stream_close(out, &request));
    return request;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size), *request = write_request(text);
    char *reply = converse(request), *body = strstr(reply, "\r\n\r\n");
    if (body) { /* libmicrohttpd hangs up on some malformed requests */
        *body = '\0';
        require(strncmp(reply + strlen("HTTP/1.0 "), "500", 3) != 0);
        if (strstr(reply, "Content-Type: application/json"))
            require_json(body + 4);
    }
    free(reply);
    free(request);
    free(text);
    return 0;
}
