#!/usr/bin/env bash
# Installs this machine's release of Debian, from this machine's sources, in FOLDER.
# Further arguments go to mmdebstrap. It needs root.
set -euo pipefail

# shellcheck disable=SC2016 # these are apt's fields
sources=$(apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' 'Identifier: Packages' | sort -u)
if [ -z "$sources" ]; then
	echo "debian-root: apt knows no Debian source here; run apt-get update, or use a Debian machine" >&2
	exit 1
fi
suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)

mmdebstrap --quiet --variant=apt --architectures=amd64 --aptopt="$(apt-config dump Acquire)" --dpkgopt=force-unsafe-io \
	"${@:2}" "$suite" "$1" - <<<"$sources"
