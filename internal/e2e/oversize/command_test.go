package oversize

import (
	"fmt"
	"strings"
	"testing"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/internal/testenv"
)

const (
	head        = "version: 1\nname: p\n"
	smallPolicy = head + "hosts: {write: [app.test]}\n"
)

func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

// Each script runs in a folder that holds the policy p.yaml, the file "in" and the record of a run r.
// `endless X` writes X without end.
func TestCommandsRefuseOversizeInput(t *testing.T) {
	const (
		check   = "sallyport check in"
		harHead = `{"log":{"entries":[{"request":{"method":"GET","url":"https://a.test/","headers":[`
	)
	for _, c := range []struct {
		name, script, in, want string
		capMiB                 uint64 // 0 for 128
	}{
		{name: "policy file", script: "sallyport check /dev/zero", want: "larger than 4 MB"},
		{name: "alias bomb", script: check, in: head + "a0: &a0 [x, x]\n" + numbered(60, "a%[2]d: &a%[2]d [*a%[1]d, *a%[1]d]\n"), want: "aliases expand to more than 8 MB"},
		{name: "nested brackets", script: check, in: head + "hosts: " + strings.Repeat("[", 3*mib), want: "max depth"},
		{name: "nested lists", script: check, in: strings.Repeat("- ", mib), want: "max depth"},
		{name: "hosts", script: check, in: head + "hosts:\n  read:\n" + numbered(10_001, "  - h%[1]d.test\n"), want: "more than 10000 hosts"},
		{name: "a file full of values", script: check, in: smallPolicy + "actions: [" + strings.Repeat("a,", 2*mib-100) + "a]", want: "more than 10000 entries", capMiB: 1024},
		{name: "rules", script: check, in: smallPolicy + "actions:\n" + strings.Repeat("- {}\n", 10_001), want: "more than 10000 entries"},
		{name: "queries", script: check, in: smallPolicy + "queries:\n" + strings.Repeat("- {}\n", 10_001), want: "more than 10000 entries"},
		{name: "one value", script: check, in: smallPolicy + "browser: {path: " + strings.Repeat("x", 4097) + "}", want: "4096"},
		{name: "path pattern", script: check, in: smallPolicy + "queries: [{host: app.test, path: " + strings.Repeat("/a", 65) + "}]", want: "too many segments"},
		{name: "policies", script: "mkdir d; cd d; touch $(seq -f %g.yaml 257); sallyport serve --policy .", want: "more than 256 policies"},
		{name: "deny list size", script: "sallyport check p.yaml --deny-list /dev/zero", want: "larger than 64 MB", capMiB: 192},
		{name: "deny list hosts", script: "seq -f h%.0f.test 1000001 >in; sallyport check p.yaml --deny-list in", want: "more than 1000000 hosts", capMiB: 256},
		{name: "token file", script: "endless x | sallyport serve --policy p.yaml --token-file /dev/stdin", want: "512"},
		{name: "expect file", script: "sallyport run --policy p.yaml --expect /dev/zero -- true", want: "larger than 1 MiB"},
		{name: "expect labels", script: "sallyport run --policy p.yaml --expect in -- true", in: numbered(2001, "label %d: %d\n"), want: "more than 2000 labels"},
		{name: "secret", script: "endless x | sallyport secret set app", want: "16 KiB"},
		{name: "record line, verified", script: "truncate -s 8G state/runs/r/audit.jsonl; sallyport audit verify r", want: "line 1 is longer"},
		{name: "record line, shown", script: "truncate -s 8G state/runs/r/audit.jsonl; sallyport audit show r", want: "line 1 is longer"},
		{name: "record line, learnt from", script: "truncate -s 8G state/runs/r/audit.jsonl; sallyport learn r", want: "line 1 is longer"},
		{name: "HAR nesting", script: `{ cat in; endless '['; } | sallyport learn --har -`, in: `{"log":{"pages":`, want: "cannot be read as a HAR"},
		{name: "HAR number", script: `{ cat in; endless 1 | head -c 100M; } | sallyport learn --har -`, in: `{"log":{"pages":`, want: "cannot be read as a HAR", capMiB: 64},
		{name: "HAR blanks", script: `{ cat in; endless ' ' | head -c 100M; } | sallyport learn --har -`, in: `{"log":{"pages":`, want: "cannot be read as a HAR", capMiB: 64},
		{name: "HAR header", script: `{ cat in; yes 1, | head -c 15M; } | sallyport learn --har -`, in: harHead + `{"value":[`, want: "cannot be read as a HAR", capMiB: 64},
		{name: "MCP message on stdio", script: `{ cat in; endless x; } | sallyport mcp --policy p.yaml`, in: `{"jsonrpc":"2.0","id":1,"method":"`, want: "16 MiB"},
		{
			name: "CDP message on the pipe", want: "larger than 256 MiB", capMiB: 512,
			script: `sallyport run --policy p.yaml -- sh -c 'tr "\0" x </dev/zero | "$CHROME_PATH" --headless --remote-debugging-pipe 3<&0 4>/dev/null; exit 1'`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.capMiB == 0 {
				c.capMiB = 128
			}
			output, status := runCapped(t, c.capMiB*mib, c.script, c.in)
			// Go's own end for lack of memory has status 2 and a trace; the kernel's has 137.
			if status == 0 || status > 125 || !strings.Contains(output, c.want) || strings.Contains(output, "goroutine ") || len(output) > 2*kib {
				t.Errorf("status %d; want a short refusal with %q, got:\n%.2000s", status, c.want, output)
			}
		})
	}
}

func TestTheLargestPolicyLoadsUnderTheCap(t *testing.T) {
	policy := head + "hosts:\n  write:\n" + numbered(10_000, "  - h%[1]d.test\n") + "actions:\n" +
		numbered(10_000, "- {name: r%[1]d, verdict: ask, request: {host: h%[1]d.test, method: POST, path: /a/*}, press: {host: h%[1]d.test, name: Save}}\n")
	if output, status := runCapped(t, 192*mib, "sallyport check in", policy); status != 0 {
		t.Errorf("status %d: %.2000s", status, output)
	}
}

func runCapped(t *testing.T, size uint64, script, in string) (output string, status int) {
	home := testenv.NewHome(t)
	home.Write(t, "in", in)
	home.Write(t, "p.yaml", fmt.Sprintf("%sbrowser: {path: %q}", smallPolicy, testenv.HeadlessShell(t)))
	record, err := audit.Create(home.State(), "r", encode.Event)
	testenv.Check(t, err)
	testenv.Check(t, record.Close())

	applyCap := memoryCap(t, size)
	// The shell waits for the end of its input, which comes once it is capped.
	const prelude = `read -r _; program=$0
sallyport() { "$program" "$@"; }
endless() { tr '\0' "$1" </dev/zero; }
`
	shell := testenv.Start(t, home.Command(t, "sh", "-c", prelude+script, testenv.Sallyport(t)))
	applyCap(shell.Pid)
	testenv.Check(t, shell.Stdin.Close())
	status = shell.Status(t, testenv.Patience)
	return shell.Output.String(), status
}
