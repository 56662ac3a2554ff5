/* A real server on loopback, for the targets that speak HTTP. */
#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/http/server.h"
#include "daemon/winners/best_cache.h"
#include "tests/fuzz/fuzz.h"

/* libFuzzer's functions take no context. */
static uint16_t port;

char *fuzz_converse(const char *request)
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

void fuzz_start_server(void)
{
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
}
