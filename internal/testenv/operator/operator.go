// Package operator plays the person who answers questions, through the real commands.
package operator

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

// Each look starts a process, so they thin out while a client is still starting.
const firstPoll, slowestPoll = 30 * time.Millisecond, 200 * time.Millisecond

// Question is one entry of `sallyport questions --json`. It is declared apart
// from the product's type, so that tests notice a change to that format.
type Question struct {
	ID, Run, Kind, Summary string
	Opened, Expires        time.Time
	Site, Page, Title      string
	Supplied               bool `json:"agent_supplied"`
	Control                struct{ Role, Name, Context string }
	Request                struct{ Method, URL string }
	Held                   []struct{ Method, URL string }
	Background             bool
	Operations             []Operation
	Rule, Picture          string
	Fields                 []Field
	Attachments            []Attachment
	Facts                  []Fact
	Warnings, Notes        []string
	Raw                    string `json:"-"`
}

// Field is a value that would be sent.
type Field struct {
	Label, Name, Value    string
	Hidden, Typed, Folded bool
}

// Operation is what an answer for the rest of the run would cover.
type Operation struct {
	Name, Rule string
	Free       []string
}

// Attachment is a file that would be sent.
type Attachment struct {
	Field, Name, SHA256 string
	Size                int64
}

// Fact is a text that a rule asks to see.
type Fact struct{ Label, Value, Source string }

// Value returns the value of the field with this label or name, or "".
func (q Question) Value(label string) string {
	for _, f := range q.Fields {
		if f.Label == label || f.Name == label {
			return f.Value
		}
	}
	return ""
}

// Operator answers for the processes that use one state folder. The methods
// that return no error fail the test, so call them from its own goroutine.
type Operator struct {
	t                testing.TB
	binary, stateDir string
}

// At returns the operator of a state folder.
func At(t testing.TB, stateDir string) *Operator {
	t.Helper()
	return &Operator{t: t, binary: testenv.Sallyport(t), stateDir: stateDir}
}

// Try runs a command, such as Try("approve", id), and returns its standard output.
// If it fails, the error wraps the *exec.ExitError and quotes all that was printed.
func (o *Operator) Try(command string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), testenv.Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, o.binary, append([]string{command, "--state-dir", o.stateDir}, args...)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("sallyport %s %s: %w: %s%s", command, strings.Join(args, " "), err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

func (o *Operator) must(command string, args ...string) string {
	o.t.Helper()
	out, err := o.Try(command, args...)
	if err != nil {
		o.t.Fatal(err)
	}
	return out
}

// TryQuestions returns the open questions of every run.
func (o *Operator) TryQuestions() ([]Question, error) {
	out, err := o.Try("questions", "--json")
	if err != nil {
		return nil, err
	}
	var entries []json.RawMessage
	if err := json.Unmarshal([]byte(out), &entries); err != nil {
		return nil, fmt.Errorf("sallyport questions --json printed %q: %w", out, err)
	}
	questions := make([]Question, len(entries))
	for i, entry := range entries {
		questions[i].Raw = string(entry)
		if err := json.Unmarshal(entry, &questions[i]); err != nil {
			return nil, err
		}
	}
	return questions, nil
}

// Questions is TryQuestions where that has to succeed.
func (o *Operator) Questions() []Question {
	o.t.Helper()
	questions, err := o.TryQuestions()
	if err != nil {
		o.t.Fatal(err)
	}
	return questions
}

// Await returns the first open question, now or later, that matches. A nil match takes any.
func (o *Operator) Await(match func(Question) bool) Question {
	o.t.Helper()
	var open []Question
	for began := time.Now(); time.Since(began) < testenv.Patience; time.Sleep(min(firstPoll+time.Since(began)/4, slowestPoll)) {
		open = o.Questions()
		for _, q := range open {
			if match == nil || match(q) {
				return q
			}
		}
	}
	o.t.Fatalf("the question was never asked; open now: %+v", open)
	return Question{}
}

// Approve approves a question, and returns what the command printed.
func (o *Operator) Approve(id string, flags ...string) string {
	o.t.Helper()
	return o.must("approve", append([]string{id}, flags...)...)
}

// ApproveInVain gives an approval that must let nothing through, and returns what the command said as it failed.
func (o *Operator) ApproveInVain(id string) string {
	o.t.Helper()
	out, err := o.Try("approve", id)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		o.t.Fatalf("want exit status 1, got %v: %s", err, out)
	}
	return err.Error()
}

// Decline declines a question, and returns what the command printed.
func (o *Operator) Decline(id string, flags ...string) string {
	o.t.Helper()
	return o.must("decline", append([]string{id}, flags...)...)
}

// Report returns what `sallyport report` prints for a run. Use Try if it may exit non-zero.
func (o *Operator) Report(run string, flags ...string) string {
	o.t.Helper()
	return o.must("report", append([]string{run}, flags...)...)
}
