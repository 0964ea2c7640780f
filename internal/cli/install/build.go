package install

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// DefaultMirror is where Google publishes Chrome for Testing.
const DefaultMirror = "https://storage.googleapis.com/chrome-for-testing-public"

var (
	fullVersion = regexp.MustCompile(`^\d{1,6}(\.\d{1,6}){3}$`)
	hexDigest   = regexp.MustCompile(`^[0-9a-f]{64}$`)
	platforms   = map[string]string{"amd64": "linux64", "arm64": "linux-arm64"}
)

// Request is what a person asked for.
type Request struct {
	Version, SHA256, Mirror string
	HeadlessShell           bool
	Arch                    string // as in GOARCH
}

// Build is one archive of Chrome for Testing.
type Build struct {
	version, sha256 string
	url             *url.URL
	top             string // the archive's one folder
	program         string // in that folder
}

// Build checks the request, and says where its archive is.
func (r Request) Build() (Build, error) {
	b := Build{version: r.Version, sha256: strings.ToLower(r.SHA256), program: "chrome"}
	platform, built := platforms[r.Arch]
	mirror, err := url.Parse(r.Mirror)
	switch {
	case !fullVersion.MatchString(r.Version):
		return b, fmt.Errorf("%q is not a full version; give all four numbers, as Chrome for Testing lists them", r.Version)
	case !hexDigest.MatchString(b.sha256):
		return b, errors.New("--sha256 needs the archive's SHA-256, as 64 hexadecimal digits; run sha256sum on a copy that you trust")
	case !built:
		return b, fmt.Errorf("there is no Chrome for Testing for linux/%s; install your distribution's Chromium", r.Arch)
	case err != nil || mirror.Host == "" || (mirror.Scheme != "https" && mirror.Scheme != "http"):
		return b, errors.New("--mirror needs an https:// or http:// URL") // It may hold a password.
	}
	if r.HeadlessShell {
		b.program = "chrome-headless-shell"
	}
	b.top = b.program + "-" + platform
	b.url = mirror.JoinPath(r.Version, platform, b.top+".zip")
	return b, nil
}

// address leaves out a mirror's password and query.
func (b Build) address() string {
	return b.url.Scheme + "://" + b.url.Host + "/" + strings.TrimPrefix(b.url.EscapedPath(), "/")
}

// folder is the build's name in the store.
func (b Build) folder() string { return b.top + "-" + b.version + "-" + b.sha256[:12] }
