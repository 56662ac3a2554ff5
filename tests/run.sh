#!/usr/bin/env bash
# Usage: tests/run.sh [CMAKE OPTION]...
# Installs what is missing, builds in $HONE_BUILD (by default build/), and runs every test but those
# with a CTest label that $HONE_SKIP_LABEL matches. By default those are the ones that need the CUDA
# toolkit.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
build=${HONE_BUILD:-build}

deploy/install-packages.sh deploy/packages.txt tests/packages.txt
echo "Building in $build"
cmake -S . -B "$build" -DBUILD_TESTING=ON "$@" >/dev/null
cmake --build "$build" --parallel "$(nproc)" >/dev/null

status=0
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error \
    --label-exclude "${HONE_SKIP_LABEL:-cuda}" || status=$?

# CTest counts programs, so count the cases in what cmocka and pytest printed. A program that fails
# without saying which case did counts as one.
awk '
    /^\[  PASSED  \] [0-9]+ test/ { passed += $4 }
    /^\[  FAILED  \] [0-9]+ test/ { failed_here += $4 }
    /^(=+ )?[0-9]+ (passed|failed|skipped|error).* in [0-9.]+s/ {
        for (i = 2; i <= NF; i++) {
            if ($i ~ /^passed/) passed += $(i - 1)
            if ($i ~ /^(failed|error)/) failed_here += $(i - 1)
            if ($i ~ /^skipped/) skipped += $(i - 1)
        }
    }
    /^Test Failed\./ { failed += failed_here ? failed_here : 1 }
    /^Test (Failed|Passed)\./ { failed_here = 0 }
    END { printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : "" }
' "$build/Testing/Temporary/LastTest.log"
exit "$status"
