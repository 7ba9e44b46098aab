# shellcheck shell=bash
# Sourced by the tests that are shell scripts. Gives them an empty folder, $work.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

skip() {
    echo "skipped: $*"
    exit 77
}

fail() {
    echo "FAIL: $*" >&2
    exit 1
}
