package learn

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sallyport/internal/text/plaintext"
	"sallyport/policy/policyfile"
	"sallyport/policy/spelling"
)

const (
	maxComment     = 400 // runes
	maxListedLines = 20  // of sources in a draft, and of hosts in an error
)

// Draft is a valid policy, with the counts that a person should hear of.
type Draft struct {
	Text           string
	Hosts, LeftOut int
	// Dropped counts requests and presses that came after a limit was reached.
	Dropped int
}

// Draft writes the policy that the evidence supports. A host that was left out is added only if accept names it.
func (e *Evidence) Draft(name string, accept []string) (Draft, error) {
	hosts, err := e.sortHosts(accept)
	if err != nil {
		return Draft{}, err
	}
	leftOut := hosts.leftOutLines()
	if len(hosts.granted) == 0 {
		return Draft{}, noHosts(leftOut)
	}
	draft := Draft{Hosts: len(hosts.granted), LeftOut: len(leftOut)}
	draft.Dropped = e.used.dropped + e.leftOut.dropped + e.unnameable.dropped + e.endpoints.dropped + e.standing.dropped + e.crossings.dropped + e.presses.dropped + e.allowances.dropped

	d := &document{}
	e.writeHeading(d, draft.Dropped)
	d.line("version: 1\nname: %s\n", spelling.Quoted(name))
	hosts.write(d)
	e.writeTogether(d, hosts)
	d.list("Left out. To add one with the right in brackets, run learn again with --accept HOST.", leftOut)
	var addresses []string
	for _, address := range slices.Sorted(maps.Keys(e.unnameable.rows)) {
		addresses = append(addresses, fmt.Sprintf("%s: %s", address, e.unnameable.rows[address]))
	}
	d.list("A policy cannot name these.", addresses)
	d.line("")
	d.comment("", "A write that no rule decides: ask, refuse (a dry run) or allow (recorded).")
	d.line("commits: {mode: ask}")
	e.writeQueries(d, hosts)
	e.writeActions(d, hosts)
	e.writeAllowances(d, hosts)

	draft.Text = d.text.String()
	if _, err := policyfile.Parse("the draft", []byte(draft.Text)); err != nil {
		return Draft{}, err
	}
	return draft, nil
}

func noHosts(leftOut []string) error {
	if len(leftOut) == 0 {
		return errors.New("no request went to a host that a policy can name, so there is nothing to draft; give a run or a HAR in which the task was done")
	}
	text := "every host was left out, and a policy needs one; add those that you trust with --accept HOST:"
	for _, line := range firstLines(leftOut) {
		text += "\n  " + plaintext.Line(line, maxComment)
	}
	return errors.New(text)
}

func firstLines(lines []string) []string {
	if len(lines) <= maxListedLines {
		return lines
	}
	return append(slices.Clone(lines[:maxListedLines]), fmt.Sprintf("and %d more", len(lines)-maxListedLines))
}

func (e *Evidence) writeHeading(d *document, dropped int) {
	d.comment("", "A draft by `sallyport learn`. Read it before you use it: it shows what happened, not what should. From:")
	for _, source := range firstLines(e.sources) {
		d.comment("", "  %s", source)
	}
	d.comment("", "Not learned: hosts.private, credentials, allow.uploads, agent, limits, upstream, and rules that never fired.")
	if dropped > 0 {
		d.comment("", "INCOMPLETE: a limit on hosts or rules left out %s. Learn from less at once.", counted(dropped, "request"))
	}
}

// document is a draft's text. Whatever came from a source goes through comment or quoted.
type document struct{ text strings.Builder }

func (d *document) line(format string, args ...any) { fmt.Fprintf(&d.text, format+"\n", args...) }

func (d *document) comment(before, format string, args ...any) {
	d.line("%s# %s", before, printable(plaintext.Line(fmt.Sprintf(format, args...), maxComment)))
}

func (d *document) list(heading string, lines []string) {
	if len(lines) > 0 {
		d.line("")
		d.comment("", "%s", heading)
	}
	for _, line := range lines {
		d.comment("", "  %s", line)
	}
}

// entry writes one item of a list. Removing the "#" puts one in force that is not.
func (d *document) entry(inForce bool, lines ...string) {
	for _, line := range lines {
		if inForce {
			d.line("  %s", line)
		} else {
			d.line("  #%s", line)
		}
	}
}

// printable replaces what a policy may not hold even in a comment, such as U+FFFF and U+FFFD.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if strconv.IsGraphic(r) && r != '\uFFFD' {
			return r
		}
		return '?'
	}, text)
}

func counted(n int, noun string) string {
	first, rest, _ := strings.Cut(noun, " of ")
	if n != 1 {
		first = strings.Replace(first, "query", "querie", 1) + "s"
	}
	return strings.TrimSuffix(fmt.Sprintf("%d %s of %s", n, first, rest), " of ")
}
