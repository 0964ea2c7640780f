// Package page holds the scripts that the gate runs in pages and workers.
package page

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/dom"
)

//go:embed *.js
var files embed.FS

func source(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		text, _ := files.ReadFile(name) // The names are our own.
		all.Write(append(text, '\n'))
	}
	return all.String()
}

// Library is every script of the gate's world, as declarations for one function scope.
var Library = sync.OnceValue(func() string {
	names, _ := fs.Glob(files, "*.js")
	return source(slices.DeleteFunc(names, func(name string) bool { return name == "sockets.js" || name == "timers.js" })...)
})

// Names are random for each browser, so that nothing in a page collides with them.
type Names struct {
	World   string // the gate's isolated world
	Binding string // the function that reports to the gate
	Event   string // carries a report from the page's world to the gate's
	API     string // the object that the gate calls
	Script  string // the address of the gate's scripts, by which they are kept from clients
}

// Settings are what the gate's world needs of the policy.
type Settings struct {
	Popups    []string   `json:"popups"`
	Downloads []string   `json:"downloads"`
	Rules     []dom.Rule `json:"rules"`
	Commits   bool       `json:"commits"`
	DryRun    bool       `json:"dryRun"`
}

// Report is what a script hands to the binding.
type Report struct {
	Kind    string          `json:"kind"`
	Page    string          `json:"page"`
	URL     string          `json:"url"`
	Text    string          `json:"text"`
	Element int             `json:"element"`
	Secrets []string        `json:"secrets"`
	Forms   []dom.FormState `json:"forms"`

	Passages wire.Value `json:"passages"` // decoded later, off the browser's goroutine
	Cut      bool       `json:"cut"`
}

// Sockets returns the script, for a page's own world or a worker, that refuses
// WebSockets to any host but the allowed ones.
func (n Names) Sockets(allowed []string) string {
	return n.wrap(source("hosts.js", "sockets.js"), "guardSockets", append([]string{}, allowed...), n.Binding, n.Event)
}

// Timers returns the script, for a page's own world, that lets StopTimers work there.
func (n Names) Timers() string { return n.wrap(source("timers.js"), "waitWithWrites", n.Event+"held") }

// StopTimers returns the expression that stops a page's timeouts, or lets them go on.
func (n Names) StopTimers(stop bool) string {
	return n.Label(fmt.Sprintf("void dispatchEvent(new CustomEvent(%q, {detail: %t}))", n.Event+"held", stop))
}

// Watcher returns the script for the gate's isolated world.
func (n Names) Watcher(s Settings) string {
	s.Downloads = append([]string{}, s.Downloads...)
	s.Popups, s.Rules = append([]string{}, s.Popups...), append([]dom.Rule{}, s.Rules...)
	return n.wrap(Library(), "watch", struct {
		Settings
		Binding string `json:"binding"`
		Event   string `json:"event"`
		API     string `json:"api"`
	}{s, n.Binding, n.Event, n.API})
}

// Call returns the expression that calls one of the watcher's functions.
func (n Names) Call(function string, arguments ...any) string {
	return n.Label(invocation(n.API+"."+function, arguments))
}

// Apply returns the function that hands its arguments to one of the watcher's.
func (n Names) Apply(function string) string {
	return n.Label("function (...all) { return "+n.API+"."+function+"(...all) }") + "\n"
}

// Adopt returns the function that, called on a node, hands its shadow roots to the watcher.
func (n Names) Adopt() string { return n.Label("function () { "+n.API+".adopt(this) }") + "\n" }

func (n Names) wrap(source, function string, arguments ...any) string {
	return n.Label("(() => {\n" + source + "\nreturn " + invocation(function, arguments) + "; })()")
}

// Label marks a script as the gate's.
func (n Names) Label(script string) string { return script + "\n//# sourceURL=" + n.Script }

func invocation(function string, arguments []any) string {
	list, _ := json.Marshal(append([]any{}, arguments...)) // Our own plain values always encode.
	return function + "(..." + string(list) + ")"
}

var lowerCaseGlobals = strings.Fields(`addEventListener clearTimeout crypto customElements decodeURIComponent document
	getComputedStyle globalThis innerHeight innerWidth isNaN location navigation parseFloat parseInt performance queueMicrotask
	setTimeout visualViewport`)

// UsesGlobal reports whether the gate's scripts could be relying on a global of this name.
// A client's binding is put into every world, where it would replace that global.
func UsesGlobal(name string) bool {
	capitalised := name != "" && name[0] >= 'A' && name[0] <= 'Z'
	return slices.Contains(lowerCaseGlobals, name) ||
		capitalised && regexp.MustCompile(`\b`+regexp.QuoteMeta(name)+`\b[.(]|(new|instanceof) `+regexp.QuoteMeta(name)+`\b`).MatchString(Library())
}
