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
