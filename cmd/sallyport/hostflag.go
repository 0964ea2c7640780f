package main

import "strings"

// hostList is a flag that takes hosts with commas or line ends between them, and may be repeated.
// pflag's own list reads its value as CSV, and drops every line but the first.
type hostList []string

func (l *hostList) Set(value string) error {
	for host := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == '\n' || r == '\r' }) {
		if host = strings.TrimSpace(host); host != "" {
			*l = append(*l, host)
		}
	}
	return nil
}

func (l *hostList) String() string { return strings.Join(*l, ",") }

// Type is the name by which shell completion knows that a flag may be repeated.
func (*hostList) Type() string { return "stringSlice" }
