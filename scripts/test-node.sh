#!/usr/bin/env bash
# Starts a Kubernetes cluster of one node, and runs internal/e2e/node against it. The arguments go to that test.
# The node is a guest. The control plane runs beside it, since emulation would make that too slow, and
# both are in a network namespace that leads nowhere.
set -euo pipefail
cd "$(dirname "$0")/.."

# Whatever this starts ends with it, as process 1.
[ $$ -eq 1 ] || exec unshare --net --pid --mount-proc --kill-child scripts/test-node.sh "$@"

readonly node=$PWD/.tools/node cluster=internal/e2e/node/cluster
work=$(mktemp -d /var/tmp/sallyport-node.XXXXXX)
trap 'rm -rf "$work"' EXIT
# shellcheck source=scripts/guest.sh
. scripts/guest.sh
export PATH=$node/bin:$PATH:$node/conda/bin KUBECONFIG=$work/payload/kubeconfig KUBECACHEDIR=$work/cache

daemon() { "$@" >"$node/$1.log" 2>&1 & }

make_credentials() {
	openssl req -x509 -newkey rsa:2048 -noenc -days 2 -subj /CN=kubernetes \
		-addext subjectAltName=IP:10.0.0.1,IP:10.96.0.1 -keyout "$work/api.key" -out "$work/payload/ca.crt" 2>/dev/null
	openssl rand -hex 32 | tr -d '\n' >"$work/payload/token"
	echo "$(cat "$work/payload/token"),admin,admin,system:masters" >"$work/tokens.csv"
	kubectl config set-cluster test --server https://10.0.0.1:6443 --certificate-authority "$work/payload/ca.crt" --embed-certs
	kubectl config set-credentials test --token "$(cat "$work/payload/token")"
	kubectl config set-context test --cluster test --user test
	kubectl config use-context test
}

# unpack_images FOLDER makes containerd's store. That takes seconds here, and minutes under emulation.
unpack_images() {
	echo "version = 3
		disabled_plugins = ['io.containerd.grpc.v1.cri', 'io.containerd.cri.v1.images', 'io.containerd.cri.v1.runtime',
			'io.containerd.internal.v1.opt', 'io.containerd.nri.v1.nri']" >"$work/unpack.toml"
	daemon containerd --config "$work/unpack.toml" --root "$1"
	timeout 1m sh -c 'until [ -S /run/containerd/containerd.sock ]; do sleep 1; done'
	ctr --namespace k8s.io images import --local "$node/images.tar" >/dev/null
	kill $!
	wait $!
}

# The node's programs and images are a disk of their own.
make_disks() {
	tar -C $cluster --owner=0 --group=0 -cf "$work/payload.tar" run containerd.toml cni.conflist kubelet.yaml -C "$work/payload" ca.crt token kubeconfig
	mkdir -p "$work"/local/{bin,lib}
	cp "$node"/bin/* "$node"/conda/bin/{kubelet,kube-proxy,runc} "$work/local/bin"
	cp "$node/conda/lib/libseccomp.so.2" "$work/local/lib"
	unpack_images "$work/local/containerd"
	/sbin/mke2fs -q -t ext4 -d "$work/local" "$work/local.img" 8G >/dev/null
	rm -r "$work/local"
}

make_network() {
	ip link set lo up
	ip tuntap add node mode tap
	ip address add 10.0.0.1/24 dev node
	ip link set node up
	ip route add 10.244.0.0/24 via 10.0.0.2
}

start_control_plane() {
	daemon etcd --data-dir "$work/etcd"
	daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address 10.0.0.1 --service-cluster-ip-range 10.96.0.0/24 \
		--tls-cert-file "$work/payload/ca.crt" --tls-private-key-file "$work/api.key" --token-auth-file "$work/tokens.csv" \
		--service-account-issuer test --service-account-key-file "$work/api.key" --service-account-signing-key-file "$work/api.key" \
		--authorization-mode RBAC --kubelet-preferred-address-types InternalIP
	timeout 5m sh -c 'until kubectl get --raw /readyz >/dev/null 2>&1; do sleep 2; done' ||
		{ echo "test-node: the API server did not start; the logs are in .tools/node" >&2; exit 1; }
	daemon kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
		--root-ca-file "$work/payload/ca.crt" --node-monitor-grace-period 10m
	daemon kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
}

mkdir "$work/payload"
build_test ./internal/e2e/node 8
mount -t tmpfs tmpfs /run # apart from any containerd of this machine's
make_credentials >/dev/null
make_disks
make_network
boot "$node" -serial "file:$node/node.log" -drive "file=$work/local.img,format=raw,if=virtio,cache=unsafe" \
	-netdev tap,id=node,ifname=node,script=no,downscript=no -device virtio-net-pci,netdev=node,romfile= &
start_control_plane

(cd internal/e2e/node && SALLYPORT_TEST_NODE=1 "$work/vm.test" -test.v "$@") | tee "$work/output" || true
tally "the logs are in .tools/node"
