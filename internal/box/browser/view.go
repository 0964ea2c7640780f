package browser

import (
	"fmt"
	"os"
	"path/filepath"

	"sallyport/sandbox"
)

// Paths as the browser sees them.
const (
	// BoxDownloads is the writable view of Spec.Exchange's downloads folder.
	BoxDownloads = "/exchange/downloads"
	// BoxUploads is the read-only view of its uploads folder. Files put there
	// must be readable by all (0644, in 0755 folders).
	BoxUploads = "/exchange/uploads"

	boxInstall      = "/browser"
	boxKeptProfile  = "/profile"
	boxFreshProfile = "/tmp/profile"
)

// systemPaths are shown read-only where the host has them.
var systemPaths = []string{
	"/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache",
	"/etc/fonts", "/usr/share/fonts", "/usr/local/share/fonts", "/usr/share/fontconfig",
	"/var/cache/fontconfig", // without it every start would scan every font
	"/usr/share/zoneinfo",
}

// mounts lists all of the host that the browser can see.
func mounts(s Spec) ([]sandbox.Mount, error) {
	var list []sandbox.Mount
	for _, path := range systemPaths {
		if exists(path) {
			list = append(list, sandbox.Mount{Source: path, Target: path})
		}
	}
	install := filepath.Dir(s.Executable)
	if home, err := os.UserHomeDir(); install == "/" || install == os.TempDir() || (err == nil && contains(install, home)) {
		return nil, fmt.Errorf("the browser would see all of %s, where it is installed; move it to a folder of its own", install)
	}
	list = append(list, sandbox.Mount{Source: install, Target: boxInstall})
	if s.Profile != "" {
		list = append(list, sandbox.Mount{Source: s.Profile, Target: boxKeptProfile, Writable: true})
	}
	if s.Exchange == "" {
		return list, nil
	}
	downloads, uploads := filepath.Join(s.Exchange, "downloads"), filepath.Join(s.Exchange, "uploads")
	for _, folder := range []string{downloads, uploads} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
	}
	// A box that root starts has another uid, and reads uploads as anyone would.
	if err := os.Chmod(uploads, 0o755); err != nil {
		return nil, err
	}
	return append(list,
		sandbox.Mount{Source: downloads, Target: BoxDownloads, Writable: true},
		sandbox.Mount{Source: uploads, Target: BoxUploads},
	), nil
}

func contains(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
