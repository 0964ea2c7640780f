#!/usr/bin/env bash
# Builds deploy/Dockerfile with buildah, and an image of CoreDNS for the cluster's own pods, into the archive FILE.
# It asks no image registry: the two base images are stand-ins, made of Debian's packages and this machine's Go.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ $# -ne 1 ] || [ "$(id -u)" -ne 0 ]; then
	echo "usage, as root: scripts/node-images.sh FILE" >&2
	exit 2
fi
# The store's mounts end with this script.
[ -n "${SALLYPORT_OWN_MOUNTS-}" ] || SALLYPORT_OWN_MOUNTS=1 exec unshare --mount scripts/node-images.sh "$1"

node=$(realpath .tools/node)
work=$(mktemp -d /var/tmp/sallyport-images.XXXXXX)
trap 'rm -rf --one-file-system "$work"' EXIT
# In a chroot, a step makes no cgroup and no firewall rule on this machine.
export BUILDAH_ISOLATION=chroot
buildah() { command buildah --root "$node/images" --runroot "$work/run" --storage-driver overlay "$@"; }
build() { buildah build --pull-never --layers "$@"; }

if ! buildah inspect --type image debian:bookworm-slim >/dev/null 2>&1; then
	scripts/debian-root.sh "$work/debian.tar" --dpkgopt='path-exclude=/usr/share/'{doc,info,locale,man}'/*'
	build --tag debian:bookworm-slim --file - "$work" <<-'IMAGE'
		FROM scratch
		ADD debian.tar /
		ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
	IMAGE
fi

# The real one has git too, which `go build` asks about the checkout.
cp -aL "$(go env GOROOT)" "$work/go"
cp /etc/ssl/certs/ca-certificates.crt "$work"
build --tag golang:1.26-bookworm --file - "$work" <<-'IMAGE'
	FROM debian:bookworm-slim
	RUN apt-get update && apt-get install -y --no-install-recommends git
	COPY ca-certificates.crt /etc/ssl/certs/
	COPY go /usr/local/go
	ENV GOPATH=/go GOTOOLCHAIN=local PATH=/usr/local/go/bin:$PATH
IMAGE

# Sleeping, it is also each pod's sandbox.
build --tag cluster:test --file - "$node/conda/bin" <<-'IMAGE'
	FROM debian:bookworm-slim
	COPY coredns /usr/local/bin/
	ENTRYPOINT ["sleep", "infinity"]
IMAGE

build --tag sallyport:test --file deploy/Dockerfile --build-arg VERSION="$(scripts/version.sh)" \
	--volume "$(go env GOCACHE):/root/.cache/go-build" .

for image in localhost/{cluster,sallyport}:test; do
	buildah push --quiet --disable-compression "$image" "oci:$work/layout:$image"
done
tar -C "$work/layout" -cf "$1" .
