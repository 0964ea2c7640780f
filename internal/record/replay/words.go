package replay

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"sallyport/audit"
	"sallyport/internal/record/report"
	"sallyport/internal/text/plaintext"
	"sallyport/internal/text/weburl"
)

const (
	maxText  = 1000 // runes of an address, a message or a value
	maxLabel = 120  // runes of a name
)

func short(text string) string { return plaintext.Line(text, maxText) }

func label(text string) string { return plaintext.Line(text, maxLabel) }

func detail(e audit.Entry, key string) string { return scalar(e.Detail[key]) }

func scalar(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case json.Number:
		return v.String()
	}
	return ""
}

func number(e audit.Entry, key string) int {
	n, _ := strconv.ParseFloat(detail(e, key), 64)
	return int(math.Round(n))
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// place is an address as a person would say it: no https, query or lone slash.
func place(address string) string {
	return label(strings.TrimSuffix(strings.TrimPrefix(report.WithoutQuery(address), "https://"), "/"))
}

func host(address string) string {
	if u, err := weburl.Parse(address); err == nil && u.Host != "" {
		return label(u.Host)
	}
	return place(address)
}

func quoted(name string) string { return "“" + name + "”" }

// subject is what a line's request, command or attempt was.
func subject(e audit.Entry) string { return strings.TrimSpace(label(e.Method) + " " + place(e.URL)) }

// target names what a line's input landed on, as well as the line tells.
func target(e audit.Entry) string {
	role, name := label(detail(e, "role")), label(detail(e, "name"))
	switch {
	case name != "":
		return strings.TrimSpace(role + " " + quoted(name))
	case e.Detail["x"] != nil && role != "":
		return fmt.Sprintf("the %s at %d, %d", role, number(e, "x"), number(e, "y"))
	case e.Detail["x"] != nil:
		return fmt.Sprintf("at %d, %d", number(e, "x"), number(e, "y"))
	case role != "":
		return "the " + role
	}
	return "a control"
}
