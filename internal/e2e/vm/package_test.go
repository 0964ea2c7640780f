//go:build vm

package vm

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

func (m *machine) install(t *testing.T) {
	testenv.Contains(t, root(t, "stat -f -c %T /sys/fs/cgroup"), "cgroup2fs")
	if devices := root(t, "ls /sys/class/net"); devices != "lo" {
		t.Fatalf("the guest has a network: %s", devices)
	}
	root(t, "rm -f /var/lib/man-db/auto-update") // indexing every page is slow under emulation
	root(t, "dpkg -i "+debFile)
	if state := property(t, "ActiveState"); state != "inactive" {
		t.Errorf("installing left the unit %s", state)
	}
	root(t, "useradd -m -G sallyport-agents "+agent+"; useradd -m -G sallyport-approvers "+approver+"; useradd -m "+outsider)
	root(t, "install -m 644 "+m.origin.CAFile()+" /etc/sallyport/ca.pem")
}

func (m *machine) activate(t *testing.T) {
	root(t, "systemctl enable sallyport; systemctl start sallyport.socket")
	if state := property(t, "ActiveState"); state != "inactive" {
		t.Fatalf("before any client the unit is %s", state)
	}
	if status, body := get(t, agent, serviceURL+"/json/version"); status != http.StatusOK {
		t.Fatalf("%d: %s", status, body)
	}
	eventually(t, "the unit is active", func() bool { return property(t, "ActiveState") == "active" })
	if user := root(t, "stat -c %U /proc/"+property(t, "MainPID")); user != "sallyport" {
		t.Errorf("it runs as %s", user)
	}
}

func (m *machine) securityScore(t *testing.T) {
	rating := root(t, "systemd-analyze security --threshold=30 sallyport.service")
	t.Log(rating[strings.LastIndexByte(rating, '\n')+1:])
}

// vaultCredential follows docs/deploy.md.
func (m *machine) vaultCredential(t *testing.T) {
	const dropIn = "/etc/systemd/system/sallyport.service.d"
	t.Cleanup(func() { root(t, "rm -rf "+dropIn+" "+policies+"/sealed.yaml; systemctl daemon-reload") })
	as(t, "sallyport", "printf 'ann\\nlong-random-password\\n' | sallyport secret set shop --state-dir "+stateDir)
	write(t, policies+"/sealed.yaml", m.policy("sealed", "hosts: {write: [shop.test]}\ncredentials: [{secret: shop, host: shop.test}]"))
	root(t, `install -d -m 700 /etc/credstore.encrypted
		systemd-creds encrypt --name=sallyport-vault-key `+stateDir+`/keys/vault.key /etc/credstore.encrypted/sallyport-vault-key
		rm `+stateDir+`/keys/vault.key`)
	if _, err := try("root", "systemctl restart sallyport"); err == nil {
		t.Fatal("the service started with no key for its vault")
	}

	root(t, "mkdir "+dropIn)
	write(t, dropIn+"/vault.conf", "[Service]\nLoadCredentialEncrypted=sallyport-vault-key\n")
	root(t, "systemctl daemon-reload; systemctl restart sallyport")
	// A credential is a mount, and the box must still get its own.
	connect(t, t, "sealed").Must(t, "Target.getTargets", nil)
	testenv.Contains(t, root(t, "systemd-run --quiet --pipe --uid=sallyport -p LoadCredentialEncrypted=sallyport-vault-key sallyport secret list --state-dir "+stateDir), "shop")
}

func (m *machine) doctor(t *testing.T) {
	// small.yaml sets a memory limit, which needs a cgroup such as the unit has.
	out := root(t, "systemd-run --quiet --pipe --uid=sallyport -p Delegate=yes sallyport doctor --state-dir "+stateDir)
	testenv.Contains(t, out, "chromium-headless-shell", "cgroup v2", "small.yaml")
	if strings.Contains(out, "fix:") {
		t.Errorf("it finds fault:\n%s", out)
	}
}

func (m *machine) demo(t *testing.T) {
	testenv.Contains(t, as(t, outsider, "sallyport demo --yes"), "Submit for approval")
}

func (m *machine) rootless(t *testing.T) {
	write(t, "/etc/sallyport/rootless.yaml", m.policy("rootless", "hosts: {read: [shop.test]}\nlimits: {memory: 400MiB, cpus: 1, pids: 500}"))
	const run = "sallyport run --policy /etc/sallyport/rootless.yaml -- sh -c ': | chromium --headless --remote-debugging-pipe 3<&0 4>&1 | cat'"
	out, err := try(outsider, run)
	if err == nil {
		t.Error("it ran with limits that it cannot enforce")
	}
	testenv.Contains(t, out, "systemd-run --user --scope -p Delegate=yes")
	root(t, "systemctl start user@$(id -u "+outsider+").service")
	as(t, outsider, "XDG_RUNTIME_DIR=/run/user/$(id -u) systemd-run --user --scope -p Delegate=yes "+run)
}

func (m *machine) upgrade(t *testing.T) {
	root(t, "systemctl start sallyport; rm "+policies+"/example.yaml")
	write(t, "/etc/default/sallyport", `SALLYPORT_FLAGS="--max-runs 7 --keep-for 30d"`+"\n")
	pid := property(t, "MainPID")
	root(t, "dpkg -i "+debFile)
	now := property(t, "MainPID")
	if now == pid || property(t, "ActiveState") != "active" {
		t.Fatalf("the service was process %s and is %s", pid, now)
	}
	testenv.Contains(t, contents("/proc/"+now+"/cmdline"), "--max-runs\x007\x00")
	if _, err := os.Stat(policies + "/example.yaml"); err == nil {
		t.Error("the example policy came back")
	}
}

func (m *machine) purge(t *testing.T) {
	root(t, "dpkg --purge sallyport")
	if left := root(t, "systemctl list-units --no-legend 'sallyport*'; find /etc/systemd /usr -name 'sallyport*'"); left != "" {
		t.Errorf("left behind:\n%s", left)
	}
	testenv.Contains(t, records(), "shop.test")
	testenv.Contains(t, contents(policies+"/*"), "name: shop")
}
