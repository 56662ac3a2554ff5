#!/usr/bin/env bash
# Stands in for nvcc in a bundle, as ready/bin/nvcc. It hands out the builds that were made when the
# bundle was packed, and refuses any other at once, so that no time on a GPU goes to compiling.
#
# A build is known by its text and by those flags that have no path, as paths differ between the two
# machines. With NVCC_FOR_READY_BUILDS set, that compiler makes the build, which is kept and then
# refused too, as there is no GPU to run it on.
set -euo pipefail
ready=${0%/bin/*}
if [[ $1 == --version ]]; then
    exec cat "$ready/version"
fi

flags=
for flag in "$@"; do
    [[ $flag == */* ]] || flags+=" $flag"
done
digest=$({ cat unit && echo "$flags"; } | sha256sum)
build=$ready/builds/${digest%% *}

if [[ -n ${NVCC_FOR_READY_BUILDS:-} ]]; then
    if [[ ! -f $build ]]; then
        "$NVCC_FOR_READY_BUILDS" "$@"
        cat module >"$build"
    fi
elif [[ -f $build ]]; then
    cat "$build" >module
    exit 0
fi
echo "this config is not among the bundle's ready builds" >&2
exit 1
