// Package page holds the scripts that the gate runs in pages and workers.
package page

import (
	_ "embed"
	"encoding/json"
	"strings"
)

var (
	//go:embed sockets.js
	sockets string
	//go:embed watcher.js
	watcher string
	//go:embed hosts.js
	hosts string
)

// Names are random for each browser, so that nothing in a page collides with them.
type Names struct {
	World   string // the gate's isolated world
	Binding string // the function that reports to the gate
	Event   string // carries a report from the page's world to the gate's
	Script  string // the address of the gate's scripts, by which they are kept from clients
}

// Report is what a script hands to the binding.
type Report struct {
	Kind string `json:"kind"`
	URL  string `json:"url"`
	Page string `json:"page"`
}

// Sockets returns the script, for a page's own world or a worker, that refuses
// WebSockets to any host but the allowed ones.
func (n Names) Sockets(allowed []string) string {
	return n.call(hosts+sockets, "guardSockets", append([]string{}, allowed...), n.Binding, n.Event)
}

// Watcher returns the script for the gate's isolated world.
func (n Names) Watcher(popupHosts []string) string {
	return n.call(hosts+watcher, "watch", append([]string{}, popupHosts...), n.Binding, n.Event)
}

func (n Names) call(source, function string, arguments ...any) string {
	list, _ := json.Marshal(arguments) // Strings and lists of them always encode.
	return strings.Join([]string{"(() => {", source, "return " + function + "(..." + string(list) + "); })()", "//# sourceURL=" + n.Script}, "\n")
}
