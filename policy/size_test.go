package policy

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// largePolicies are ways to fill a file. Each has a start, an item that is repeated with its number, and an end.
var largePolicies = []struct{ name, start, item, end string }{
	{"rules", "actions:\n", "- name: rule-%[1]d\n  verdict: ask\n  press: {role: button, name: [Submit claim %[1]d, Send claim %[1]d], near: Claim number %[1]d, path: /app/claims/%[1]d/edit}\n" +
		"  request:\n    method: POST\n    path: /api/v1/tenant%[1]d/claims/*/submit\n    fields: {action: submit%[1]d, kind: [travel, meals]}\n  facts: {total: \"#total\", approver: .approver}\n", ""},
	{"long paths", "actions:\n", "- {name: r%[1]d, verdict: ask, press: {name: [Pay, Send, Order], path: /r%[1]d" + strings.Repeat("/claims", 60) + "}}\n", ""},
	{"one path", "actions:\n", "- {name: r%[1]d, verdict: allow, request: {path: /graphql, graphql: mutation save%[1]d}}\n", ""},
	{"names", "actions:\n- name: r\n  verdict: ask\n  press:\n    path: " + strings.Repeat("/a", 60) + "\n    near: [A, B, C, D]\n    name:\n", "    - Submit claim %d\n", ""},
	{"certificates", "upstream:\n  client_certificates:\n", "  - {host: h%d.b.test, cert_file: c.pem}\n", ""},
	{"one line", "access: {groups: [", "group %d, ", "last]}\n"},
}

func largePolicy(start, item, end string, items int) string {
	var text strings.Builder
	text.WriteString("version: 1\nname: large\nhosts: {write: [a.test], read: ['*.b.test'], allow_wildcards: true}\n" + start)
	for i := 0; i < items && text.Len() < MaxFileSize-2*len(item); i++ {
		fmt.Fprintf(&text, item, i)
	}
	return text.String() + end
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAPolicyHoldsMemoryInProportionToItsFile(t *testing.T) {
	const perByte = 40
	for _, c := range largePolicies {
		text := largePolicy(c.start, c.item, c.end, 500)
		mustParse(t, largePolicy(c.start, c.item, c.end, 1)) // for what is built once
		before := liveBytes()
		p := mustParse(t, text)
		if got := (liveBytes() - before) / len(text); got > perByte {
			t.Errorf("%s: it holds %d bytes for each of the file's, want at most %d", c.name, got, perByte)
		}
		runtime.KeepAlive(p)
	}
}

func BenchmarkParseLarge(b *testing.B) {
	for _, c := range largePolicies {
		items := MaxFileSize
		if strings.Contains(c.item, "verdict") {
			items = maxRules
		}
		text := largePolicy(c.start, c.item, c.end, items)
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				mustParse(b, text)
			}
		})
	}
}
