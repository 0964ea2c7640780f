package cli

import "strings"

// listFlag takes names with commas or line ends between them, and may be repeated.
// pflag's own list reads its value as CSV, and drops every line but the first.
type listFlag []string

func (l *listFlag) Set(value string) error {
	for name := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == '\n' || r == '\r' }) {
		if name = strings.TrimSpace(name); name != "" {
			*l = append(*l, name)
		}
	}
	return nil
}

func (l *listFlag) String() string { return strings.Join(*l, ",") }

// Type is the name by which shell completion knows that a flag may be repeated.
func (*listFlag) Type() string { return "stringSlice" }
