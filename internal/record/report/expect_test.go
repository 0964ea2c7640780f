package report

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"sallyport/internal/gate/dom"

	"golang.org/x/text/encoding/unicode"
)

func utf16(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

func TestExpectFilesKeepValuesAsTextHoweverTheyAreSaved(t *testing.T) {
	const plain = "金额: 1.10\nCost centre: 007\nAgree: no\nTags: [a/b, 😀]\nNote:\n"
	want := []Expectation{
		{"金额", []string{"1.10"}}, {"Cost centre", []string{"007"}}, {"Agree", []string{"no"}},
		{"Tags", []string{"a/b", "😀"}}, {"Note", []string{""}},
	}
	for name, text := range map[string]string{
		"plain":        plain,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"merged":       "<<: [{Agree: yes, Note: ''}, {Note: x}]\n" + strings.TrimSuffix(plain, "Note:\n"),
		"markers":      "---\n# a comment\n" + plain + "---\n",
		"UTF-16":       utf16(plain, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":     utf16(plain, unicode.BigEndian, unicode.UseBOM),
		"JSON":         "{\n\t\"金额\":1.10,\"Cost centre\":\"007\",\"Agree\":\"no\",\"Tags\":[\"a\\/b\",\"\\ud83d\\ude00\"],\"Note\":null}",
	} {
		if got, s := parseExpect([]byte(text)); s != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, %v", name, got, s)
		}
	}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		if _, s := parseExpect([]byte(utf16(plain, order, unicode.IgnoreBOM))); s == nil || !strings.Contains(s.text, "UTF-16 without a byte order mark") {
			t.Errorf("without a byte order mark: %v", s)
		}
	}
}

func TestMistakesInAnExpectFileNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "1: nothing is expected",
		"A: 1\nB:\u00a02\nC: 3":           "2: not valid YAML or JSON; the colon is followed by a special space",
		"{}":                              "1: nothing is expected",
		"Amount:12":                       "1: expected labels with values",
		"- a\n- b":                        "1: expected labels with values",
		"A: 1\nB: 2\n\"a :\": 3":          "3: the label \"a :\" is repeated (first on line 1)",
		"{\"A\": 1,\n\"A\": 2}":           "2: the label \"A\" is repeated",
		"A: 1\nB:\n  C: 2":                "3: a value must be text",
		"A: 1\nB: x: y":                   "2: not valid YAML",
		"A: 1\n---\nB: 2":                 "2: a second YAML document",
		"A: 1\nB: *x":                     "2: put a value that starts with *",
		"A: 1\nB: !x":                     "2: put a value that starts with *, & or !",
		"A: 1\nOrder: #123":               "2: a comment stands in place of the value",
		"{A: 1,200}":                      "1: a label has no value",
		"A: 1\nB: caf\xe9":                "2: this line is not valid UTF-8",
		"A: 1\n\"*\": 2":                  "2: a label must be plain text",
		strings.Repeat("#", 1<<20) + "\n": "1: the file is larger",
	} {
		if got, s := parseExpect([]byte(text)); s == nil || !strings.HasPrefix(fmt.Sprintf("%d: %s", s.line, s.text), want) {
			t.Errorf("%.40q: got %q, %v; want %s", text, got, s, want)
		}
	}
}

func text(label, name, value string) dom.Field {
	return dom.Field{Label: label, Name: name, Value: value, Values: []string{value}, Type: "text"}
}

var sampleForms = []dom.FormState{
	{URL: "https://a.test/?token=sekrit", Key: "newsletter", Fields: []dom.Field{text("Email", "news", "")}},
	{URL: "https://a.test/", Key: "claim", Touched: true, Fields: []dom.Field{
		text("Total  amount: *", "total", "1.10"), text("Email", "email", "a@a.test"), text("Empty", "empty", ""),
		text("Date", "from", "1"), text("Date", "to", "2"), text("Card number", "pan", "4111 1111 1111 1111"),
		{Label: "Approver", Name: "by", Value: "Finance office", Values: []string{"fin"}, Type: "select"},
		{Label: "Tags", Name: "tags", Value: "Rail, Hotel", Values: []string{"r", "h"}, Type: "select"},
		{Label: "Agree", Name: "agree", Value: "unchecked", Type: "checkbox"},
		{Label: "Word", Name: "word", Secret: true},
	}},
}

func TestCompare(t *testing.T) {
	for line, problem := range map[string]string{
		"TOTAL AMOUNT: 1.10":               "",
		"total: 1.10":                      "",
		"total: 1.1":                       `expected "1.1", found "1.10"`,
		"Email: a@a.test":                  "",
		"Email: A@a.test":                  "expected",
		"Empty:":                           "",
		"total:":                           "expected",
		"Approver: Finance office":         "",
		"Approver: Finance\u00a0office":    "",
		"Approver: fin":                    "",
		"Tags: [Hotel, Rail]":              "",
		"Tags: [h, r]":                     "",
		"Tags: Rail":                       "expected",
		"Agree: false":                     "",
		"Agree: true":                      "expected",
		"Date: 1":                          `2 fields have this label or name; use a name that only one has: "from", "to"`,
		"from: 1":                          "",
		"Amount: 1.10":                     `no field has this label or name; there are "Total  amount: *"`,
		"Card number: 4111 1111 1111 1111": "",
		"Card number: 4111 2222 1111 1111": "the value differs in a part that is not shown",
		"Card number: '****1111'":          "the value differs in a part that is not shown",
		"Word: hunter2":                    "a password or the like is never read",
		"Password: hunter2":                "no field",
	} {
		expect, s := parseExpect([]byte(line))
		if s != nil {
			t.Fatal(line, s)
		}
		c := Compare(expect, sampleForms)[0]
		if c.OK != (problem == "") || !strings.HasPrefix(c.Problem, problem) {
			t.Errorf("%s: got %+v", line, c)
		}
		if stored, _ := json.Marshal(c); strings.Contains(string(stored), "4111") || strings.Contains(string(stored), "hunter2") {
			t.Errorf("%s: not masked: %s", line, stored)
		}
	}
}
