// Package page holds the scripts of the gate's isolated world: they find what a press would activate, read it, and guard it.
package page

import (
	"crypto/rand"
	"embed"
	"encoding/json"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sallyport/internal/gate/dom"
)

//go:embed *.js
var files embed.FS

// Library is every script of the gate's world, as declarations for one function scope.
var Library = sync.OnceValue(func() string {
	names, _ := fs.Glob(files, "*.js")
	var all strings.Builder
	for _, name := range names {
		text, _ := files.ReadFile(name) // The names are our own.
		all.Write(append(text, '\n'))
	}
	return all.String()
})

// Script is a feature's part of the gate's world. It sees the Library and the other features, from a scope of its own.
type Script struct {
	Source string
	// Start names a function that is called with a Watcher and the Arguments. It may return functions for Call.
	Start     string
	Arguments []any
}

// Names are random for each browser, so that nothing in a page collides with them.
type Names struct {
	World   string // the gate's isolated world
	Binding string // the function that reports to the gate
	API     string // the object that the gate calls
	Script  string // the address of the gate's scripts, by which they are kept from clients
}

// NewNames makes the names for one browser.
func NewNames() Names { return Names{RandomName(), RandomName(), RandomName(), RandomName()} }

// RandomName is an identifier that nothing else has.
func RandomName() string { return "_" + strings.ToLower(rand.Text()) }

// Watcher returns the script for the gate's isolated world.
func (n Names) Watcher(rules []dom.Rule, features []Script) string {
	var sources, starts string
	for _, f := range features {
		sources += f.Source + "\n"
		starts += f.Start + "(watcher, " + spread(f.Arguments) + "),\n"
	}
	settings := map[string]any{"rules": rules, "binding": n.Binding, "api": n.API}
	return n.Label("(() => {\n" + Library() + "watch(" + spread([]any{settings}) + ", (watcher) => {\n" + sources + "return [" + starts + "]; }); })()")
}

// Call returns the expression that calls one of the watcher's functions.
func (n Names) Call(function string, arguments ...any) string {
	return n.Label(n.API + "." + function + "(" + spread(arguments) + ")")
}

// Wrap returns a script that declares source for itself alone, and calls one of its functions.
func (n Names) Wrap(source, function string, arguments ...any) string {
	return n.Label("(() => {\n" + source + "\nreturn " + function + "(" + spread(arguments) + "); })()")
}

// Adopt returns the function that, called on a node, hands its shadow roots to the watcher.
func (n Names) Adopt() string { return n.Function("function () { " + n.API + ".adopt(this) }") }

// Label marks a script as the gate's.
func (n Names) Label(script string) string { return script + "\n//# sourceURL=" + n.Script }

// Function is Label for the declaration that Runtime.callFunctionOn takes.
func (n Names) Function(declaration string) string { return n.Label(declaration) + "\n" }

func spread(arguments []any) string {
	list, _ := json.Marshal(append([]any{}, arguments...)) // Our own plain values always encode.
	return "..." + string(list)
}

// KindOf reads the kind of what a script hands to the binding. It comes first, so the rest is decoded only once.
func KindOf(report string) string {
	kind, _, _ := strings.Cut(strings.TrimPrefix(report, `{"kind":"`), `"`)
	return kind
}

var lowerCaseGlobals = strings.Fields(`addEventListener clearTimeout crypto customElements decodeURIComponent document
	getComputedStyle globalThis innerHeight innerWidth isNaN location navigation parseFloat parseInt performance queueMicrotask
	setTimeout visualViewport`)

// UsesGlobal reports whether the scripts of the gate's world could be relying on a global of this name.
// A client's binding is put into every world, where it would replace that global.
func UsesGlobal(name string, features []Script) bool {
	if name == "" || name[0] < 'A' || name[0] > 'Z' {
		return slices.Contains(lowerCaseGlobals, name)
	}
	use := regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `\b[.(]|(new|instanceof) ` + regexp.QuoteMeta(name) + `\b`)
	return use.MatchString(Library()) || slices.ContainsFunc(features, func(f Script) bool { return use.MatchString(f.Source) })
}
