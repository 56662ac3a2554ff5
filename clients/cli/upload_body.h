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
    cJSON *body;   /* the caller deletes it */
};

/* `manifest` is a path within the folder `root`. Files keep their names within it, and none from
 * outside it is taken. */
bool upload_body_pack(struct upload_body *upload_body, const char *root, const char *manifest,
                      struct error *error);
