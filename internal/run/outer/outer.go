// Package outer lets a process among the agent's find the run that it is inside.
package outer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sallyport/internal/box/agent"
)

const (
	// CDPVariable holds the address of the run's browser that starts at first use.
	CDPVariable = "SALLYPORT_CDP_URL"

	outerFile    = "run.json"
	outerVersion = 1
)

var (
	shimOnPath  = regexp.MustCompile(`^(/.*\bsallyport-\d+/shim)/bin$`)
	mountEscape = regexp.MustCompile(`\\[0-3][0-7]{2}`)
)

// Offer is what a run's policy lets an MCP server among its agent's processes offer.
type Offer struct {
	Tools    []string `json:"tools"` // as in mcp.tools
	Pictures bool     `json:"pictures"`
}

// Run is the run that this process is inside.
type Run struct {
	Version int    `json:"version"`
	CDP     string `json:"cdp_url"`
	Offer
}

// Announce adds to the agent's overlay the file that Find reads, and returns the variable that holds the address too.
func Announce(o agent.Overlay, cdp string, offer Offer) (variable string) {
	data, _ := json.Marshal(Run{Version: outerVersion, CDP: cdp, Offer: offer}) // These types always encode.
	o.Files[outerFile] = agent.OverlayFile{Content: data, Mode: 0o400}
	return CDPVariable + "=" + cdp
}

// Find returns nil only if nothing shows a run around this process. MCP clients strip
// their servers' environment, so it also looks for the shim's folder.
func Find() (*Run, error) {
	mounts, _ := os.ReadFile("/proc/self/mountinfo") // Without /proc no browser of our own starts either.
	return findOuter(os.Getenv(CDPVariable), shimFolders(os.Getenv("PATH"), string(mounts)))
}

func findOuter(address string, folders []string) (*Run, error) {
	outer := &Run{}
	if len(folders) > 0 {
		path := filepath.Join(folders[0], outerFile)
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%q shows that this process was started inside a run, which has ended or is hidden from it; start it from a live run, or from outside any", folders[0])
		}
		if err == nil {
			err = json.Unmarshal(data, outer)
		}
		if err == nil && (outer.Version != outerVersion || outer.CDP == "") {
			err = errors.New("it is not of a version that this program knows")
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the outer run's %q: %w; use the same sallyport inside the run as outside", path, err)
		}
	}
	if address != "" {
		outer.CDP = address
	}
	if outer.CDP == "" {
		return nil, nil
	}
	return outer, nil
}

// shimFolders lists the innermost run's first. PATH still tells of a run that has ended, and the mounts of one whose PATH was replaced.
func shimFolders(path, mountinfo string) (folders []string) {
	for _, entry := range filepath.SplitList(path) {
		if m := shimOnPath.FindStringSubmatch(entry); m != nil {
			folders = append(folders, m[1])
		}
	}
	for _, line := range slices.Backward(strings.Split(mountinfo, "\n")) {
		mount, filesystem, _ := strings.Cut(line, " - ")
		fields := strings.Split(mount, " ")
		// A browser that is covered by the shim has the same source, with another root.
		if len(fields) < 5 || fields[3] != "/" || !strings.HasPrefix(filesystem, "tmpfs "+agent.OverlaySource+" ") || strings.Contains(fields[4], agent.PinnedTree+"/") {
			continue
		}
		folders = append(folders, mountEscape.ReplaceAllStringFunc(fields[4], func(octal string) string {
			b, _ := strconv.ParseUint(octal[1:], 8, 8) // The pattern admits only what fits.
			return string([]byte{byte(b)})
		}))
	}
	return folders
}
