// Package redirect leads the agent's clients to Sallyport: to the shim wherever they look for a browser,
// and to the resolver and the certificate authority of the agent's network.
//
// It only describes files and variables. A client that escapes them is still in the agent's box.
package redirect

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"sallyport/internal/box/agent"
)

const (
	binFolder        = "bin"
	shimFile         = binFolder + "/chrome"
	playwrightFolder = "playwright"
	// daemonFolder is for agent-browser's sockets. It is in the overlay, which only this agent
	// sees, and its name is short because a socket's address is.
	daemonFolder = "ab"

	// Playwright looks under a revision number that rises by about 45 a year (1260 in 1.66).
	firstRevision = 1000
	lastRevision  = 1999
)

// Browsers returns an overlay at dir, and variables, by which whatever browser a client launches is the shim's script.
// real is the real browser's path, to cover besides the usual ones.
func Browsers(dir, script, real string) (o agent.Overlay, env []string) {
	o = agent.Overlay{
		Dir: dir, Shim: shimFile, Browsers: installedBrowsers(real), Channels: channelPaths,
		Files: map[string]agent.OverlayFile{shimFile: {Content: []byte(script), Mode: 0o555}},
		Links: map[string]string{}, Aliases: map[string][]string{}, Replace: map[string]string{},
	}
	for _, name := range browserNames {
		o.Links[filepath.Join(binFolder, name)] = shimPath(dir)
	}
	delete(o.Links, shimFile)
	addPlaywrightCache(o)
	return o, browserVariables(dir)
}

func shimPath(dir string) string { return filepath.Join(dir, shimFile) }

// addPlaywrightCache makes every revision of Chromium one release, which holds the shim.
func addPlaywrightCache(o agent.Overlay) {
	// With these, Playwright neither downloads a browser nor checks its libraries.
	for _, name := range []string{"INSTALLATION_COMPLETE", "DEPENDENCIES_VALIDATED"} {
		o.Files["release/"+name] = agent.OverlayFile{Mode: 0o644}
	}
	for _, platform := range []string{"linux", "linux64", "linux-arm64"} {
		for _, layout := range []string{"chrome-%s/chrome", "chrome-%s/headless_shell", "chrome-headless-shell-%s/chrome-headless-shell"} {
			o.Links["release/"+fmt.Sprintf(layout, platform)] = shimPath(o.Dir)
		}
	}
	var revisions []string
	for revision := firstRevision; revision <= lastRevision; revision++ {
		revisions = append(revisions, "chromium-"+strconv.Itoa(revision), "chromium_headless_shell-"+strconv.Itoa(revision))
	}
	first := filepath.Join(playwrightFolder, revisions[0])
	o.Links[first], o.Aliases[first] = "../release", revisions[1:]
	for _, tool := range slices.Backward(playwrightTools()) { // The first of a name wins.
		o.Links[filepath.Join(playwrightFolder, filepath.Base(tool))] = tool
	}
}

// browserVariables are those by which clients choose a browser.
func browserVariables(dir string) []string {
	env := []string{
		"PLAYWRIGHT_BROWSERS_PATH=" + filepath.Join(dir, playwrightFolder),
		"PLAYWRIGHT_SKIP_BROWSER_GC=1", // `playwright install` would remove the revisions on offer
		// browser-use would fetch extensions that the box never loads.
		"BROWSER_USE_DISABLE_EXTENSIONS=1",
		"AGENT_BROWSER_SOCKET_DIR=" + filepath.Join(dir, daemonFolder),
		"AGENT_BROWSER_NO_VERSION_CHECK=1", // It would look for a newer Chrome, which it cannot choose here.
	}
	path := os.Getenv("PATH")
	if path == "" {
		path = "/usr/local/bin:/usr/bin:/bin"
	}
	env = append(env, "PATH="+filepath.Join(dir, binFolder)+":"+path)
	for _, name := range []string{
		"PLAYWRIGHT_MCP_EXECUTABLE_PATH", "PUPPETEER_EXECUTABLE_PATH", "AGENT_BROWSER_EXECUTABLE_PATH",
		"CHROME_PATH", "CHROME_BIN", "SE_BROWSER_PATH",
	} {
		env = append(env, name+"="+shimPath(dir))
	}
	return env
}
