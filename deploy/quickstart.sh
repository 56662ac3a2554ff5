#!/usr/bin/env bash
# Builds hone, and has a throw-away daemon tune a 1024 x 1024 gemm. It leaves only build/ behind.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

deploy/install-packages.sh deploy/packages.txt
echo "Building"
cmake -S . -B build >/dev/null
cmake --build build --parallel "$(nproc)" --target honed hone >/dev/null

state=$(mktemp -d)
: >"$state/log"
build/bin/honed --listen 127.0.0.1:0 --state "$state" 2>>"$state/log" &
honed=$!
trap 'kill "$honed" 2>/dev/null || true; wait; rm -rf "$state"' EXIT
tail --pid "$honed" --sleep-interval 0.1 -n +1 -f "$state/log" | sed -u 's/^/  honed: /' >&2 &

until url=$(sed -n 's/^listening on //p' "$state/log") && [[ $url ]]; do
    kill -0 "$honed" 2>/dev/null || exit 1
    sleep 0.1
done

ask() {
    curl --silent --show-error --noproxy '*' "$@"
}

echo "curl $url/bench -d '{\"op\": \"gemm\", \"n\": 1024}'    # takes up to 20 s"
job=$(ask "$url/bench" -d '{"op": "gemm", "n": 1024}')
if ! jq -e '.results[0].best' <<<"$job" >/dev/null; then
    echo "No winner: $job" >&2
    exit 1
fi
sleep 0.2 # for the log's last lines

echo "curl '$url/best?op=gemm&n=1024'"
ask "$url/best?op=gemm&n=1024" | jq 'del(.ties)'
jq -r '.results[0].kernels[] | "\(.kernel): \(.gflops * 10 | round / 10) GFLOP/s"' <<<"$job"
echo "To keep winners, run a daemon of your own: build/bin/honed"
