/* Finds NVRTC, and the headers and libraries that go with it: in a CUDA toolkit, or in pip's
 * nvidia-* wheels, which are all that many machines have. */
#pragma once

#include "tuner/nvidia/gpu_inventory.h"

enum { PYTHON_PATH_BYTES = 4 * PATH_MAX };

/* Finds the newest NVRTC that compiles for the GPU and whose cubins this driver loads, or says what
 * to install. `python_path` has PYTHON_PATH_BYTES, and is empty at the first call. It keeps the
 * answer of python3 for the calls that follow. */
bool toolkit_find(struct toolkit *toolkit, int driver_version, int compute_capability,
                  char *python_path, struct error *error);
