/* A temporary folder for a test's files, as a cmocka fixture: its path is the test's state. */
#pragma once

#include <stdlib.h>

#include "tuner/base/file.h"
#include "tuner/base/text.h"

#include "tests/unit/unit.h"

static inline int scratch_make(void **state)
{
    *state = strdup("/tmp/hone test XXXXXX");
    return *state && mkdtemp(*state) ? 0 : -1;
}

static inline int scratch_remove(void **state)
{
    folder_remove(*state);
    free(*state);
    return 0;
}

static inline void scratch_write(void **state, const char *name, const char *text)
{
    char path[PATH_MAX], folder[PATH_MAX];
    struct error error;
    assert_that(path_join(path, *state, name, &error) && path_beside(folder, path, ".", &error) &&
                    folder_make(folder, &error) && file_write(path, text, &error),
                "%s", error.message);
}

#define scratch_test(name) cmocka_unit_test_setup_teardown(name, scratch_make, scratch_remove)
