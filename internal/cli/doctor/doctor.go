// Package doctor tries what a run needs of this machine and of its policies, and gives a fix for each failure.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"sallyport/internal/run/chromium"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
	"sallyport/sandbox/cgroup"
	"sallyport/sandbox/remedy"
)

const maxLine = 2000 // characters

// Status is the outcome of a check. Only Failed stops a run.
type Status string

// The outcomes.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Finding is one line of the diagnosis.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Policy is a policy file, or why it did not load.
type Policy struct {
	File   string
	Policy *policy.Policy
	Err    error
}

// Doctor examines the machine as the current user.
type Doctor struct {
	StateDir   string
	ForService bool // the policies are the system service's, which has a cgroup of its own
	Policies   []Policy
	TryBrowser func(context.Context, chromium.Binary) error
}

// Examine runs every check, whatever the earlier ones found.
func (d Doctor) Examine(ctx context.Context) []Finding {
	kind, err := cgroup.CheckLimits() // First: it may move this process, which must have no children then.
	lacks, _ := errors.AsType[*cgroup.LimitsError](err)
	box := checkNamespaces(ctx)
	findings := []Finding{box, checkCgroups(kind, lacks), checkState(d.StateDir)}
	for _, path := range d.browserPaths() {
		findings = append(findings, d.checkBrowser(ctx, path, box.Status == OK)...)
	}
	if len(d.Policies) == 0 {
		findings = append(findings, Finding{Check: "policy", Status: Skipped, Detail: "none was given; name one with --policy"})
	}
	for _, p := range d.Policies {
		findings = append(findings, d.checkPolicy(p, lacks)...)
	}
	return findings
}

// browserPaths lists each browser.path in use once. "" stands for the default browser.
func (d Doctor) browserPaths() (paths []string) {
	for _, p := range d.Policies {
		if p.Err == nil && !slices.Contains(paths, p.Policy.Browser.Path) {
			paths = append(paths, p.Policy.Browser.Path)
		}
	}
	if len(paths) == 0 {
		return []string{""}
	}
	return paths
}

// failure takes the fix from an error of the usual form, "what is wrong; what to do", and otherwise gives fallback.
func failure(check string, err error, fallback string) Finding {
	if forbidden, ok := errors.AsType[*remedy.ForbiddenError](err); ok {
		return Finding{check, Failed, "this system forbids the box: " + forbidden.Err.Error(), forbidden.Remedy}
	}
	first, rest, _ := strings.Cut(err.Error(), "\n")
	detail, fix, advised := strings.Cut(first, "; ")
	if !advised {
		fix = fallback
	}
	return Finding{check, Failed, strings.TrimSpace(detail + "\n" + rest), fix}
}

// Count returns how many findings have a status.
func Count(findings []Finding, status Status) (n int) {
	for _, f := range findings {
		if f.Status == status {
			n++
		}
	}
	return n
}

// Print writes the findings for a person.
func Print(out io.Writer, findings []Finding) error {
	var text strings.Builder
	for _, f := range findings {
		lines := strings.Split(f.Detail, "\n")
		if f.Fix != "" {
			lines = append(lines, "fix: "+f.Fix)
		}
		for _, line := range lines {
			fmt.Fprintf(&text, "%-8s %-11s %s\n", f.Status, f.Check, plaintext.Line(line, maxLine))
			f.Status, f.Check = "", ""
		}
	}
	fmt.Fprintf(&text, "\nfailures: %d, warnings: %d\n", Count(findings, Failed), Count(findings, Warning))
	_, err := io.WriteString(out, text.String())
	return err
}
