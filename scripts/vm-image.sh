#!/usr/bin/env bash
# Builds a Debian guest in .tools/NAME: root.img, vmlinuz and initrd.img. NAME is vm,
# for `make test-vm`, or node, for `make test-node`. It is built again only when this script changes.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=systemd,systemd-sysv,udev,dbus,initramfs-tools
case ${1-} in
vm) packages+=,linux-image-cloud-amd64,dbus-user-session,libpam-systemd,login,chromium-headless-shell,ca-certificates,man-db ;;
# A pod's user namespace needs Linux 6.3, and Debian 12 has 6.1 by default.
node) packages+=,linux-image-6.12-cloud-amd64,apparmor,containernetworking-plugins,iproute2,iptables,nftables ;;
*)
	echo "usage: scripts/vm-image.sh vm|node" >&2
	exit 2
	;;
esac
readonly vm=$PWD/.tools/$1

want=$(sha256sum <scripts/vm-image.sh)
[ "$(cat "$vm/.built" 2>/dev/null)" != "$want" ] || exit 0

as_root=()
[ "$(id -u)" -eq 0 ] || as_root=(sudo)
root=$(mktemp -d /var/tmp/sallyport-guest.XXXXXX)
trap '"${as_root[@]}" rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
mkdir -p "$vm"

echo "vm-image: building a Debian guest in .tools/$1; this takes a few minutes, once" >&2
"${as_root[@]}" scripts/debian-root.sh "$root" --include="$packages"

# The second disk is a tar archive, whose program `run` is the test.
"${as_root[@]}" tee "$root/etc/systemd/system/payload.service" >/dev/null <<'UNIT'
[Unit]
Wants=multi-user.target
After=multi-user.target
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate

[Service]
Type=oneshot
ExecStart=tar -xf /dev/vdb --one-top-level=/payload
ExecStart=/payload/run
StandardOutput=tty
TTYPath=/dev/ttyS1
UNIT
echo guest | "${as_root[@]}" tee "$root/etc/hostname" >/dev/null
echo '127.0.0.1 localhost guest' | "${as_root[@]}" tee "$root/etc/hosts" >/dev/null
"${as_root[@]}" rm -f "$root/etc/resolv.conf"

"${as_root[@]}" cat "$root"/boot/vmlinuz-* | cat >"$vm/vmlinuz"
"${as_root[@]}" cat "$root"/boot/initrd.img-* | cat >"$vm/initrd.img"
: >"$vm/root.img"
"${as_root[@]}" /sbin/mke2fs -q -t ext4 -d "$root" "$vm/root.img" 8G
echo "$want" >"$vm/.built"
