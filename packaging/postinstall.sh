#!/bin/sh
# Loads the AppArmor profile where it is needed. An AppArmor older than 4 cannot read it, and restricts nothing.
if [ ! -e /etc/apparmor.d/abi/4.0 ]; then
    rm -f /etc/apparmor.d/ruleagent
elif aa-enabled --quiet 2>/dev/null; then
    apparmor_parser --replace --write-cache /etc/apparmor.d/ruleagent ||
        echo "ruleagent: its AppArmor profile was not loaded; see \`agent doctor\`" >&2
fi
