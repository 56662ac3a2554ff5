#!/usr/bin/env bash
# Usage: tests/gpu/pack.sh [BUNDLE.tar.gz [CMAKE OPTION]...]
# Builds hone, and packs it with its libraries for a GPU machine that has none of them. There:
#     tar xf hone-gpu.tar.gz && hone-gpu/tests/gpu/run.sh
#
# With CUTLASS_PATH set, the bundle also gets CUTLASS's headers and ready builds of gemm_cutlass. That
# needs nvcc, and the emulator in $HONE_BUILD (by default build/). Each of some 50 builds takes a
# core about a minute.
set -euo pipefail
bundle=$(realpath -m "${1:-hone-gpu.tar.gz}")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
limit_bytes=$((40 << 20))

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/hone-gpu

# An RPATH also serves the libraries' own needs. LD_LIBRARY_PATH would reach the compilers too.
# shellcheck disable=SC2016
cmake -S . -B "$scratch/build" -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF \
    -DCMAKE_INSTALL_RPATH='$ORIGIN/../lib;$ORIGIN/../../lib' \
    -DCMAKE_EXE_LINKER_FLAGS=-Wl,--disable-new-dtags "${@:2}" >/dev/null
cmake --build "$scratch/build" --parallel "$(nproc)" >/dev/null
cmake --install "$scratch/build" --prefix "$root" --strip >/dev/null

# The C library must be the one that the driver there uses, and OpenMP's that of the gcc there.
mkdir -p "$root/lib"
libraries=$(ldd "$root"/bin/hone{,d} "$root"/libexec/hone/hone-{cuda,worker} |
    awk '$2 == "=>" { print $3 }' | sort -u)
grep -Ev '/lib(c|m|dl|rt|pthread|gomp|gcc_s)\.so' <<<"$libraries" | xargs -d '\n' cp -L -t "$root/lib"

cp --parents -t "$root" clients/python/hone/*.py tests/gpu/run.sh tests/gpu/*.py tests/gpu/canary/* \
    tests/harness/{__init__,daemon,targets}.py
if [[ -n ${CUTLASS_PATH:-} ]]; then
    emulator=$(realpath -e "${HONE_BUILD:-build}/tests/cuda_emulator/lib")
    nvcc=$(realpath -e "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc")
    mkdir -p "$root/cutlass/include"
    cp -rL -t "$root/cutlass/include" "$CUTLASS_PATH"/include/{cute,cutlass}
    HONE_BUILD=$root PYTHONPATH=tests python3 -B -m gpu.prebuild "$root" "$emulator" "$nvcc"
    mkdir "$root/ready/lib"
    cp -L -t "$root/ready/lib" "${nvcc%/bin/*}"/lib64/libcudart.so.??
fi
tar -C "$scratch" -czf "$bundle" hone-gpu

bytes=$(stat -c %s "$bundle")
echo "$bundle: $((bytes >> 10)) KiB; it needs $(getconf GNU_LIBC_VERSION) or later"
if ((bytes >= limit_bytes)); then
    echo "That is over the limit of $((limit_bytes >> 20)) MiB" >&2
    exit 1
fi
