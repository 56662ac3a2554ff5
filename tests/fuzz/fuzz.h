/* What the libFuzzer targets share. Beside the sanitizers' checks, each target requires what the
 * code under test promises, and aborts where that does not hold. */
#pragma once

#include <stdint.h>

#include "daemon/core/node.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) ((condition) ? (void)0 : fuzz_abort(__FILE__, __LINE__, #condition))
#define require_success(call, error)                                                               \
    ((call) ? (void)0 : fuzz_abort(__FILE__, __LINE__, (error)->message))
_Noreturn void fuzz_abort(const char *file, int line, const char *what);

/* Bad input is the sender's fault, never the daemon's, and gets a message. */
void require_refusal(const struct error *error);

/* That the text is one JSON object in valid UTF-8, with no key given twice. */
void require_json(const char *text);

/* The input with a NUL after it. The caller frees it. */
char *fuzz_text(const uint8_t *data, size_t size);

/* Makes a catalog of just these uploads. Each must load, or be refused as bad input. */
struct catalog *fuzz_load(const struct upload *uploads, size_t count);

/* Writes a file for code that takes a path. */
void fuzz_write(const char *path, const void *data, size_t size);

/* A real node with the built-in kernels and the tests' ops `twice` and `sort`, opened at the first
 * call. Its state is the folder `state` in the current one. */
struct node *fuzz_node(void);

/* The catalog of that node, which never changes. */
const struct catalog *fuzz_catalog(void);

/* Serves that node on loopback. */
void fuzz_start_server(void);

/* Sends a request to that server, and returns the whole reply, which the caller frees. */
char *fuzz_converse(const char *request);
