/* Asks the numerical libraries that a kernel's module links for their versions, and sets and checks
 * their thread counts. */
#pragma once

#include "tuner/base/error.h"

/* `hone-worker libraries MODULE` loads the module, and prints lines that begin with these: one for
 * each library's own account of itself, and one with the path of each file that was loaded. */
#define LIBRARIES_COMMAND "libraries"
#define REPORT_ACCOUNT "account: "
#define REPORT_LOADED "loaded: "

/* Prints nothing if the module cannot be loaded. */
void libraries_report(const char *module_path);

/* Sets the count in whichever of OpenBLAS, BLIS and MKL came with the module, which is a handle
 * from dlopen. */
void libraries_set_threads(void *module, int threads);

/* Fails if one of them says that it runs fewer threads than `least`, or more than `most`. */
bool libraries_check_threads(void *module, int least, int most, struct error *error);
