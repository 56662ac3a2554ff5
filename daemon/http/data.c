/* POST /data: takes a .npy file, for an op's "data" or "answer". No route gives it back. */
#include "tuner/device/data.h"
#include "daemon/http/route.h"
#include "tuner/base/json_write.h"

bool post_data(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    struct digest id;
    struct npy npy;
    if (!request->body_file)
        return fail(error, ERROR_INVALID, NULL, "the body is empty: it must be a .npy file");
    if (!data_add(request->service->node->host->data, request->body_file, &id, &npy, error))
        return fail_at(error, "the array");
    reply->json = cJSON_CreateObject();
    json_put_string(reply->json, "id", id.hex);
    json_put_string(reply->json, "type", type_info(npy.type)->name);
    cJSON *shape = json_put_list(reply->json, "shape");
    for (size_t i = 0; i < npy.axis_count; i++)
        json_put_integer(shape, NULL, (int64_t)npy.shape[i]);
    return reply->json || fail_memory(error);
}
