#!/usr/bin/env bash
# Shows the agent at work on a copy of the demo repository, with the demo's own user and plan rules.
#
#   demo.sh PATH-TO-AGENT [--local]
#
# The first four steps need no model. The last two use yours, or with --local one that with-model.sh downloads.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
program=${1:-$here/../../bin/agent}
if [[ ! -f $program || ! -x $program ]]; then
    echo "$program is not a program. Run make demo, which builds it." >&2
    exit 2
fi

DEMO_AGENT=$(cd "$(dirname "$program")" && pwd)/$(basename "$program")
DEMO_CONFIG=${XDG_CONFIG_HOME:-$HOME/.config}
DEMO_DIR=$(mktemp -d)
export DEMO_AGENT DEMO_CONFIG DEMO_DIR
trap 'rm -rf "$DEMO_DIR"' EXIT
trap 'exit 130' INT
trap 'exit 143' TERM
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE

# Only the agent gets the demo's home. It keeps your configuration and keys, and its logs go with the copy.
agent() {
    XDG_CONFIG_HOME=$DEMO_CONFIG XDG_STATE_HOME=$DEMO_DIR/state HOME=$DEMO_DIR/home \
        "$DEMO_AGENT" -C "$DEMO_DIR/repo" "$@"
}

# step TEXT opens a step. On a terminal it first leaves time to read the one before; Enter skips the wait.
step() {
    if [[ -t 0 && -t 1 ]]; then
        read -rst 3 || true
    fi
    if [[ -t 1 && -z ${NO_COLOR:-} && ${TERM:-dumb} != dumb ]]; then
        printf '\n\033[1m%s\033[0m\n' "$1"
    else
        printf '\n%s\n' "$1"
    fi
}

# show COMMAND prints a command line and runs it.
show() {
    printf '$ %s\n' "$1"
    eval "$1" </dev/null
}

# claude EVENT TOOL [INPUT] gives the hook an event about the migration, in the form that Claude Code sends.
claude() {
    printf '{"session_id":"demo","cwd":"%s","hook_event_name":"%s","tool_name":"%s","tool_input":{"file_path":"%s"%s}}' \
        "$DEMO_DIR/repo" "$1" "$2" "$DEMO_DIR/repo/$migration" "${3:+,$3}" | agent hook claude
}

# The question is asked even if the plan fails; the exit status still tells of that failure.
model_steps() {
    local status=0
    step "5. The model plans a change, under the rules for the task, for this file and for plans."
    show 'agent plan "add endpoint" --file internal/api/routes.go' || status=$?
    ((status != 130)) || return 130
    step "6. Ask which rule it follows. What it cites is checked against what it was sent."
    show 'agent chat "Which rule are you following for indentation?"' || status=$?
    return "$status"
}
export -f agent step show model_steps

"$here/copy-demo.sh" "$DEMO_DIR"
migration=migrations/002_add_author.sql
echo "This is a temporary copy of a small Go service, with its team's rules and one user's preferences."

step "1. Which rules does a model get for a migration, and why?" </dev/null
show "agent rules --file $migration | grep -v checks: | cut -c -120"

step "2. The user likes 2 spaces and the project asks for 4. The project wins."
show "agent why indentation"

step "3. Someone widens a column in a migration that has already shipped. A check catches it."
cp "$DEMO_DIR/repo/$migration" "$DEMO_DIR/shipped.sql"
sed 's/VARCHAR(80)/VARCHAR(200)/' "$DEMO_DIR/shipped.sql" >"$DEMO_DIR/repo/$migration"
show "agent check" || (($? == 1))
cp "$DEMO_DIR/shipped.sql" "$DEMO_DIR/repo/$migration"

step "4. The same edit, sent to our hook as Claude Code would send it, is denied before it reaches the file."
echo "\$ agent hook claude    # given: Edit $migration, VARCHAR(80) to VARCHAR(200)"
claude PostToolUse Read >/dev/null # Claude Code reads a file before it edits, and is given the file's rules then
answer=$(claude PreToolUse Edit '"old_string":"VARCHAR(80)","new_string":"VARCHAR(200)"')
printf '%b\n' "$(sed -E 's/.*"permissionDecision":"([a-z]+)","permissionDecisionReason":"(.*)"}}$/\1: \2/' <<<"$answer")"

echo
if [[ ${2:-} == --local ]]; then
    echo "A small local model will answer. On a CPU each answer can take a few minutes."
    DEMO_CONFIG=$DEMO_DIR/config # your settings may name another server
    mkdir -p "$DEMO_CONFIG/ruleagent"
    echo 'temperature = 0' >"$DEMO_CONFIG/ruleagent/config.toml"
    "$here/with-model.sh" bash -c model_steps
elif model=$(agent doctor --model-name 2>"$DEMO_DIR/no-model" </dev/null); then
    echo "None of that used a model. The last two steps use yours, $model."
    model_steps
else
    echo "None of that used a model. The last two steps, a plan and a question, need one."
    cat "$DEMO_DIR/no-model"
    echo
    echo "With a model of your own, run make demo again; AGENT_MODEL chooses among several."
    echo "Or run make demo-local, which downloads a small, weak one (2 to 4 GB)."
fi
