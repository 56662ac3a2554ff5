#!/usr/bin/env bash
# Usage: tests/gpu/run.sh [verify] [race] [sanitize]
# Tests hone on the first GPU, in under 8 minutes: by default all three parts. It runs from a bundle
# that pack.sh made, or with HONE_BUILD set from the source tree. It needs gcc, Python 3.10 and the
# CUDA toolkit.
#
# Exit status: 0 if all is well, 1 if something is wrong or could not be checked, 2 if only a target
# of speed is missed.
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
export HONE_BUILD=${HONE_BUILD:-$root} PYTHONPATH=$root/tests PYTHONDONTWRITEBYTECODE=1
export PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
exec python3 -u -m gpu.main "$@"
