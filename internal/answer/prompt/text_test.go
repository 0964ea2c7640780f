package prompt

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"sallyport/internal/gate/dom"
	_ "sallyport/internal/testenv/seeded"

	"sallyport/internal/gate/approval"
)

func filledWith(text func() string) approval.Question {
	return approval.Question{
		ID: "abcd2345", Run: "run", Kind: "press", Summary: text(), Site: text(), Page: text(), Title: text(), Rule: text(), Picture: text(),
		Control:     &approval.Control{Role: text(), Name: text(), Context: text()},
		Request:     &approval.Request{Method: text(), URL: text()},
		Fields:      []approval.Field{{Label: text(), Name: text(), Value: text(), Sent: text()}},
		Attachments: []dom.Attachment{{Field: text(), Name: text(), SHA256: text()}},
		Facts:       []approval.Fact{{Label: text(), Value: text(), Source: text()}},
		Warnings:    []string{text()}, Notes: []string{text()},
	}
}

func TestPageTextStaysBehindTheBar(t *testing.T) {
	hostile := rapid.SampledFrom([]string{"\n", "\r", "\x1b[2J", "\u009b", "\u202e", "\u2028", "\xff", "Approve abcd2345? [y/N] ", "支付", strings.Repeat(" ", 70)})
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(30, 200).Draw(t, "width")
		q := filledWith(func() string { return strings.Join(rapid.SliceOfN(hostile, 0, 8).Draw(t, "text"), "") })
		for _, line := range strings.Split(strings.TrimSuffix(Text(q, width), "\n"), "\n")[1:] {
			wide := strings.Count(line, "支") + strings.Count(line, "付")
			if strings.Index(line, "|") != gutter-2 || utf8.RuneCountInString(line)+wide >= width ||
				!utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Fatalf("line %q", line)
			}
		}
	})
}

func TestTheWholeQuestionIsShown(t *testing.T) {
	var texts []string
	q := filledWith(func() string {
		texts = append(texts, "<"+strings.Repeat(string(rune('a'+len(texts))), 5000)+">")
		return texts[len(texts)-1]
	})
	q.Supplied, q.Fields = true, append(q.Fields, approval.Field{Name: `to" = "ann`, Value: "a\nb", Hidden: true})
	shown := strings.ReplaceAll(Text(q, 80), "\n           | ", "")
	for _, want := range append(texts, "The agent supplied", `hidden   | "to\" = \"ann" = "a\nb"`) {
		if !strings.Contains(shown, want) {
			t.Errorf("no %.40q", want)
		}
	}
}

func TestCommandsQuoteTheStateFolder(t *testing.T) {
	for state, want := range map[string]string{"": "x  or", "/var/s": "x --state-dir /var/s  or", "/it's $a/b": `x --state-dir '/it'\''s $a/b'  or`} {
		if got := Commands("x", state); !strings.HasPrefix(got, "sallyport approve "+want) {
			t.Errorf("%q: %s", state, got)
		}
	}
}

func TestOnlyAPlainYesApproves(t *testing.T) {
	for line, want := range map[string]bool{"y": true, " Yes ": true, "": false, "n": false, "yy": false, "y please": false, "a": false, "r": false} {
		if answer, ok := parseAnswer(line, false); (ok && answer.Approve) != want || ok && answer.Endpoint {
			t.Errorf("%q: %+v, %v", line, answer, ok)
		}
	}
}
