#!/bin/sh
# The image's entry point. It becomes sallyport, and under `serve` or `hub` sends that a SIGHUP whenever the
# kubelet has updated a ConfigMap or Secret mounted in /etc/sallyport. The kubelet does so by moving the link ..data.
set -eu

versions() {
	readlink "${SALLYPORT_MOUNTS:-/etc/sallyport}"/*/..data || true
}

reload_on_change() {
	seen=$1
	while sleep 2 && kill -0 $$ 2>/dev/null; do
		now=$(versions)
		if [ "$now" != "$seen" ]; then
			seen=$now
			kill -HUP $$
		fi
	done
}

# Read before sallyport reads the files, so that no change falls between the two.
first=$(versions)
if { [ "${1:-}" = serve ] || [ "${1:-}" = hub ]; } && [ -n "$first" ]; then
	reload_on_change "$first" >/dev/null 2>&1 &
fi
exec sallyport "$@"
