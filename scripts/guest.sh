# shellcheck shell=bash
# What scripts/test-vm.sh and scripts/test-node.sh share. Both set $work, a folder of their own.
: "${work:?}"

# build_test PACKAGE MINUTES makes $work/vm.test. An emulated processor is many times slower, so the shared helpers wait longer.
build_test() {
	sed "s/^const Patience = .*/const Patience = $2 * time.Minute/" internal/testenv/programs.go >"$work/programs.go"
	printf '{"Replace": {"internal/testenv/programs.go": "%s"}}' "$work/programs.go" >"$work/overlay.json"
	GOARCH=amd64 CGO_ENABLED=0 go test -c -trimpath -vet=off -tags vm -overlay "$work/overlay.json" -o "$work/vm.test" "$1"
}

# boot FOLDER ARGUMENT... runs a guest of scripts/vm-image.sh until the program `run` of $work/payload.tar ends.
# The arguments go to qemu, and their first serial port gets that program's output. The guest's disk is thrown away.
boot() {
	local vm=$1
	shift
	# What would only cost time in a guest that lives for minutes.
	local options=(mitigations=off fsck.mode=skip systemd.mask={ldconfig.service,timers.target,getty.target,e2scrub_reap.service})
	local machine=(qemu-system-x86_64 -nodefaults -nic none -display none -no-reboot -machine q35 -m 4G -smp 2 -kernel "$vm/vmlinuz")

	# A /dev/kvm that opens may still run no guest, as in some nested machines. With
	# no root disk, a kernel that works panics and so ends at once.
	if [ -w /dev/kvm ] && timeout 10 "${machine[@]}" -accel kvm -cpu host -append 'console=ttyS0 panic=-1' \
		-serial "file:$work/probe" 2>/dev/null && grep -q 'Unable to mount root' "$work/probe"; then
		machine+=(-accel kvm -cpu host)
		echo "booting with KVM" >&2
	else
		machine+=(-accel tcg -cpu Nehalem)
		# Told that its counter ticks at 10 GHz, the guest keeps time about four times slower, and so do its timeouts.
		options+=(tsc_early_khz=10000000 tsc=reliable)
		echo "booting under emulation" >&2
	fi

	timeout --foreground 60m "${machine[@]}" -initrd "$vm/initrd.img" -device virtio-rng-pci \
		-append "root=/dev/vda rw console=ttyS0 quiet panic=-1 systemd.unit=payload.service ${options[*]}" \
		-drive "file=$vm/root.img,format=raw,if=virtio,snapshot=on" \
		-drive "file=$work/payload.tar,format=raw,if=virtio,readonly=on" \
		-serial "file:$vm/console.log" "$@" </dev/null
}

# tally HINT counts the steps in $work/output, and fails unless all passed.
tally() {
	local passed failed
	passed=$(grep -cE '^ +--- PASS' "$work/output" || true)
	failed=$(grep -cE '^ +--- FAIL' "$work/output" || true)
	if [ "$failed" -eq 0 ] && { [ "$passed" -eq 0 ] || ! grep -qx PASS "$work/output"; }; then
		echo "the test did not run to its end; $1"
		failed=1
	fi
	echo "$passed passed, $failed failed"
	[ "$failed" -eq 0 ]
}
