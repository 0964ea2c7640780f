package terminal

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// knownState undoes whatever could disguise a question. It does not depend on our reading of the agent's output.
const knownState = "\x18\x1b\\" + // end an unfinished sequence or string
	"\x1b<\x1b[4i\x1b[?2026l" + // leave VT52, printer and frozen-screen modes
	"\x1b[?1047l" + // the main screen
	"\x1b7\x1b[?69l\x1b[r\x1b8\x1b[!p" + // no margins, with the cursor where it was; soft reset
	"\x1b%G\x1b(B\x0f" + // UTF-8 and ASCII
	"\x1b[0m\x1b]104\x1b\\\x1b]110\x1b\\\x1b]111\x1b\\\x1b]8;;\x1b\\\x1b[?5l" + // usual colours, no link
	"\x1b[4l\x1b[?7h\x1b[?25h" + // overwrite, wrap, show the cursor
	"\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?2004l\x1b[>0u\x1b[>4;0m" + // plain keys, no reports
	"\r\n\x1b[J" // nothing below

var (
	privateMode = regexp.MustCompile(`\x1b\[\?([0-9;]{1,64})([hl])`)
	// restoredModes are those that a full-screen program would miss after a question.
	restoredModes = []string{"1049", "1047", "47", "1", "7", "25", "1000", "1002", "1003", "1004", "2004"}
)

// screen is what we know of the agent's effect on the terminal.
type screen struct {
	usesControls bool              // it has written more than plain ASCII
	modes        map[string]string // "h" or "l"; one split between two writes is missed
}

func (s *screen) note(output []byte) {
	s.usesControls = s.usesControls || slices.ContainsFunc(output, func(b byte) bool {
		return b > '~' || b < ' ' && b != '\r' && b != '\n' && b != '\t'
	})
	if !bytes.Contains(output, []byte("\x1b[?")) {
		return
	}
	if s.modes == nil {
		s.modes = map[string]string{}
	}
	for _, match := range privateMode.FindAllSubmatch(output, -1) {
		for mode := range strings.SplitSeq(string(match[1]), ";") {
			if slices.Contains(restoredModes, mode) {
				s.modes[mode] = string(match[2])
			}
		}
	}
}

func (s *screen) reset() string {
	switch {
	case !s.usesControls:
		return ""
	case s.modes["1049"] == "h": // This way out also puts the cursor back.
		return "\x18\x1b\\\x1b[?1049l" + knownState
	}
	return knownState
}

func (s *screen) restore() string {
	if !s.usesControls {
		return ""
	}
	text := "\x1b[<u\x1b[>4m" // the key encodings from before knownState
	for _, mode := range restoredModes {
		// Leaving an alternate screen a second time would move the cursor.
		if state := s.modes[mode]; state == "h" || state == "l" && (mode == "7" || mode == "25") {
			text += "\x1b[?" + mode + state
		}
	}
	return text
}
