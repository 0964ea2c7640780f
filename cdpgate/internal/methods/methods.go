// Package methods classifies every command of the DevTools protocol.
package methods

import (
	_ "embed"
	"maps"
	"strings"
	"sync"
)

// Class is how the gate treats a command.
type Class string

// The classes. Unknown is the zero value, and is refused.
const (
	Unknown Class = ""
	Pass    Class = "pass"   // forwarded, unless it names something of the gate's
	Judge   Class = "judge"  // has a handler of its own
	Ignore  Class = "ignore" // answered with an empty success, and recorded
	Refuse  Class = "refuse"
)

//go:embed methods.txt
var source string

var table = sync.OnceValue(func() map[string]Class {
	classes := map[string]Class{}
	for line := range strings.Lines(source) {
		if words := strings.Fields(line); len(words) > 2 && words[0] != "#" {
			for _, name := range words[2:] {
				classes[words[1]+"."+name] = Class(words[0])
			}
		}
	}
	return classes
})

// Of returns a method's class.
func Of(method string) Class { return table()[method] }

// All returns the whole table.
func All() map[string]Class { return maps.Clone(table()) }
