package redirect

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"sallyport/internal/box/agent"
)

// browserNames are what clients look for on PATH. The shim goes by each.
var browserNames = []string{
	"chrome", "google-chrome", "google-chrome-stable", "google-chrome-beta", "google-chrome-unstable",
	"chromium", "chromium-browser", "chromium-headless-shell", "chrome-headless-shell",
	"microsoft-edge", "microsoft-edge-stable",
}

// channelPaths are fixed in Playwright and Puppeteer. The shim appears there whether or not a browser does.
var channelPaths = []string{
	"/opt/google/chrome/chrome", "/opt/google/chrome-beta/chrome", "/opt/google/chrome-unstable/chrome", "/opt/google/chrome-canary/chrome",
	"/opt/microsoft/msedge/msedge", "/opt/microsoft/msedge-beta/msedge", "/opt/microsoft/msedge-dev/msedge",
}

var (
	systemFolders = []string{
		"/usr/bin", "/usr/local/bin", "/snap/bin", "/usr/lib/chromium", "/usr/lib64/chromium",
		"/usr/lib/chromium-browser", "/usr/lib64/chromium-browser", "/opt/google/chrome",
	}
	cachedNames = []string{"chrome", "chrome-headless-shell", "headless_shell"}
	browserLike = regexp.MustCompile(`(?i)chrom|edge|headless`)
)

// installedBrowsers lists the files that a client could start by an explicit path.
func installedBrowsers(configured string) []string {
	paths := append([]string{configured}, channelPaths...)
	for _, folder := range append(filepath.SplitList(os.Getenv("PATH")), systemFolders...) {
		for _, name := range browserNames {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	for _, name := range []string{"PUPPETEER_EXECUTABLE_PATH", "PLAYWRIGHT_MCP_EXECUTABLE_PATH", "AGENT_BROWSER_EXECUTABLE_PATH", "CHROME_PATH", "CHROME_BIN"} {
		paths = append(paths, os.Getenv(name))
	}
	for _, cache := range playwrightCaches() {
		paths = append(paths, inFolder(cache, "chromium*/*")...)
	}
	for _, cache := range append(inCaches("puppeteer"), os.Getenv("PUPPETEER_CACHE_DIR")) {
		paths = append(paths, inFolder(cache, "chrom*/*/*")...)
	}
	for _, cache := range inCaches("selenium") {
		paths = append(paths, inFolder(cache, "chrome/*/*")...)
	}
	for _, pattern := range []string{"browsers/chrome-*", "browsers/chrome-*/*"} {
		paths = append(paths, inFolder(agentBrowserHome(), pattern)...)
	}

	var found []string
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			continue
		}
		target, err := filepath.EvalSymlinks(path)
		if info, statErr := os.Stat(target); err != nil || statErr != nil || !info.Mode().IsRegular() {
			continue
		}
		if !browserLike.MatchString(filepath.Base(target)) {
			// A launcher for many programs, such as snap: cover only the link to it.
			folder, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				continue
			}
			target = filepath.Join(folder, filepath.Base(path))
		}
		found = append(found, target)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// playwrightTools are the parts of the user's Playwright cache that stay in view.
// Firefox and WebKit do not: they would run outside the box.
func playwrightTools() []string {
	var tools []string
	for _, cache := range playwrightCaches() {
		tools = append(tools, agent.Glob(cache, "ffmpeg*")...)
	}
	return tools
}

func playwrightCaches() []string {
	caches := inCaches("ms-playwright")
	if set := os.Getenv("PLAYWRIGHT_BROWSERS_PATH"); set != "" && set != "0" {
		if path, err := filepath.Abs(set); err == nil {
			caches = append([]string{path}, caches...)
		}
	}
	return caches
}

func inCaches(name string) []string {
	var folders []string
	if cache, err := os.UserCacheDir(); err == nil {
		folders = append(folders, filepath.Join(cache, name))
	}
	if home, err := os.UserHomeDir(); err == nil {
		folders = append(folders, filepath.Join(home, ".cache", name))
	}
	return slices.Compact(folders)
}

func agentBrowserHome() string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".agent-browser")
}

func inFolder(cache, pattern string) []string {
	var paths []string
	for _, name := range cachedNames {
		paths = append(paths, agent.Glob(cache, pattern+"/"+name)...)
	}
	return paths
}
