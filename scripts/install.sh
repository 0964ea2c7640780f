#!/usr/bin/env bash
# Lays out Sallyport's files under $DESTDIR$PREFIX, for `make install` and for
# every package. It writes nothing in /etc. bin/sallyport writes the man pages
# and completions, since BINARY may be for another processor.
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."

die() { echo "install: $*" >&2; exit 1; }

[ $# -eq 1 ] || die "usage: PREFIX=/usr/local [DESTDIR=FOLDER] scripts/install.sh BINARY"
# The prefix is written into the unit and the AppArmor profile, unquoted.
[[ ${PREFIX-} =~ ^/[[:alnum:]/._+@-]*$ ]] ||
	die "PREFIX must be an absolute path of letters, digits and /._+@- and this is '${PREFIX-}'"
readonly prefix=${PREFIX%/}
readonly root=${DESTDIR-}$prefix
{ mkdir -p "$root/bin" && [ -w "$root/bin" ]; } ||
	die "cannot write to $root/bin; run this as root, or give PREFIX=\$HOME/.local"

# put PATH writes stdin there.
put() { install -D -m 644 /dev/stdin "$root/$1"; }
relocated() { sed -E "s#/usr/(bin|share|share/doc)/sallyport#$prefix/\1/sallyport#g" "$1"; }

install -m 755 "$1" "$root/bin/sallyport"

for unit in sallyport.service sallyport.socket; do
	relocated deploy/systemd/$unit | put lib/systemd/system/$unit
done
put lib/sysusers.d/sallyport.conf <deploy/systemd/sysusers.conf
relocated deploy/apparmor/sallyport | put share/sallyport/apparmor/sallyport
relocated deploy/package/example.yaml | put share/sallyport/example.yaml
put share/sallyport/policy.schema.json <deploy/policy.schema.json

bin/sallyport completion bash | put share/bash-completion/completions/sallyport
bin/sallyport completion zsh | put share/zsh/site-functions/_sallyport
bin/sallyport completion fish | put share/fish/vendor_completions.d/sallyport.fish

pages=$(mktemp -d)
trap 'rm -rf "$pages"' EXIT
bin/sallyport man "$pages"
for page in "$pages"/*.1; do
	gzip -9 --no-name <"$page" | put "share/man/man1/${page##*/}.gz"
done

for document in README.md SECURITY.md docs/*.md docs/reference/*.md; do
	put "share/doc/sallyport/$document" <"$document"
done
put share/doc/sallyport/copyright <LICENSE
