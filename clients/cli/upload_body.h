/* What is uploaded for an op or a kernel: its manifest, with the files that it needs. */
#pragma once

#include <cjson/cJSON.h>
#include <limits.h>

#include "clients/cli/api.h"
#include "tuner/base/text.h"

struct upload_body {
    char path[PATH_MAX];     /* of the manifest */
    char left_out[PATH_MAX]; /* a header that it includes from outside the root; or empty */
    char name[NAME_SIZE];
    bool is_op;
    bool is_other; /* it is JSON but no manifest, as a saved job or a suite is */
    cJSON *body;
    const cJSON *flags; /* whose relative -I folders are searched for headers; may be NULL */
    cJSON *files;       /* the member of `body` that has each file's text */
};

/* Reads the manifest, which is a path within the folder `root`, and the files that it names or
 * includes. Files keep their names within the root, and none from outside it is taken. The caller
 * deletes `body`, also on failure. */
bool upload_body_pack(struct upload_body *upload, const char *root, const char *manifest,
                      struct error *error);

/* The same for a manifest that is in `body` already, as if it lay in the root. */
bool upload_body_pack_files(struct upload_body *upload, const char *root, struct error *error);

/* Sends the arrays that an op names, which lie beside `path`, and puts their ids in their names'
 * place. */
bool upload_body_send_arrays(const struct upload_body *upload, struct api *api,
                             struct error *error);

/* Sends any arrays that are still named, and then the manifest. `reply` may be NULL. */
bool upload_body_send(struct upload_body *upload, struct api *api, struct reply *reply,
                      struct error *error);
