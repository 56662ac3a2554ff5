#include "daemon/http/repeats.h"

#include <pthread.h>
#include <stdlib.h>
#include <xxhash.h>

#include "daemon/http/response.h"

enum { BUCKETS = 1 << 15, MAX_BYTES = 32 << 20, MAX_WORDING_BYTES = 256 };

/* What libmicrohttpd and malloc add to a reply's body. */
enum { RESPONSE_OVERHEAD = 512 };

/* A query's keys and values, decoded, each followed by a NUL. */
struct wording {
    size_t length;
    bool is_whole;
    char text[MAX_WORDING_BYTES];
};

struct repeat {
    struct repeat *next;
    struct MHD_Response *response;
    struct receipt receipt;
    size_t bytes, length;
    char wording[];
};

struct repeats {
    pthread_mutex_t lock; /* of all below */
    struct repeat *buckets[BUCKETS];
    size_t bytes;
    uint64_t hand; /* counts the buckets that have been emptied to make room */
};

/* A word with a NUL in it could pass for two. */
static bool add_word(struct wording *wording, const char *word, size_t length)
{
    if (length >= sizeof wording->text - wording->length || strlen(word) != length)
        return false;
    memcpy(wording->text + wording->length, word, length + 1);
    wording->length += length + 1;
    return true;
}

static enum MHD_Result add_pair(void *context, enum MHD_ValueKind kind, const char *key,
                                size_t key_size, const char *value, size_t value_size)
{
    (void)kind;
    struct wording *wording = context;
    wording->is_whole =
        add_word(wording, key, key_size) && add_word(wording, value ? value : "", value_size);
    return wording->is_whole ? MHD_YES : MHD_NO;
}

/* Returns its bucket, or NULL if it cannot be kept. */
static struct repeat **read_wording(struct repeats *repeats, struct MHD_Connection *connection,
                                    struct wording *wording)
{
    *wording = (struct wording){0};
    MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, add_pair, wording);
    return wording->is_whole
               ? &repeats->buckets[XXH3_64bits(wording->text, wording->length) % BUCKETS]
               : NULL;
}

/* The link to it, or the bucket's last. */
static struct repeat **find(struct repeat **link, const struct wording *wording)
{
    while (*link && ((*link)->length != wording->length ||
                     memcmp((*link)->wording, wording->text, wording->length) != 0))
        link = &(*link)->next;
    return link;
}

/* libmicrohttpd keeps a response until those who are being sent it have had it. */
static void forget(struct repeats *repeats, struct repeat **link)
{
    struct repeat *repeat = *link;
    *link = repeat->next;
    repeats->bytes -= repeat->bytes;
    MHD_destroy_response(repeat->response);
    free(repeat);
}

static void shrink_to(struct repeats *repeats, size_t bytes)
{
    while (repeats->bytes > bytes)
        for (struct repeat **link = &repeats->buckets[repeats->hand++ % BUCKETS]; *link;)
            forget(repeats, link);
}

struct repeats *repeats_create(struct error *error)
{
    struct repeats *repeats = allocated(calloc(1, sizeof *repeats), error);
    if (repeats)
        pthread_mutex_init(&repeats->lock, NULL);
    return repeats;
}

void repeats_free(struct repeats *repeats)
{
    if (repeats)
        shrink_to(repeats, 0);
    free(repeats);
}

bool repeats_send(struct repeats *repeats, const struct service *service,
                  struct MHD_Connection *connection)
{
    struct wording wording;
    struct repeat **bucket = read_wording(repeats, connection, &wording);
    if (!bucket)
        return false;
    struct stamp now = memo_stamp(service->memo, service->node);
    pthread_mutex_lock(&repeats->lock);
    const struct repeat *repeat = *find(bucket, &wording);
    bool is_sent = repeat && receipt_holds(&repeat->receipt, service->node, &now) &&
                   MHD_queue_response(connection, MHD_HTTP_OK, repeat->response) == MHD_YES;
    pthread_mutex_unlock(&repeats->lock);
    if (is_sent)
        metrics_note_lookup(service->node->metrics, MATCH_EXACT);
    return is_sent;
}

void repeats_keep(struct repeats *repeats, struct MHD_Connection *connection,
                  const struct http_reply *reply)
{
    struct wording wording;
    struct repeat **bucket = read_wording(repeats, connection, &wording);
    struct repeat *repeat = bucket ? malloc(sizeof *repeat + wording.length) : NULL;
    struct MHD_Response *response = repeat ? response_from_json(reply->printed_json) : NULL;
    if (!response) {
        free(repeat);
        return;
    }
    *repeat = (struct repeat){.response = response,
                              .receipt = reply->receipt,
                              .bytes = sizeof *repeat + wording.length +
                                       strlen(reply->printed_json) + RESPONSE_OVERHEAD,
                              .length = wording.length};
    memcpy(repeat->wording, wording.text, wording.length);
    pthread_mutex_lock(&repeats->lock);
    struct repeat **link = find(bucket, &wording);
    if (*link)
        forget(repeats, link);
    repeat->next = *link;
    *link = repeat;
    repeats->bytes += repeat->bytes;
    shrink_to(repeats, MAX_BYTES);
    pthread_mutex_unlock(&repeats->lock);
}
