/* / and /web/NAME: the dashboard's files. */
#include <unistd.h>

#include "daemon/http/route.h"
#include "tuner/base/file.h"

enum { MOST_FILE_BYTES = 4 << 20 };

static const struct {
    const char *extension, *type;
} types[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

/* A name has no slash, so it cannot leave the folder. */
bool get_web_file(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const char *name = strcmp(request->path, "/") == 0 ? "index.html" : request->name;
    const char *extension = strrchr(name, '.');
    char folder[PATH_MAX], path[PATH_MAX];
    for (size_t i = 0; extension && i < LENGTH(types); i++)
        if (strcmp(extension, types[i].extension) == 0)
            reply->type = types[i].type;
    if (!node_own_path(folder, "share/hone/web", error) || !path_join(path, folder, name, error))
        return false;
    if (!reply->type || access(path, F_OK) != 0)
        return fail(error, ERROR_NOT_FOUND, NULL, "the dashboard has no file \"%s\"", name);
    reply->text = file_read(path, MOST_FILE_BYTES, NULL, error);
    return reply->text != NULL;
}
