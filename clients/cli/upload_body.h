/* What is uploaded for an op or a kernel: its manifest, with the files that it needs. */
#pragma once

#include <cjson/cJSON.h>
#include <limits.h>

#include "tuner/base/error.h"
#include "tuner/base/text.h"

struct upload_body {
    char path[PATH_MAX];     /* of the manifest */
    char left_out[PATH_MAX]; /* a header that it includes from outside the root; or empty */
    char name[NAME_SIZE];
    bool is_op;
    bool is_other; /* it is JSON but no manifest, as a saved job or a suite is */
    cJSON *body;
    cJSON *files; /* the member of `body` that has each file's text */
};

/* Reads the manifest, which is a path within the folder `root`, and the files that it names or
 * includes. Files keep their names within the root, and none from outside it is taken. The caller
 * deletes `body`, also on failure. */
bool upload_body_pack(struct upload_body *upload, const char *root, const char *manifest,
                      struct error *error);
