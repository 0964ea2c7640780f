package packages

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

// shared is what every kind of package has under its prefix.
var shared = []string{
	"bin/sallyport",
	"lib/systemd/system/sallyport.service",
	"lib/systemd/system/sallyport.socket",
	"lib/sysusers.d/sallyport.conf",
	"share/sallyport/example.yaml",
	"share/sallyport/policy.schema.json",
	"share/sallyport/apparmor/sallyport",
	"share/man/man1/sallyport.1.gz",
	"share/man/man1/sallyport-serve.1.gz",
	"share/bash-completion/completions/sallyport",
	"share/fish/vendor_completions.d/sallyport.fish",
	"share/doc/sallyport/docs/deploy.md",
	"share/doc/sallyport/copyright",
}

func wantListed(t *testing.T, listing, prefix string, more ...string) {
	t.Helper()
	for _, file := range append(more, shared...) {
		testenv.Contains(t, listing, prefix+file+"\n")
	}
	for line := range strings.Lines(listing) {
		if !regexp.MustCompile(`^[-d]rw[-x]r-[-x]r-[-x] +(\d+ )?root[ /]+root `).MatchString(line) {
			t.Errorf("not root's alone to change, or not for all to read: %s", line)
		}
	}
}

func only(t *testing.T, dir, pattern string) string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(files) != 1 {
		t.Fatalf("%s matches %v", pattern, files)
	}
	return files[0]
}

func TestPackages(t *testing.T) {
	dist, root := t.TempDir(), openTempDir(t)
	version := strings.TrimSpace(run(t, testenv.Root(), filepath.Join(testenv.Root(), "scripts/version.sh")))
	run(t, testenv.Root(), "make", "deb", "rpm", "tarball", "VERSION="+version, "DIST="+dist)
	deb := only(t, dist, "sallyport_*_"+runtime.GOARCH+".deb")
	run(t, dist, "dpkg-deb", "--raw-extract", deb, root)
	program := filepath.Join(root, "usr/bin/sallyport")

	t.Run("deb", func(t *testing.T) {
		wantListed(t, run(t, dist, "dpkg-deb", "--contents", deb), "./usr/", "share/zsh/vendor-completions/_sallyport")
		testenv.Contains(t, read(t, root, "DEBIAN/conffiles"), "/etc/sallyport/deny-hosts", "/etc/default/sallyport")
		testenv.Contains(t, read(t, root, "DEBIAN/postinst"), "systemd-sysusers")
		testenv.Contains(t, run(t, dist, program, "version"), "sallyport "+version+" ")
	})
	t.Run("rpm", func(t *testing.T) {
		query := []string{"--dbpath", t.TempDir(), "--query", "--package", only(t, dist, "*.rpm")}
		listing := run(t, dist, "rpm", append(query, "--list", "--verbose")...)
		wantListed(t, listing, "/usr/", "share/zsh/site-functions/_sallyport")
		for line := range strings.Lines(listing) {
			if !strings.Contains(line, "sallyport") {
				t.Errorf("it owns what is the system's: %s", line)
			}
		}
		testenv.Contains(t, run(t, dist, "rpm", append(query, "--configfiles", "--scripts")...), "/etc/sallyport/deny-hosts", "systemd-sysusers")
	})
	t.Run("tarball", func(t *testing.T) {
		tarball := only(t, dist, "*.tar.gz")
		wantListed(t, run(t, dist, "tar", "-tvf", tarball), "sallyport-"+version+"-linux-"+runtime.GOARCH+"/")
		testenv.Contains(t, run(t, dist, "tar", "-xOf", tarball, "--wildcards", "*/sallyport.service"), "ExecStart=/usr/local/bin/sallyport ")
	})
	t.Run("man pages", func(t *testing.T) {
		page := run(t, dist, "man", "--local-file", filepath.Join(root, "usr/share/man/man1/sallyport-serve.1.gz"))
		testenv.Contains(t, page, regexp.MustCompile(`--[a-z-]+`).FindAllString(run(t, dist, program, "serve", "--help"), -1)...)
	})
	t.Run("example policy", func(t *testing.T) {
		run(t, root, program, "check", "usr/share/sallyport/example.yaml", "GET", "https://docs.example.com/")
	})
	t.Run("users", func(t *testing.T) {
		testenv.Contains(t, run(t, root, "systemd-sysusers", "--dry-run", "--root", root), "user 'sallyport'", "sallyport-agents", "sallyport-approvers")
	})
	t.Run("demo", func(t *testing.T) { demoRuns(t, program) })
}

func TestPackageForTheOtherProcessor(t *testing.T) {
	arch, machine := "arm64", elf.EM_AARCH64
	if runtime.GOARCH == arch {
		arch, machine = "amd64", elf.EM_X86_64
	}
	dist := t.TempDir()
	run(t, testenv.Root(), "make", "deb", "ARCH="+arch, "DIST="+dist)
	deb := only(t, dist, "*_"+arch+".deb")
	testenv.Contains(t, run(t, dist, "dpkg-deb", "--field", deb), "Architecture: "+arch)
	run(t, dist, "dpkg-deb", "--extract", deb, "root")
	program, err := elf.Open(filepath.Join(dist, "root/usr/bin/sallyport"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = program.Close() }()
	if program.Machine != machine || program.Section(".interp") != nil {
		t.Errorf("the program is for %v, or is not static", program.Machine)
	}
}

// The clone has what is committed, so this also catches a file that was never added.
func TestInstallFromAGitURL(t *testing.T) {
	clone, prefix := t.TempDir(), openTempDir(t)
	run(t, clone, "git", "clone", "--quiet", "file://"+testenv.Root(), ".")
	for _, bad := range []string{"relative", "/with space"} {
		out, err := try(clone, "make", "install", "DESTDIR="+prefix, "PREFIX="+bad)
		if err == nil {
			t.Errorf("PREFIX=%s was taken", bad)
		}
		testenv.Contains(t, out, "PREFIX must be an absolute path")
	}
	run(t, clone, "make", "install", "PREFIX="+prefix)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	demoRuns(t, filepath.Join(prefix, "bin/sallyport"))

	// Here ExecStart names a program that exists, which verify wants.
	units := filepath.Join(prefix, "lib/systemd/system")
	if out := run(t, units, "systemd-analyze", "verify", "--man=no", "--recursive-errors=no", "./sallyport.service", "./sallyport.socket"); strings.Contains(out, "sallyport") {
		t.Errorf("systemd-analyze verify:\n%s", out)
	}
}

func TestUnitIsRatedThreeOrBetter(t *testing.T) {
	run(t, testenv.Root(), "systemd-analyze", "security", "--offline=true", "--threshold=30", "deploy/systemd/sallyport.service")
}
