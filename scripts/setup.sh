#!/usr/bin/env bash
# Installs what a make target needs and does not yet have. System packages come
# from apt; everything else stays inside the checkout, at pinned versions.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly uv_version=0.13.15
readonly golangci_version=2.12.2
readonly gitea_version=1.25.5
readonly oauth2_proxy_version=7.15.1
readonly wordpress_version=6.1
readonly nfpm_version=2.45.2
readonly cluster_packages=(kubernetes-{server,node,client}"=1.34.3" etcd=3.4.16 runc=1.4.1 coredns=1.8.4)
readonly containerd_version=2.2.10
readonly network_policies_version=0.8.0
readonly clients=testdata/clients
readonly apps=testdata/apps
readonly venv=.tools/venv

say() { printf 'setup: %s\n' "$*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }

# A stamp holds what was installed, so a changed pin installs again.
stamped() { [ -f "$1" ] && [ "$(cat "$1")" = "$2" ]; }
digest() { cat "$@" | sha256sum; }

missing=()

# need PACKAGE COMMAND... notes PACKAGE as missing when COMMAND fails.
need() {
	local package=$1
	shift
	"$@" >/dev/null 2>&1 || missing+=("$package")
}

need_python() { need python3-venv python3 -c 'import ensurepip, venv'; }
need_node() { need nodejs have node; need npm have npm; }

install_missing() {
	[ ${#missing[@]} -gt 0 ] || return 0
	have apt-get || die "install what Debian calls: ${missing[*]}; then run this again"
	local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
	if [ "$(id -u)" -ne 0 ]; then
		have sudo || die "as root, run: apt-get install ${missing[*]}; then run this again"
		apt=(sudo "${apt[@]}")
	fi
	say "installing ${missing[*]}"
	"${apt[@]}" update || say "could not refresh every package list; trying with those at hand"
	"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
		die "could not install ${missing[*]}; install them by hand, then run this again"
}

install_node_packages() {
	local stamp=$clients/node_modules/.installed want
	want=$(digest $clients/package.json $clients/package-lock.json)
	stamped $stamp "$want" && return
	node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' ||
		die "the clients need Node.js 20 or later, and this is $(node --version)"
	say "installing Node packages in $clients"
	# .npmrc turns install scripts off, so no package downloads a browser.
	(cd $clients && npm ci --loglevel=error >/dev/null)
	chmod +x $clients/node_modules/agent-browser/bin/agent-browser-linux-* # as its install script would
	echo "$want" >$stamp
}

# install_python_packages NAME ARGUMENT... hands the arguments to uv, which is
# many times quicker than pip on browser-use's hundred dependencies.
install_python_packages() {
	local stamp=$venv/.installed-$1 want
	shift
	want=$(digest $clients/requirements.txt)
	stamped "$stamp" "$want" && return
	python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
		die "the clients need Python 3.11 or later, and this is $(python3 --version)"
	say "installing Python packages in $venv"
	[ -x $venv/bin/pip ] || python3 -m venv $venv
	$venv/bin/pip install --quiet --disable-pip-version-check uv==$uv_version
	$venv/bin/uv pip install --quiet --python $venv/bin/python "$@"
	echo "$want" >"$stamp"
}

# install_go_program NAME VERSION PACKAGE
install_go_program() {
	local name=$1 version=$2 package=$3 stamp=.tools/bin/.installed-$1
	stamped "$stamp" "$version" && return
	say "installing $name $version in .tools/bin"
	mkdir -p .tools/bin
	# conda-forge's build saves minutes of compiling.
	if have micromamba && micromamba create --quiet --yes --prefix "$PWD/.tools/conda" \
		--override-channels --channel conda-forge "$name=$version" >/dev/null; then
		cp ".tools/conda/bin/$name" .tools/bin/
		rm -rf .tools/conda
	else
		GOBIN=$PWD/.tools/bin go install "$package@v$version"
	fi
	echo "$version" >"$stamp"
}

install_gitea() {
	local stamp=.tools/gitea/.installed
	stamped $stamp $gitea_version && return
	have micromamba || die "Gitea comes from conda-forge: put micromamba on PATH, then run this again"
	say "installing Gitea $gitea_version in .tools/gitea"
	micromamba create --quiet --yes --prefix "$PWD/.tools/gitea" \
		--override-channels --channel conda-forge gitea=$gitea_version >/dev/null ||
		die "could not install gitea=$gitea_version from conda-forge; mend what micromamba reports, then run this again"
	echo $gitea_version >$stamp
}

install_nfpm() {
	local stamp=.tools/bin/.installed-nfpm
	stamped $stamp $nfpm_version && return
	say "installing nfpm $nfpm_version in .tools/bin"
	GOBIN=$PWD/.tools/bin CGO_ENABLED=0 go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v$nfpm_version
	echo $nfpm_version >$stamp
}

install_cluster() {
	local home=$PWD/.tools/node want="${cluster_packages[*]} $containerd_version $network_policies_version"
	stamped "$home/.installed" "$want" && return
	have micromamba || die "Kubernetes comes from conda-forge: put micromamba on PATH, then run this again"
	say "installing Kubernetes and containerd in .tools/node; this takes a few minutes, once"
	micromamba create --quiet --yes --prefix "$home/conda" --override-channels --channel conda-forge "${cluster_packages[@]}" >/dev/null ||
		die "could not install ${cluster_packages[*]} from conda-forge; mend what micromamba reports, then run this again"
	local install=(env GOBIN="$home/bin" CGO_ENABLED=0 go install -trimpath -ldflags '-s -w')
	# A pod's user namespace needs containerd 2, which neither Debian 12 nor conda-forge has.
	"${install[@]}" -tags no_btrfs,no_devmapper,no_zfs,no_tracing \
		github.com/containerd/containerd/v2/cmd/{containerd,containerd-shim-runc-v2,ctr}@v$containerd_version
	"${install[@]}" sigs.k8s.io/kube-network-policies/cmd@v$network_policies_version
	mv "$home/bin/cmd" "$home/bin/kube-network-policies"
	echo "$want" >"$home/.installed"
}

# Unpacked and not installed, since Debian's packages would enable and start a server.
unpack_prometheus() {
	[ -x .tools/bin/prometheus ] && [ -x .tools/bin/promtool ] && return
	have prometheus && have promtool && return
	have apt-get || die "put prometheus and promtool on PATH, then run this again"
	say "unpacking Debian's Prometheus in .tools/prometheus"
	local packages=(prometheus) package
	# Some releases have promtool in a package of its own.
	if apt-cache show promtool >/dev/null 2>&1; then packages+=(promtool); fi
	mkdir -p .tools/bin .tools/prometheus
	(cd .tools/prometheus && apt-get -qq download "${packages[@]}") ||
		die "could not fetch ${packages[*]}; run apt-get update, then run this again"
	for package in .tools/prometheus/*.deb; do
		dpkg-deb --extract "$package" .tools/prometheus
		rm "$package"
	done
	ln -sf ../prometheus/usr/bin/prometheus ../prometheus/usr/bin/promtool .tools/bin/
}

# install_python_environment NAME REQUIREMENTS is for programs whose pins clash with the clients'.
install_python_environment() {
	local home=.tools/$1 want
	want=$(digest "$2")
	stamped "$home/.installed" "$want" && return
	say "installing $2 in $home"
	[ -x "$home/bin/python" ] || python3 -m venv --without-pip "$home"
	$venv/bin/uv pip install --quiet --compile-bytecode --python "$home/bin/python" --requirement "$2"
	echo "$want" >"$home/.installed"
}

# unpack FOLDER SERVER PACKAGE... unpacks the packages, for the same reason as
# Prometheus, with the libraries that SERVER needs and the system lacks.
unpack() {
	local home=$1 server=$2 libraries package
	shift 2
	have apt-get || die "this needs Debian's $server, and the system has no apt-get"
	say "unpacking Debian's $server $* in $home"
	mapfile -t libraries < <(apt-get --simulate --no-install-recommends install "$server" |
		awk '$1 == "Inst" && $2 ~ /^lib/ && $2 !~ /perl/ { print $2 }')
	mkdir -p "$home"
	(cd "$home" && apt-get -qq download "$server" "$@" "${libraries[@]}") ||
		die "could not fetch $server $*; run apt-get update, then run this again"
	for package in "$home"/*.deb; do
		dpkg-deb --extract "$package" "$home"
		rm "$package"
	done
}

unpack_squid() {
	[ -f .tools/squid/.installed ] && return
	unpack .tools/squid squid-openssl squid-common squid-langpack
	touch .tools/squid/.installed
}

unpack_wordpress() {
	local home=.tools/wordpress packages=(wordpress wordpress-theme-twentytwentythree libjs-underscore)
	stamped $home/.installed "$wordpress_version" && return
	rm -rf $home
	unpack $home mariadb-server-core "${packages[@]}"
	# Debian keeps only its latest patch, so only the series can be pinned.
	grep -qF "wp_version = '$wordpress_version" $home/usr/share/wordpress/wp-includes/version.php ||
		say "the task is written for WordPress $wordpress_version, and this system has another"
	# Debian's file looks in /etc/wordpress.
	echo '<?php require getenv("HOME") . "/wp-config.php";' >$home/usr/share/wordpress/wp-config.php
	echo $wordpress_version >$home/.installed
}

# Built in a copy, so that the checkout holds only the source.
build_nextjs() {
	local home=.tools/nextjs sources want
	mapfile -t sources < <(find $apps/nextjs -name node_modules -prune -o -type f -print | LC_ALL=C sort)
	want=$(digest "${sources[@]}")
	stamped $home/.installed "$want" && return
	say "building $apps/nextjs in $home"
	rm -rf $home
	cp -R $apps/nextjs $home
	(cd $home && npm ci --loglevel=error && NEXT_TELEMETRY_DISABLED=1 node_modules/.bin/next build --no-lint) >/dev/null
	echo "$want" >$home/.installed
}

# Debian's package would otherwise publish the wiki through any web server that it finds.
keep_dokuwiki_unpublished() {
	have debconf-set-selections || return 0
	local preseed=(debconf-set-selections)
	[ "$(id -u)" -eq 0 ] || preseed=(sudo "${preseed[@]}")
	echo 'dokuwiki dokuwiki/system/configure-webserver multiselect' | "${preseed[@]}" ||
		die "as root, run: apt-get install --no-install-recommends php-cgi dokuwiki; then run this again"
}

for_demo() {
	need chromium eval 'have chromium || have chromium-headless-shell || have google-chrome'
	need_python
	install_missing
	install_python_packages demo --constraint $clients/requirements.txt playwright
}

for_test() {
	need chromium have chromium
	need chromium-headless-shell have chromium-headless-shell
	need chromium-driver have chromedriver
	need curl have curl # this and jq run the API manual's example
	need jq have jq
	need openssl have openssl # an origin that renegotiates, which Go's cannot
	need gcc have gcc # the race detector links with it
	need libc6-dev test -f /usr/include/stdlib.h
	need_python
	need_node
	install_missing
	install_node_packages
	install_python_packages all --requirement $clients/requirements.txt
}

for_apps() {
	need chromium have chromium
	need php-cli have php
	need php-cgi have php-cgi # satisfies dokuwiki's need for PHP, which would else bring Apache
	need dokuwiki test -f /usr/share/dokuwiki/doku.php
	need python3-django /usr/bin/python3 -c 'import django'
	need php-mysql php --ri mysqli
	need_python
	need_node
	[ -f /usr/share/dokuwiki/doku.php ] || keep_dokuwiki_unpublished
	install_missing
	install_python_packages demo --constraint $clients/requirements.txt playwright
	install_gitea
	install_python_environment apps $apps/requirements.txt
	unpack_wordpress
	build_nextjs
}

for_bench() {
	for_test
	install_gitea
	install_python_environment apps $apps/requirements.txt
	install_python_environment mitmproxy $clients/mitmproxy.txt
	unpack_squid
}

for_deploy() {
	need chromium have chromium
	need chromium-headless-shell have chromium-headless-shell
	need git have git
	need systemd have systemd-analyze
	need rpm have rpm
	need man-db have man
	need openssl have openssl
	need_node
	install_missing
	install_node_packages
	install_nfpm
	install_go_program oauth2-proxy $oauth2_proxy_version github.com/oauth2-proxy/oauth2-proxy/v7
	unpack_prometheus
}

for_vm() {
	need qemu-system-x86 have qemu-system-x86_64
	need mmdebstrap have mmdebstrap
	need e2fsprogs test -x /sbin/mke2fs
	install_missing
}

for_node() {
	need buildah have buildah
	need iproute2 have ip
	need openssl have openssl
	for_vm
	install_cluster
}

for_lint() {
	need shellcheck have shellcheck
	need_python
	need_node
	install_missing
	install_node_packages
	install_python_packages all --requirement $clients/requirements.txt
	install_go_program golangci-lint $golangci_version github.com/golangci/golangci-lint/v2/cmd/golangci-lint
}

have go || die "install Go $(sed -n 's/^go //p' go.mod) or later, then run this again"
[ $# -gt 0 ] || set -- test lint
for purpose in "$@"; do
	missing=()
	case $purpose in
	demo) for_demo ;;
	test) for_test ;;
	apps) for_apps ;;
	bench) for_bench ;;
	packages) install_nfpm ;;
	deploy) for_deploy ;;
	vm) for_vm ;;
	node) for_node ;;
	lint) for_lint ;;
	*) die "unknown purpose '$purpose'; usage: scripts/setup.sh [demo] [test] [apps] [bench] [packages] [deploy] [vm] [node] [lint]" ;;
	esac
done
