#!/usr/bin/env bash
# Prepares what cmd/internal/bench measures, runs a command on it, and removes it again.
#
#   with-peers.sh COMMAND...
#
# The command gets BENCH_DIR, which holds small/ and large/ (the demo, and the demo with 50,000 more files), rules.txt
# (the headings and list items of its rules), and two programs with the agent's imports: empty, and one-request, which
# posts to a URL. If Codex and pi can be run, the command is in a network namespace that has only loopback, BENCH_PEERS
# is the folder of their programs, and they expect a server at BENCH_ADDRESS. They are kept in
# $XDG_CACHE_HOME/ruleagent-bench.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/ruleagent-bench
peers=(@openai/codex@0.169.0 @mariozechner/pi-coding-agent@0.73.1)
isolated=(unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh)
address=127.0.0.1:18080

BENCH_DIR=$(mktemp -d)
export BENCH_DIR
trap 'rm -rf "$BENCH_DIR"' EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

say() { printf '%s\n' "$*" >&2; }

say "Making the repositories and the empty program"
mkdir -p "$BENCH_DIR"/{small,large/repo/files/{0..499}}
awk -v dir="$BENCH_DIR/large/repo/files" 'BEGIN {
    for (i = 0; i < 50000; i++) {
        file = dir "/" i % 500 "/" int(i / 500) ".txt"
        for (line = 1; line <= 25; line++) print "This is line " line " of a file in folder " i % 500 "." >file
        close(file)
    }
}'
"$here/copy-demo.sh" "$BENCH_DIR/small"
"$here/copy-demo.sh" "$BENCH_DIR/large"

cd "$here/../.."
grep -rhoE --include='*.md' '^[-#][^<]{3,}[^< ]' testdata/demo >"$BENCH_DIR/rules.txt"
imports=$(go list -deps -f '{{if and .Module .Module.Main}}{{join .Imports "\n"}}{{end}}' ./cmd/agent |
    sort -u | sed '/^ruleagent/d; /^$/d; s/.*/import _ "&"/')
build() {
    printf 'package main\n%s\n%s\n' "$imports" "$2" >"$BENCH_DIR/$1.go"
    CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o "$BENCH_DIR/$1" "$BENCH_DIR/$1.go"
}
build empty 'func main() {}'
build one-request 'import ("net/http"; "os"); func main() { http.Post(os.Args[1], "", nil) }'

for home in "$BENCH_DIR"/{small,large}/home; do
    mkdir -p "$home/.codex" "$home/.pi/agent"
    cat >"$home/.codex/config.toml" <<EOF
model = "mock-1"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.mock = { name = "mock", base_url = "http://$address/v1", wire_api = "responses" }
EOF
    cat >"$home/.pi/agent/models.json" <<EOF
{"providers": {"mock": {"baseUrl": "http://$address/v1", "api": "openai-completions", "apiKey": "none",
    "models": [{"id": "mock-1"}]}}}
EOF
done

if ! command -v npm >/dev/null; then
    say "Skipping Codex and pi: npm is not on PATH."
elif ! "${isolated[@]}" true 2>/dev/null; then
    say "Skipping Codex and pi: they run only in a network namespace, which needs Linux, unshare and ip."
elif ! npm ls --prefix "$cache" "${peers[@]}" --parseable 2>/dev/null | grep -c . | grep -qx 2 &&
    ! { say "Installing ${peers[*]} into $cache (about 600 MB)" &&
        npm install --prefix "$cache" --save-exact --ignore-scripts --no-audit --no-fund "${peers[@]}" >&2; }; then
    say "Skipping Codex and pi: npm could not install them."
else
    set -- env BENCH_PEERS="$cache/node_modules/.bin" BENCH_ADDRESS="$address" "${isolated[@]}" "$@"
fi
sync # so that writing the new files out does not disturb the timings
"$@"
