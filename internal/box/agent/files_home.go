package agent

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
)

// Programs keep their credentials behind a dot in the home folder, and no list of those would be complete.
// So all that is there is hidden, but for what these lists name.
const (
	toolchains = `.env .venv .venvs .virtualenvs .pyenv .python-version .conda .mamba .micromamba .miniconda* .miniforge* .anaconda? .pixi/envs .rye
		.nvm .nvmrc .fnm .n .nodenv .volta .bun .deno .npm-global .node_modules .yarn .asdf .tool-versions .proto .nix-profile .linuxbrew
		.rustup .cargo/bin .cargo/registry .rbenv .rvm .gem/ruby .sdkman .jdks .m2/repository .dotnet .nuget/packages .terminfo
		.local/bin .local/lib .local/lib64 .local/opt .local/pipx .local/state/fnm_multishells .local/state/nix`
	sharedToolchains = `uv/python pipx virtualenvs pypoetry hatch pdm mamba pnpm fnm nvm mise gem/ruby`

	// In the cache: other browsers' pages, tokens, and what a shell or git runs later.
	cachedSecrets = `google-chrome* chromium* microsoft-edge* BraveSoftware vivaldi* opera* mozilla thunderbird huggingface/*token* gh keyring*`
	// Clients' own profiles hold the logins of unguarded runs. A client needs only the folder, since its profile is now in the state folder.
	cachedProfiles = `ms-playwright/mcp-* ms-playwright/daemon ms-playwright/b ms-playwright-mcp/* chrome-devtools-mcp*/*profile*`
	cachedCode     = `*.sh *.zsh *.zwc *.fish zsh oh-my-zsh starship direnv pre-commit prek ms-playwright/chromium* puppeteer selenium/chrome`

	maxFolders = 1000 // that are shown empty
)

// credentialVariables move a program's credentials out of their usual place.
var credentialVariables = []string{
	"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AZURE_CONFIG_DIR", "CLOUDSDK_CONFIG", "DOCKER_CONFIG", "GH_CONFIG_DIR", "GNUPGHOME",
	"KUBECONFIG", "XAUTHORITY", "ZDOTDIR",
}

// addHomeRules also lays the working folder, which may be a home or lie in one. write is what the policy grants.
func (f *Files) addHomeRules(write []string) error {
	all := f.resolveAll(homes())
	for _, home := range all {
		f.set(readable, home)
	}
	f.addWritableRules()
	f.set(writable, write...)
	for _, home := range all {
		if f.at(home) == writable {
			if err := f.reserve(home, startUpFiles, []string{".config", ".local"}); err != nil {
				return err
			}
		}
	}
	home, _, _ := f.resolve(os.Getenv("HOME"))
	cache, _ := os.UserCacheDir()
	config, data := xdgFolder("XDG_CONFIG_HOME", home, ".config"), xdgFolder("XDG_DATA_HOME", home, ".local/share")
	var clients []string
	if slices.Contains(all, home) {
		clients = []string{cache, home + "/.cache", home + "/.npm", home + "/.agent-browser/tmp", config + "/browseruse"}
		_ = f.reserve(home, nil, clients) // Then they are read-only, as they would be without us.
	}
	for _, each := range all {
		f.hideSettings(each, append(beneath(each, ".* snap"), config, data, os.Getenv("XDG_STATE_HOME")))
		f.reveal(slices.Concat(beneath(each, toolchains), beneath(each+"/.local/share", sharedToolchains), beneath(data, sharedToolchains))...)
		f.freeze(each + "/bin")
	}
	f.set(writable, clients...)
	for _, each := range f.resolveAll([]string{cache, filepath.Join("/", home, ".cache")}) {
		f.set(hidden, beneath(each, cachedSecrets)...)
		f.setWhere(access.shown, private, slices.DeleteFunc(beneath(each, cachedProfiles), isRegular))
		f.freeze(beneath(each, cachedCode)...)
	}
	f.set(private, slices.DeleteFunc(beneath(config, "browseruse/profiles/*"), isRegular)...)
	f.reveal(beneath(home, ".agent-browser/browsers .agent-browser/config.json")...)
	if tools := filepath.Join(data, "uv", "tools"); f.at(filepath.Dir(tools)) == hidden { // uvx makes its temporary files there.
		f.Rules[tools] = private
		f.reveal(beneath(tools, "[^.]*")...)
	}
	if home == f.Work {
		f.Warnings = append(f.Warnings, "the working folder is the home folder, so its hidden files look empty to the agent, also those that it made in an earlier run")
	}
	for _, name := range credentialVariables {
		f.hideSettings(home, filepath.SplitList(os.Getenv(name)))
	}
	f.lookIntoHidden(home, slices.Concat(beneath(home, ".*"), beneath(config, "*"), beneath(data, "*")))
	return nil
}

// homes lists each folder that a program may take for the user's.
func homes() []string {
	found := []string{os.Getenv("HOME")}
	if u, err := user.Current(); err == nil {
		found = append(found, u.HomeDir)
	}
	if u, err := user.Lookup(os.Getenv("SUDO_USER")); err == nil {
		found = append(found, u.HomeDir)
	}
	return slices.Compact(slices.DeleteFunc(found, func(home string) bool { return !filepath.IsAbs(home) || isSystem(home) }))
}

func xdgFolder(variable, home, usual string) string {
	if set := os.Getenv(variable); filepath.IsAbs(set) {
		return set
	}
	return filepath.Join("/", home, usual)
}

// hideSettings leaves alone a link to something that the agent needs, such as /dev/null.
func (f *Files) hideSettings(home string, paths []string) {
	for _, path := range paths {
		real, _, ok := f.resolve(path)
		if ok && filepath.IsAbs(path) && !inside(home, real) && f.Rules[real] != writable && f.at(real) != private && !insideAny(real, systemPaths) {
			f.set(hidden, path)
		}
	}
}

// lookIntoHidden shows the nearest folders, with no file, so that a client finds the profile folder that it names there.
// It also hides what links there lead to, since people keep their settings in a repository.
func (f *Files) lookIntoHidden(home string, level []string) {
	for left := maxFolders; len(level) > 0; {
		var next []string
		for _, folder := range level {
			if f.at(folder) != hidden || strings.HasSuffix(folder, "/.password-store") { // Its names are its secret.
				continue
			}
			for _, entry := range listSome(folder, maxFolders/10) {
				path := filepath.Join(folder, entry.Name())
				if entry.IsDir() && left > 0 {
					next, left = append(next, path), left-1
				} else if entry.Type() == os.ModeSymlink && f.at(path) == hidden {
					f.hideLinked(home, path)
				}
			}
		}
		f.Folders, level = append(f.Folders, next...), next
	}
}

// hideLinked only freezes a file of the agent's own project, such as a script that was linked into a folder of programs.
func (f *Files) hideLinked(home, link string) {
	real, _, ok := f.resolve(link)
	switch _, ruled := f.Rules[real]; {
	case !ok || ruled || !isRegular(real) || !inside(real, home) || strings.HasPrefix(real, home+"/."):
	case inside(real, f.Work) && f.Work != home:
		f.freeze(real)
	default:
		f.set(hidden, real)
	}
}

// listSome returns no entry of a folder that cannot be read.
func listSome(folder string, most int) []os.DirEntry {
	file, err := os.Open(folder + "/") // With the slash, a pipe is an error and not a wait.
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	entries, _ := file.ReadDir(most)
	return entries
}
