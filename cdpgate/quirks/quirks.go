// Package quirks makes up for the habits of particular clients, and hides from all of them what would tell
// the guarded browser from a plain one. Nothing here decides anything.
package quirks

import (
	"bytes"
	"slices"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/marks"
	"sallyport/cdpgate/wire"
)

// Install adds every quirk. failureOf, if set, names the failure that a request for an address has just met at the network gate, or gives "".
func Install(g *cdpgate.Gate, failureOf func(address string) string) {
	g.Hooks.Command.Add(observe)
	g.Hooks.TellRefusal = tellRefusal
	g.Hooks.Handle("Security.setIgnoreCertificateErrors", func(cmd *cdpgate.Command, _ func()) { ignoreCertificateErrors(g, cmd) })
	hideOwnScripts(g)
	if failureOf != nil {
		nameFailures(g, failureOf)
	}
}

// ignoreCertificateErrors is never forwarded: the browser sees only the network gate's certificate.
// It succeeds, because clients that send it do not start otherwise.
func ignoreCertificateErrors(g *cdpgate.Gate, cmd *cdpgate.Command) {
	var p struct {
		Ignore bool `json:"ignore"`
	}
	if !cmd.Decode(&p) {
		return
	}
	if p.Ignore {
		g.Arbiter.Advise(cmd.Attempt(""), "The client asked to ignore certificate errors, but every certificate is still verified. "+
			"To trust a private or self-signed one, name it in the policy's upstream.ca_file.")
	}
	cmd.Succeed()
}

// hideOwnScripts leaves the gate's scripts out of what a debugger and a coverage report tell.
func hideOwnScripts(g *cdpgate.Gate) {
	isOwn := func(message wire.Value) bool { return bytes.Contains(message, []byte(g.Names.Script)) }
	events := marks.Set("Debugger.scriptParsed Debugger.scriptFailedToParse Runtime.exceptionThrown")
	g.Hooks.Announce.Add(func(e *cdpgate.Event, next func()) {
		if !events[e.Method] || !isOwn(e.Raw) {
			next()
		}
	})
	g.Hooks.Handle("Profiler.getBestEffortCoverage Profiler.takePreciseCoverage", func(cmd *cdpgate.Command, next func()) {
		cmd.OnReply(func(m wire.Message, relay func(wire.Message)) {
			var report struct {
				Scripts   []wire.Value `json:"result"`
				Timestamp float64      `json:"timestamp,omitzero"`
			}
			if m.Result(&report) != nil {
				relay(m)
				return
			}
			report.Scripts = slices.DeleteFunc(report.Scripts, isOwn)
			cmd.Reply(report)
		})
		next()
	})
}
