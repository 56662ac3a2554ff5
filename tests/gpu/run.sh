#!/usr/bin/env bash
# Usage: tests/gpu/run.sh [--out DIR] [verify] [race] [sanitize]
# Tests hone on the first GPU, in under 10 minutes: hone doctor, and then by default all three
# parts. The logs, the trials and the table go to DIR, which is hone-gpu-results unless it is named.
# It runs from a bundle that pack.sh made, or with HONE_BUILD set from the source tree. It needs gcc,
# Python 3.10, and the CUDA toolkit or pip's wheels of it. Where Triton and PyTorch are installed, a
# whole run then takes a minute or two more to race hone.autotune against Triton's own tuner.
#
# Exit status: 0 if all is well, 1 if something is wrong or could not be checked, 2 if only a target
# of speed is missed.
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
out=hone-gpu-results
parts=()
while (($#)); do
    case $1 in
    --out) out=${2:?--out needs a folder} && shift ;;
    --out=*) out=${1#*=} ;;
    *) parts+=("$1") ;;
    esac
    shift
done
mkdir -p "$out"
# The caller's PYTHONPATH stays, as it may lead to the wheels.
export HONE_BUILD=${HONE_BUILD:-$root} PYTHONPATH=$root/tests${PYTHONPATH:+:$PYTHONPATH}
export PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin PYTHONDONTWRITEBYTECODE=1 PYTHONUTF8=1
# gemm_cutlass runs only from the bundle's ready builds, as a compile takes about a minute.
export CUTLASS_PATH=$root/cutlass
if [[ -d $root/ready ]]; then
    export CUDA_NVCC_EXECUTABLE=$root/ready/bin/nvcc
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$root/ready/lib
fi
status=0
python3 -u -m gpu.main "$out" "${parts[@]}" 2>&1 | tee "$out/run.log" || status=$?
if ((${#parts[@]} == 0)) && python3 -c 'import triton, torch; assert torch.cuda.is_available()' 2>/dev/null; then
    XDG_STATE_HOME=$(realpath "$out")/state PATH=$HONE_BUILD/bin:$PATH PYTHONPATH=$root/clients/python:$PYTHONPATH \
        python3 -u -m gpu.triton_race 2>&1 | tee -a "$out/run.log" || status=$((status == 1 ? 1 : $?))
fi
exit "$status"
