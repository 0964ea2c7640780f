// Package prompt shows questions to a person, and takes answers at the terminal.
package prompt

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"sallyport/internal/gate/approval"
	"sallyport/internal/text/plaintext"
)

const (
	usualWidth = 100 // columns, where there is no terminal to ask
	gutter     = 13  // columns of a heading and its bar
	minText    = 8   // columns
	firstWide  = 0x1100
)

var escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

// quote marks where a page's text ends, so that a label cannot pose as a label and a value.
func quote(s string) string { return `"` + escapes.Replace(s) + `"` }

// textLayout keeps whatever a page chose to the right of a bar. It breaks lines itself,
// since a terminal's own wrapping would bring that text to the left margin.
type textLayout struct {
	strings.Builder
	width int
}

func (s *textLayout) row(heading, text string) {
	if text == "" {
		return
	}
	fmt.Fprintf(&s.Builder, "  %-8s | ", heading)
	used := 0
	for _, r := range plaintext.Line(text, math.MaxInt) {
		columns := 1
		if r >= firstWide { // Too many for some, which only breaks the line early.
			columns = 2
		}
		if used += columns; used > max(s.width-gutter-1, minText) {
			fmt.Fprintf(&s.Builder, "\n  %-8s | ", "")
			used = columns
		}
		s.WriteRune(r)
	}
	s.WriteByte('\n')
}

// Text is the whole of a question, safe for a terminal of that many columns.
// What matters most comes last, where a long form cannot push it off the screen.
func Text(q approval.Question, width int) string {
	s := &textLayout{width: width}
	fmt.Fprintf(&s.Builder, "Question %s (%s) of run %s, open until %s\n", plaintext.Line(q.ID, 40), plaintext.Line(q.Kind, 40),
		plaintext.Line(q.Run, 40), q.Expires.Local().Format("15:04:05 MST"))
	s.row("summary", q.Summary)
	s.row("site", q.Site)
	s.row("page", q.Page)
	if q.Title != "" {
		s.row("title", quote(q.Title))
	}
	if c := q.Control; c != nil {
		s.row("control", c.Role+" "+quote(c.Name))
		if c.Context != "" {
			s.row("beside", quote(c.Context))
		}
	}
	if q.Request != nil {
		s.row("request", q.Request.Method+" "+q.Request.URL)
	}
	s.row("rule", q.Rule)
	for _, f := range q.Fields {
		heading, label := "field", quote(cmp.Or(f.Label, f.Name))
		switch {
		case f.Heads:
			s.row("request", f.Value)
			continue
		case f.Hidden:
			heading = "hidden"
		case f.Typed:
			heading = "typed"
		}
		if f.Label != "" && f.Name != "" && !strings.EqualFold(f.Name, f.Label) {
			label += " (" + quote(f.Name) + ")"
		}
		value := quote(f.Value)
		if f.Sent != "" {
			value += ", sent as " + quote(f.Sent)
		}
		s.row(heading, label+" = "+value)
	}
	for _, a := range q.Attachments {
		s.row("file", fmt.Sprintf("%s = %s, %d bytes", quote(a.Field), quote(a.Name), a.Size))
		s.row("sha256", cmp.Or(a.SHA256, "not known: the file is too large to read in the page"))
	}
	for _, f := range q.Facts {
		s.row("fact", fmt.Sprintf("%s = %s, from %s", quote(f.Label), quote(f.Value), f.Source))
	}
	for _, o := range q.Operations {
		s.row("standing", Operation(o))
		s.row("overlap", o.Ends)
		s.row("overlap", o.Leaves)
	}
	s.row("picture", q.Picture)
	for _, f := range q.Findings {
		s.row("finding", fmt.Sprintf("%s %s, in %s text of %s: %s", f.Severity, f.Kind, f.Place, f.Page, quote(f.Evidence)))
	}
	for _, warning := range q.Warnings {
		s.row("warning", warning)
	}
	for _, note := range q.Notes {
		s.row("reviewer", note)
	}
	if q.Background {
		s.WriteString("  The page seems to send this by itself. The agent does not wait for it.\n")
	}
	if q.Supplied {
		s.WriteString("  The agent supplied this document. It did not come from the site.\n")
	}
	if q.Reviewing {
		s.WriteString("  The reviewer is still reading this. An approval waits for it.\n")
	}
	return s.String()
}

// Operation says what an answer for the rest of the run pins, and what it leaves free.
func Operation(o approval.Operation) string {
	if len(o.Free) == 0 {
		return o.Name + ", and no other field"
	}
	return o.Name + ", with any value in " + strings.Join(o.Free, ", ")
}

// Width is the number of columns to give Text for f.
func Width(f *os.File) int { return columns(int(f.Fd())) }

func columns(fd int) int {
	if size, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ); err == nil && size.Col > 0 {
		return int(size.Col)
	}
	return usualWidth
}

// Ending says in one line how a question ended. by may be empty.
func Ending(id string, outcome approval.Outcome, by string, unsent bool) string {
	if by != "" {
		by = " by " + by
	}
	text := string(outcome) + by
	switch outcome {
	case approval.Approved:
		if unsent {
			text += ", never sent: its page or client had given up, and the approval covers an identical retry"
		}
	case approval.Voided:
		text = "approved" + by + ", but voided: the page changed after the question was asked, so nothing was let through"
	case approval.Unanswered:
		text = "unanswered until it expired, so nothing was let through"
	case approval.Withdrawn:
		text = "withdrawn: its page, request or run has ended, or a person took the page over, so nothing was let through"
	case approval.Unwritten:
		text = "approved" + by + ", but that could not be recorded, so nothing was let through; free space in the state folder"
	}
	return plaintext.Line("question "+id+" was "+text, 400)
}

// Commands says how to answer from another terminal. state is "" if they find the folder unaided.
func Commands(id, state string) string {
	if state != "" {
		state = " --state-dir " + QuoteWord(state)
	}
	return plaintext.Line(fmt.Sprintf("sallyport approve %[1]s%[2]s  or  sallyport decline %[1]s%[2]s", id, state), math.MaxInt)
}

// QuoteWord returns word as a shell must be given it, in quotes only if it needs them.
func QuoteWord(word string) string {
	if word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-:") == "" {
		return word
	}
	return plaintext.ShellQuote(word)
}
