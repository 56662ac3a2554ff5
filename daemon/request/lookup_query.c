#include "daemon/request/lookup_query.h"

#include <stdlib.h>

#include "daemon/request/fields.h"

bool lookup_query_read(const struct node *node, const struct catalog *catalog, const cJSON *query,
                       const char *const *own_keys, struct lookup *lookup, struct error *error)
{
    const cJSON *kernel = json_member(query, "kernel");
    *lookup = (struct lookup){.libraries = true};
    if (!fields_subject(node, catalog, query, own_keys, &lookup->subject, error) ||
        !json_boolean(json_member(query, "libraries"), "libraries", &lookup->libraries, error) ||
        !json_boolean(json_member(query, "exact"), "exact", &lookup->exact, error))
        return false;
    if (!kernel)
        return true;
    lookup->kernel = fields_kernel(catalog, lookup->subject.problem.op, kernel, "kernel", error);
    return lookup->kernel &&
           (lookup->libraries || !lookup->kernel->library ||
            fail(error, ERROR_INVALID, "libraries", "%s is a library: leave out libraries=false",
                 lookup->kernel->name));
}

/* Sets each of the op's dims in two copies of a query, to the least size and to the greatest. */
static bool split_spans(const struct op *op, bool takes_all, cJSON *const ends[2],
                        struct error *error)
{
    for (size_t i = 0; i < op->dim_count; i++) {
        const char *name = op->dims[i].name;
        const cJSON *dim = json_member(ends[0], name);
        int64_t sizes[] = {1, MAX_DIM};
        if (dim ? !cJSON_IsString(dim) || !strstr(dim->valuestring, "..") : !takes_all)
            continue;
        if (dim && !problem_read_dim(dim->valuestring, &sizes[0], &sizes[1]))
            return fail_mismatch(error, dim, name,
                                 "a size, or a span from the least to the greatest, such as 1..64");
        for (int end = 0; end < 2; end++) {
            cJSON_DeleteItemFromObjectCaseSensitive(ends[end], name);
            if (!allocated(
                    cJSON_AddNumberToObject(ends[end], name, (double)sizes[end || !sizes[0]]),
                    error))
                return false;
        }
    }
    return true;
}

bool lookup_query_read_span(const struct node *node, const struct catalog *catalog,
                            const cJSON *query, const char *const *own_keys, bool takes_all,
                            struct lookup *lookup, struct error *error)
{
    const struct op *op = fields_op(catalog, query, own_keys, error);
    cJSON *ends[] = {cJSON_Duplicate(query, true), cJSON_Duplicate(query, true)};
    struct lookup least;
    bool ok = op && allocated(ends[0], error) && allocated(ends[1], error) &&
              split_spans(op, takes_all, ends, error) &&
              lookup_query_read(node, catalog, ends[0], own_keys, &least, error) &&
              lookup_query_read(node, catalog, ends[1], own_keys, lookup, error);
    if (ok)
        problem_widen(&lookup->subject.problem, &least.subject.problem);
    cJSON_Delete(ends[0]);
    cJSON_Delete(ends[1]);
    return ok;
}

bool lookup_query_explain_absence(const struct node *node, const struct lookup *lookup,
                                  struct error *error)
{
    cJSON *request = wire_request(&lookup->subject, node->devices);
    if (lookup->kernel)
        json_put_string(json_put_list(request, "kernels"), NULL, lookup->kernel->name);
    char *body = json_print(request, error);
    if (body)
        error_set(error, ERROR_NOT_FOUND, NULL, "%s has not been tuned on %s: POST /bench with %s",
                  problem_label(&lookup->subject.problem).text, lookup->subject.device->name, body);
    free(body);
    return false;
}
