#!/usr/bin/env bash
# Boots the guest of scripts/vm-image.sh, which has no network device, and runs
# internal/e2e/vm in it against the package DEB. Further arguments go to that test.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ ! -f "${1-}" ]; then
	echo "usage: scripts/test-vm.sh DEB [-test.run PATTERN]" >&2
	exit 2
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# shellcheck source=scripts/guest.sh
. scripts/guest.sh

chmod 755 "$work"
cp "$1" "$work/sallyport.deb"
shift
build_test ./internal/e2e/vm 3
printf '#!/bin/bash\nSALLYPORT_TEST_GUEST=1 exec /payload/vm.test -test.v %s\n' "${*@Q}" >"$work/run"
chmod 755 "$work/run" "$work/vm.test"
tar -C "$work" --owner=0 --group=0 -cf "$work/payload.tar" run vm.test sallyport.deb

boot .tools/vm -serial stdio | sed -u 's/\r$//; /^=== NAME/d' | tee "$work/output" || true
tally "the guest's console is in .tools/vm/console.log"
