#!/usr/bin/env bash
# Usage: tests/fuzz/run.sh SECONDS [TARGET]...
# Builds the libFuzzer targets with clang in build-fuzz/, and runs each (or those named) for SECONDS.
# A target's corpus, log and finds stay in build-fuzz/runs/TARGET, and the next run builds on them.
# HONE_FUZZ_SEED fixes the mutations, which are otherwise new in each run.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
seconds=${1:?usage: tests/fuzz/run.sh SECONDS [TARGET]...}
shift
here=$PWD/tests/fuzz build=$PWD/build-fuzz
targets=("$@")
((${#targets[@]})) || mapfile -t targets < <(basename -s .dict "$here"/*.dict)

CC=clang cmake -S . -B "$build" -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_C_FLAGS="-O1 -gline-tables-only" \
    -DHONE_SANITIZE=fuzzer-no-link,address,undefined >/dev/null
cmake --build "$build" --parallel "$(nproc)" --target fuzzers >/dev/null

status=0
TIMEFORMAT='with %0U s of user and %0S s of system CPU time'
for target in "${targets[@]}"; do
    mkdir -p "$build/runs/$target/corpus"
    cd "$build/runs/$target"
    rm -rf state
    if { time "$build/bin/fuzz_$target" -max_total_time="$seconds" -timeout=60 -max_len=4096 -seed="${HONE_FUZZ_SEED:-0}" \
        -dict="$here/$target.dict" -artifact_prefix="$PWD/" corpus "$here/seeds/$target"; } >log 2>&1; then
        echo "$target: $(tail -n 2 log | paste -s -d ' ')"
    else
        grep -v '^#[0-9]' log | tail -n 60
        echo "$target: failed. To run an input again: cd $PWD && ../../bin/fuzz_$target FILE"
        status=1
    fi
done
exit "$status"
