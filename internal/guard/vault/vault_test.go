package vault

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"sallyport/policy/policyfile"

	"filippo.io/age"
)

var canary = Secret{"ann@canary.test", " canary pässword "}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func filled(t *testing.T) string {
	t.Setenv("CREDENTIALS_DIRECTORY", "")
	dir := t.TempDir()
	check(t, Set(dir, "shop", canary))
	return dir
}

func wantCanary(t *testing.T, dir string) {
	t.Helper()
	if got, err := Load(dir, []string{"shop"}); err != nil || got["shop"] != canary {
		t.Fatalf("the secret is lost: %v", err)
	}
}

func files(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			all[path] = string(data)
		}
		return err
	}))
	return all
}

func TestParse(t *testing.T) {
	for input, want := range map[string]Secret{
		"pw": {"", "pw"}, "pw\n": {"", "pw"}, "ann\npw": {"ann", "pw"}, "\ufeffann\r\npw\r\n": {"ann", "pw"},
		" a n \n p w \n": {" a n ", " p w "}, "\xff\xfea\x00\r\x00\n\x00\xe9\x00": {"a", "é"},
	} {
		if got, err := Parse(strings.NewReader(input)); err != nil || got != want {
			t.Errorf("%q gave %q and %q, %v", input, got.User, got.Password, err)
		}
	}
	for _, input := range []string{
		"", "\n", " \n", "canary\n\n", "\ncanary", "a\ncanary\nb", "a\rcanary", "a\tcanary", "canary\xe9", "\ufeffcanary\xe9",
		"canary\x00", strings.Repeat("canary", maxInput),
	} {
		if _, err := Parse(strings.NewReader(input)); err == nil || strings.Contains(err.Error(), "canary") {
			t.Errorf("%.20q gave %v", input, err)
		}
	}
}

func TestNamesAreThePolicys(t *testing.T) {
	for _, name := range []string{"a", "A.b-c_9", "größe", "9a", "-a", ".a", "a/b", "a b", "", strings.Repeat("é", 64), strings.Repeat("é", 65)} {
		text := fmt.Sprintf("version: 1\nname: p\nhosts: {write: [a.test]}\ncredentials: [{secret: %q, host: a.test}]", name)
		if _, err := policyfile.Parse("p.yaml", []byte(text)); (err == nil) != (CheckName(name) == nil) {
			t.Errorf("%q: the policy says %v, the vault %v", name, err, CheckName(name))
		}
	}
}

func TestASecretNeverPrints(t *testing.T) {
	held := map[string]Secret{"shop": canary}
	text, err := json.Marshal(held)
	check(t, err)
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
		text = fmt.Appendf(text, verb+verb, held, &canary)
	}
	if bytes.Contains(text, []byte("canary")) {
		t.Errorf("%s", text)
	}
}

func TestNoFileHoldsThePassword(t *testing.T) {
	dir := filled(t)
	wantCanary(t, dir)
	for path, text := range files(t, dir) {
		info, err := os.Stat(path)
		if err != nil || info.Mode() != 0o600 || strings.Contains(text, "canary") {
			t.Errorf("%s is not private", path)
		}
	}
	if _, err := Load(dir, []string{"bank"}); err == nil || !strings.Contains(err.Error(), "sallyport secret set bank") {
		t.Errorf("a missing name gave %v", err)
	}
}

func TestAVaultThatDoesNotOpenIsLeftAlone(t *testing.T) {
	rewrite := func(name string, change func([]byte) []byte) func(string) error {
		return func(dir string) error {
			data, err := os.ReadFile(filepath.Join(dir, name))
			check(t, err)
			return os.WriteFile(filepath.Join(dir, name), change(data), 0o600)
		}
	}
	other, err := age.GenerateX25519Identity()
	check(t, err)
	for name, c := range map[string]struct {
		harm func(dir string) error
		says string
	}{
		"empty":     {rewrite(vaultFile, func([]byte) []byte { return nil }), "is damaged"},
		"cut":       {rewrite(vaultFile, func(b []byte) []byte { return b[:len(b)-1] }), "is damaged"},
		"flipped":   {rewrite(vaultFile, func(b []byte) []byte { b[len(b)-20] ^= 1; return b }), "is damaged"},
		"wrong key": {rewrite(keyFile, func([]byte) []byte { return []byte(other.String()) }), "does not open"},
		"cut key":   {rewrite(keyFile, func(b []byte) []byte { return b[:40] }), "does not hold one age key"},
		"no key":    {func(dir string) error { return os.Remove(filepath.Join(dir, keyFile)) }, "is missing"},
		"open key":  {func(dir string) error { return os.Chmod(filepath.Join(dir, keyFile), 0o640) }, "chmod 600"},
		"newer": {func(dir string) error {
			k, _ := readKey(dir)
			encrypted, _ := encrypt(k, contents{Version: formatVersion + 1})
			return os.WriteFile(filepath.Join(dir, vaultFile), encrypted, 0o600)
		}, "upgrade Sallyport"},
	} {
		dir := filled(t)
		check(t, c.harm(dir))
		before := files(t, dir)
		_, loadErr := Load(dir, []string{"shop"})
		for _, err := range []error{loadErr, Set(dir, "bank", canary), Remove(dir, "shop")} {
			if err == nil || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "canary") {
				t.Errorf("%s: got %v, want %q", name, err, c.says)
			}
		}
		if !maps.Equal(before, files(t, dir)) {
			t.Errorf("%s: a file was changed", name)
		}
	}
}

func TestTheKeyMayBeASystemdCredential(t *testing.T) {
	dir, credentials := filled(t), t.TempDir()
	t.Setenv("CREDENTIALS_DIRECTORY", credentials)
	wantCanary(t, dir) // The unit's credentials may be other ones.
	check(t, os.Rename(filepath.Join(dir, keyFile), filepath.Join(credentials, credentialName)))
	check(t, os.Chmod(filepath.Join(credentials, credentialName), 0o440))
	check(t, Set(dir, "bank", canary))
	wantCanary(t, dir)
	if _, err := os.Stat(filepath.Join(dir, keyFile)); err == nil {
		t.Error("a key file was made")
	}
}

func TestConcurrentSetsLoseNothing(t *testing.T) {
	dir := t.TempDir()
	var sets sync.WaitGroup
	for i := range 16 {
		sets.Go(func() {
			if err := Set(dir, fmt.Sprint("s", i), canary); err != nil {
				t.Error(err)
			}
		})
	}
	sets.Wait()
	if names, err := Names(dir); len(names) != 16 {
		t.Errorf("kept %v, %v", names, err)
	}
}

// The test runs itself as the writer. That one's write is first cut short, and then it is killed at varying moments.
func TestACrashKeepsTheOldVault(t *testing.T) {
	if dir := os.Getenv("VAULT_TEST_DIR"); dir != "" {
		if os.Getenv("VAULT_TEST_FULL") != "" {
			check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 100, Max: 100}))
		}
		for range 10_000 {
			check(t, Set(dir, "bank", Secret{Password: strings.Repeat("x", maxInput)}))
			fmt.Print(".")
		}
		return
	}
	dir := filled(t)
	writer := func(env ...string) *exec.Cmd {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(append(os.Environ(), env...), "VAULT_TEST_DIR="+dir)
		return cmd
	}
	before := files(t, dir)
	if out, _ := writer("VAULT_TEST_FULL=1").CombinedOutput(); !bytes.Contains(out, []byte("write the vault")) || !maps.Equal(before, files(t, dir)) {
		t.Fatalf("a failed write changed a file, or said only: %s", out)
	}
	for i := range 20 {
		cmd := writer()
		out, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		_, err = out.Read(make([]byte, 1))
		time.Sleep(time.Duration(i) * 200 * time.Microsecond)
		check(t, cmd.Process.Kill())
		_ = cmd.Wait()
		check(t, err)
		wantCanary(t, dir)
	}
	check(t, Remove(dir, "bank"))
}

func TestRootLeavesTheVaultToTheFoldersOwner(t *testing.T) {
	const service = 54321 // no account has it
	t.Setenv("CREDENTIALS_DIRECTORY", "")
	dir, linked, elsewhere := t.TempDir(), t.TempDir(), t.TempDir()
	if os.Geteuid() != 0 || os.Chown(dir, service, service) != nil {
		t.Skip("only root can give a folder away")
	}
	check(t, Set(dir, "shop", canary))
	check(t, Set(dir, "bank", canary))
	wantCanary(t, dir)
	for _, name := range []string{vaultFile, "vault.lock", "keys", keyFile} {
		info, err := os.Stat(filepath.Join(dir, name))
		check(t, err)
		if uid := info.Sys().(*syscall.Stat_t).Uid; uid != service {
			t.Errorf("%s belongs to uid %d", name, uid)
		}
	}

	check(t, os.Chown(linked, service, service))
	for name, target := range map[string]string{"keys": elsewhere, "vault.lock": filepath.Join(elsewhere, "lock")} {
		_ = os.Remove(filepath.Join(linked, "keys"))
		_ = os.Remove(filepath.Join(linked, "vault.lock"))
		check(t, os.Symlink(target, filepath.Join(linked, name)))
		if err := Set(linked, "shop", canary); err == nil || len(files(t, elsewhere)) > 0 {
			t.Errorf("root followed %s out of the folder: %v", name, err)
		}
	}
}
