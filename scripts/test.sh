#!/usr/bin/env bash
# Runs the tests of $PACKAGES for `make test`, `make test-slow` and `make test-full`. Arguments go to `go test`.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly full=${SALLYPORT_TEST_FULL:-0}
export GORACE='halt_on_error=1 atexit_sleep_ms=0'

# These browser suites keep the race detector in `make test`: one has the CDP gate, the other a whole service.
readonly raced_suites=' cdpgate internal/e2e/operate '

# `make test` leaves these to `make test-slow`, unless it is given packages.
readonly slow_suites=(internal/e2e/{clients,parity,exfiltration,console,mcp,faults,takeover,connect,cli,load,eval,limits,oversize} internal/tools/{drive,outline} internal/run/chromium)

# `go test` starts packages in the order given. The slowest go first, so that none is left to run alone at the end.
readonly slowest=("${slow_suites[@]}" internal/e2e/{escape,commit,hold,operate} cdpgate proxy policy)

# slowest_first sorts lines that begin with a package, and keeps the order of the rest.
slowest_first() {
	awk -v slowest="${slowest[*]}" '
		BEGIN { count = split(slowest, names); for (i in names) rank["sallyport/" names[i]] = i }
		{ print ($1 in rank ? rank[$1] : count + 1), $0 }' | sort -s -n -k 1,1 | cut -d ' ' -f 2-
}

# Go's test cache cannot see what another process reads, so tests that run programs do without it.
pure=() raced=() plain=()
left_out=
if [ "${SALLYPORT_TEST_SLOW:-0}" == 1 ]; then
	: "${PACKAGES:=${slow_suites[*]/#/./}}"
elif [[ -z ${PACKAGES:-} && $full == 0 ]]; then
	left_out=" ${slow_suites[*]} "
fi
read -ra patterns <<<"${PACKAGES:-./...}"
listing=$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}} {{join .TestImports " "}} {{join .XTestImports " "}}{{end}}' "${patterns[@]}" | slowest_first)
while read -r package imports; do
	[[ $left_out != *" ${package#sallyport/} "* ]] || continue
	case " ${package#sallyport/} $imports " in
	'   ' | ' internal/e2e/deploy/'*) ;; # `make test-deploy` runs those.
	' internal/e2e/'* | ' internal/demo '* | */testenv/cdptest\ *)
		if [[ $full == 1 || $raced_suites == *" ${package#sallyport/} "* ]]; then raced+=("$package"); else plain+=("$package"); fi
		;;
	*' os/exec '*) raced+=("$package") ;;
	*) pure+=("$package") ;;
	esac
done <<<"$listing"
if [ $((${#pure[@]} + ${#raced[@]} + ${#plain[@]})) -eq 0 ]; then
	echo "no tests in ${patterns[*]}; those of internal/e2e/deploy are run by: make test-deploy" >&2
	exit 1
fi

# Suites spend a third of their time waiting, so one more runs than there are cores. Under the race detector none waits.
side_by_side=$(($(nproc) + 1))
timeout=10m
if [ "$full" == 1 ]; then
	raced+=("${pure[@]}")
	pure=() side_by_side=1 timeout=30m
	export RAPID_SEED=${RAPID_SEED:-0}
fi

# strict runs `go test`, and notes a failure for the end. `make lint` runs vet.
failed=0
CGO_ENABLED=0 go build -trimpath -o bin/test/strict ./internal/testenv/strict
strict() { bin/test/strict -trimpath -vet=off -p "$side_by_side" -timeout $timeout "$@" || failed=1; }

export CGO_ENABLED=1
if [ ${#pure[@]} -gt 0 ]; then
	strict -race "$@" "${pure[@]}"
fi
if [ ${#raced[@]} -gt 0 ]; then
	go build -trimpath -ldflags=-w -race -o bin/race/sallyport ./cmd/sallyport
	SALLYPORT_TEST_BINARY=$PWD/bin/race/sallyport strict -race -count=1 "$@" "${raced[@]}"
fi
export CGO_ENABLED=0
if [ ${#plain[@]} -gt 0 ]; then
	go build -trimpath -ldflags=-w -o bin/test/sallyport ./cmd/sallyport
	SALLYPORT_TEST_BINARY=$PWD/bin/test/sallyport strict -count=1 "$@" "${plain[@]}"
fi
[ $failed -eq 0 ] || echo 'FAIL: some tests above failed' >&2
exit $failed
