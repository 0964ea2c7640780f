package chromium

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// maxWrapper is how much of a wrapper script is read.
const maxWrapper = 64 << 10

var (
	absolutePath = regexp.MustCompile(`/[\w./+-]+`)
	// resourceFiles mark the folder of a Chromium build; one is enough.
	resourceFiles = []string{"resources.pak", "headless_lib_data.pak", "headless_lib.pak", "icudtl.dat"}
)

// realExecutable sees through links and distributions' wrappers. A wrapper is
// never run: it would add flags of its own, such as those in /etc/chromium.d.
func realExecutable(given string) (string, error) {
	path, err := filepath.Abs(given)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return "", fmt.Errorf("%w; %s", err, installAdvice)
	}
	if isChromium(path) {
		return path, nil
	}
	head, err := readHead(path, maxWrapper)
	if err != nil {
		return "", fmt.Errorf("%w; name the browser's executable", err)
	}
	script := ""
	if bytes.HasPrefix(head, []byte("#!")) {
		script = string(head)
	}
	if filepath.Base(path) == "snap" || strings.Contains(script, "/snap/bin/") || strings.Contains(script, "flatpak run") {
		return "", fmt.Errorf("%s starts a snap or Flatpak, which cannot run in the box; %s", given, installAdvice)
	}
	for _, candidate := range wrappedCandidates(path, script) {
		if target, err := filepath.EvalSymlinks(candidate); err == nil && isChromium(target) {
			return target, nil
		}
	}
	return "", fmt.Errorf("%s is neither Chromium nor a known wrapper; name the executable that lies beside resources.pak", given)
}

func wrappedCandidates(wrapper, script string) []string {
	folder, name := filepath.Dir(wrapper), strings.TrimSuffix(filepath.Base(wrapper), ".sh")
	candidates := []string{
		filepath.Join(folder, "../lib", name, name),   // Debian, Arch
		filepath.Join(folder, "../lib64", name, name), // Fedora
	}
	if script != "" {
		candidates = append(candidates, filepath.Join(folder, "chrome"), filepath.Join(folder, "msedge"))
	}
	return append(candidates, absolutePath.FindAllString(script, -1)...)
}

func isChromium(path string) bool {
	info, err := os.Stat(path)
	if err != nil || info.Mode()&0o111 == 0 {
		return false
	}
	if magic, err := readHead(path, 4); err != nil || string(magic) != "\x7fELF" {
		return false
	}
	for _, name := range resourceFiles {
		if exists(filepath.Join(filepath.Dir(path), name)) {
			return true
		}
	}
	return false
}

func readHead(path string, limit int64) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}
