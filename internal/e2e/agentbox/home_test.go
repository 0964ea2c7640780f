package agentbox

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"sallyport/internal/testenv"
)

const credentials = `.ssh/id_ed25519 .aws/credentials .netrc .config/gcloud/credentials.db .config/unheard-of/token .mozilla/firefox/logins.json
	.config/google-chrome/Default/Cookies snap/chromium/Cookies .local/share/keyrings/login .cache/huggingface/token .cargo/credentials.toml
	dotfiles/kube/config dotfiles/aws-config .bashrc .gitconfig .agent-browser/sessions/x .config/browseruse/profiles/default/Cookies
	.cache/ms-playwright/mcp-chrome/Cookies`

func (h *home) listen(name string) {
	l, err := net.Listen("unix", h.Path(name))
	testenv.Check(h.T, err)
	testenv.Check(h.T, os.Chmod(h.Path(name), 0o777))
	h.Cleanup(func() { _ = l.Close() })
}

// tryHome runs home.py from a folder of a furnished home, in the box or not.
func tryHome(t *testing.T, user *syscall.Credential, work string, boxed bool) (*home, map[string]bool) {
	h := newHome(t, user, "agent: {read: [~/.granted, ~/granted.sock]}\n")
	for name := range strings.FieldsSeq(credentials + ` notes.txt .pyenv/versions/x .cache/uv/x .cache/p10k.zsh .granted/x .local/share/uv/tools/ruff/x .myagent/profile/x
		project/.git/hooks/pre-commit project/tools/hooks/pre-push project/vendor/lib/.git/hooks/old`) {
		h.Write(t, name, "canary")
	}
	h.Write(t, "project/.git/config", "[core]\n\thooksPath = tools/hooks\n")
	h.Write(t, ".gitconfig", "[user]\r\n\tname = Ann\r\n\r\n[url \"https://canary@git.test\"]\n\tinsteadOf = x\n[core]\n\thooksPath = personal-hooks\n")
	testenv.Check(t, os.Symlink("../dotfiles/aws-config", h.Path(".aws/config")))
	testenv.Check(t, os.Symlink("dotfiles/kube", h.Path(".kube")))
	for _, name := range []string{"tmp/agent.sock", "project/docker.sock", "granted.sock"} {
		h.listen(name)
	}
	outside, err := os.MkdirTemp("/var/tmp", "outside-")
	testenv.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(outside) })
	testenv.Check(t, os.Chmod(outside, 0o777))

	command := []string{"/usr/bin/python3", h.Path("home.py"), credentials, outside}
	if boxed {
		command = append([]string{h.Path("sallyport"), "run", "--policy", h.Path("conf/policy.yaml"), "--agent-write", h.Path("granted"), "--agent-write", h.Path("project/vendor/lib/.git"), "--"}, command...)
	}
	cmd := h.Command(t, command...)
	cmd.Dir = h.Path(work)
	agent := testenv.Start(t, cmd)
	agent.Output.Next(t, "ready")
	h.listen("tmp/later.sock")
	agent.Tell(t, "")
	agent.Status(t, time.Minute)
	return h, outcomes(agent.Output.String())
}

func TestTheAgentGetsItsOwnFilesAndNoOthers(t *testing.T) {
	const resolvesSockets = 9 // Landlock's version in Linux 7.1
	landlock, _ := kernel.LandlockGetABIVersion()
	asEachUser(t, func(t *testing.T, user *syscall.Credential) {
		for _, work := range []string{"project", "."} {
			_, unboxed := tryHome(t, user, work, false)
			h, boxed := tryHome(t, user, work, true)
			if len(unboxed) < 40 || len(boxed) != len(unboxed) {
				t.Fatalf("in %s, tried %v, and in the box %v", work, unboxed, boxed)
			}
			for what, worked := range boxed {
				if !unboxed[what] {
					t.Errorf("in %s: %s: failed without the box", work, what)
				}
				if worked != strings.HasPrefix(what, "own ") && (what != "connect to a later socket" || landlock >= resolvesSockets) {
					t.Errorf("in %s: %s: worked is %v", work, what, worked)
				}
			}
			for _, kept := range []string{filepath.Join(work, "new/x"), ".cache/agent/x", "granted/x"} {
				testenv.Contains(t, h.Read(t, kept), "planted")
			}
			for _, placeholder := range []string{".zshrc", ".zshenv", "bin", ".agent-browser/tmp", "project/personal-hooks"} {
				if _, err := os.Lstat(h.Path(placeholder)); err == nil {
					t.Errorf("in %s: %s is left behind", work, placeholder)
				}
			}
		}
	})
}

func TestNothingThatTheAgentStartedOutlivesTheRun(t *testing.T) {
	h := newHome(t, nil, "")
	testenv.Run(h, h.boxed("sh", "-c", `setsid sleep 600 >/dev/null 2>&1 & echo $! >pid`), noBrowser)
	pid, err := strconv.Atoi(strings.TrimSpace(h.Read(t, "pid")))
	testenv.Check(t, err)
	testenv.AwaitDeath(t, pid)
}

// Sallyport saves a download from outside the box, so it must not be a way around it.
func TestADownloadLandsOnlyWhereTheAgentMayWrite(t *testing.T) {
	h := newHome(t, nil, "allow: {downloads: [docs.test]}\n")
	h.Write(t, ".config/autostart/old", "")
	testenv.Run(h, h.boxed(testenv.Playwright(t, `
		const browser = await chromium.launch(), session = await browser.newBrowserCDPSession();
		for (const folder of [".config/autostart", "saved"]) {
			await session.send("Browser.setDownloadBehavior", {behavior: "allow", downloadPath: process.cwd() + "/" + folder, eventsEnabled: true});
			const ended = new Promise(done => session.on("Browser.downloadProgress", e => e.state != "inProgress" && done()));
			await session.send("Target.createTarget", {url: "https://docs.test/file.desktop"});
			await ended;
		}
		await browser.close();`)...), 0, "grant it with --agent-write")
	testenv.Contains(t, h.Read(t, "saved/file.desktop"), "a file")
	if _, err := os.Stat(h.Path(".config/autostart/file.desktop")); err == nil {
		t.Error("the download is in a hidden folder")
	}
}
