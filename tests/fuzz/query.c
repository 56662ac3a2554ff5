/* A GET goes to a real server on loopback, which has one finished job. The input's first line is
 * the path with its query, and the others are headers. */
#include <ctype.h>
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

static const char job[] = "{\"op\": \"twice\", \"n\": [64, 128, 256], \"device\": \"cpu\","
                          "\"kernels\": \"cheap\", \"knobs\": {\"run\": [0, 1]}, \"samples\": 3,"
                          "\"calls_per_sample\": 1, \"strategy\": \"exhaustive\"}";

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    fuzz_start_server();
    char request[512];
    text_format(request, sizeof request, "POST /bench HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s",
                strlen(job), job);
    char *reply = fuzz_converse(request);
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
    char *reply = fuzz_converse(request), *body = strstr(reply, "\r\n\r\n");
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
