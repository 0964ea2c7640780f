package mcp

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
)

// inTerminal gives a command a terminal of its own, as a terminal emulator does, and returns its keyboard.
func inTerminal(t *testing.T, cmd *exec.Cmd) (keyboard *os.File) {
	keyboard, cmd.Stdin = testenv.OpenTerminal(t)
	cmd.SysProcAttr.Setctty = true
	return keyboard
}

// asPerson runs a command of Sallyport's in a new terminal.
func (o *Office) asPerson(t *testing.T, args ...string) string {
	t.Helper()
	cmd := o.home.Sallyport(t, args...)
	inTerminal(t, cmd)
	return testenv.Run(t, cmd, 0)
}

// clientScript starts the server behind a wrapper and a relay, and then runs each line that is typed. The test speaks MCP for it.
const clientScript = `sh -c 'cat | "$@"' sh "$@" <&3 >&4 &
exec 3<&- 4>&-
while read -r line; do eval "$line"; done`

func TestTheClientCannotAnswerByCommandButAPersonCan(t *testing.T) {
	t.Parallel()
	o := NewOffice(t, "")
	requests, toServer, err := os.Pipe()
	testenv.Check(t, err)
	fromServer, replies, err := os.Pipe()
	testenv.Check(t, err)
	cmd := o.home.Command(t, append([]string{"sh", "-c", clientScript, "sh"}, o.Command(t, "--console", "127.0.0.1:0")...)...)
	cmd.ExtraFiles = []*os.File{requests, replies}
	keyboard := inTerminal(t, cmd)
	client := testenv.Start(t, cmd)
	_, _ = requests.Close(), replies.Close()
	c := &Client{}
	c.ClientSession, err = sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.IOTransport{Reader: fromServer, Writer: toServer}, nil)
	testenv.Check(t, err)
	defer func() { _ = c.Close() }()

	typed := 0
	asClient := func(way string, args ...string) string {
		t.Helper()
		typed++
		job := o.home.WriteProgram(t, fmt.Sprint("job", typed), fmt.Sprintf("#!/bin/sh\n%s %s --state-dir %s 2>&1\necho \"status of %d: $?.\"\n",
			testenv.Sallyport(t), strings.Join(args, " "), o.State, typed))
		_, err := fmt.Fprintln(keyboard, strings.ReplaceAll(way, "JOB", job))
		testenv.Check(t, err)
		said, status := client.Output.Next(t, fmt.Sprintf(`status of %d: (\d+)\.`, typed))
		return said + " exit " + status
	}
	held := c.Start(t.Context(), "browser_click", c.showForm(t, "Mine"))
	q := o.Person(t).Await(nil)
	// The pipe holds the job back until the process between it and the client has ended.
	const detached = `mkfifo JOB.go; setsid -f sh -c 'read -r _ < JOB.go; exec %s'; echo > JOB.go`
	for way, why := range map[string]string{
		"JOB":                                 "started by it",
		"setsid -w env -i JOB":                "started by it",
		"script -qc JOB /dev/null </dev/null": "started by it",
		"mkfifo JOB.go; ( (read -r _ < JOB.go; nohup JOB) & ); echo > JOB.go": "client's terminal",
		fmt.Sprintf(detached, "env -i JOB"):                                   "no terminal",
		fmt.Sprintf(detached, "script -qc JOB /dev/null </dev/null"):          "could have started it",
	} {
		testenv.Contains(t, asClient(way, "approve", q.ID), "(own_client)", why, "terminal of their own", "exit 1")
	}
	testenv.Contains(t, asClient("JOB", "pause", q.Run), "exit 0")
	for _, args := range [][]string{{"resume", q.Run}, {"console"}, {"console", "--viewer"}, {"questions", "--picture", q.ID}} {
		testenv.Contains(t, asClient("JOB", args...), "(own_client)", "exit 1")
	}
	link := o.asPerson(t, "console")
	_, code, found := strings.Cut(link, "#")
	if !found || strings.Contains(client.Output.String(), strings.TrimSpace(code)) || strings.Contains(client.Output.String(), "sign-in#") {
		t.Errorf("the person got %q, and the client %q", link, &client.Output)
	}
	o.asPerson(t, "resume", q.Run)
	if open := o.Person(t).Questions(); len(open) != 1 || len(o.Writes()) != 0 {
		t.Fatalf("the origin got %q, and %+v are open", o.Writes(), open)
	}
	o.asPerson(t, "approve", q.ID)
	testenv.Contains(t, (<-held).Worked(t).Text, "Received")

	held = c.Start(t.Context(), "browser_click", c.showForm(t, "Unwanted"))
	testenv.Contains(t, asClient("JOB", "decline", o.Person(t).Await(nil).ID), "exit 0")
	if (<-held).Refused(t, "declined"); len(o.Writes()) != 1 {
		t.Errorf("the origin got %q", o.Writes())
	}
}

// formUser fills in each form with the next choice.
type formUser struct {
	choices chan string
	shown   testenv.Journal[string]
}

func (u *formUser) fillIn(_ context.Context, r *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	u.shown.Add(r.Params.Message)
	select {
	case choice := <-u.choices:
		return &sdk.ElicitResult{Action: "accept", Content: Args{"answer": choice}}, nil
	default:
		return &sdk.ElicitResult{Action: "cancel"}, nil
	}
}

func TestAPersonAnswersInTheClientsForm(t *testing.T) {
	t.Parallel()
	o, user := NewOffice(t, ""), &formUser{choices: make(chan string, 1)}
	o.Forms = user.fillIn
	c := o.Connect(t, "--client-answers=form")
	const fetches = `<p role=tab onclick="fetch('/echo', {method: 'POST', body: 'note=%s'}).then(r => r.text()).then(t => document.body.append(t))">Details</p>`
	for _, step := range []struct{ value, choice string }{{"Form1", "approve"}, {"Form2", "decline"}, {"Fetch1", "approve"}, {"Fetch2", "decline"}, {"Form3", ""}} {
		click := c.showForm(t, step.value)
		if strings.HasPrefix(step.value, "Fetch") {
			click = Args{"ref": c.showHTML(t, fmt.Sprintf(fetches, step.value)).Ref(t, "Details")}
		}
		before := len(user.shown.All())
		if step.choice != "" {
			user.choices <- step.choice
		}
		held := c.Start(t.Context(), "browser_click", click)
		if step.choice == "" { // A form that is dismissed leaves the other ways.
			testenv.Eventually(t, "the form", func() bool { return len(user.shown.All()) > before })
			o.Person(t).Decline(o.Person(t).Await(nil).ID)
		}
		if step.choice == "approve" {
			testenv.Contains(t, (<-held).Worked(t).Text, "Received")
		} else {
			(<-held).Refused(t, "declined")
		}
		if shown := user.shown.All()[before:]; len(shown) != 1 || !testenv.HasAll(shown[0], "POST "+Home+"/echo", step.value+`"`) {
			t.Errorf("%s: the forms were %q", step.value, shown)
		}
	}
	testenv.Check(t, c.Close())
	var sent []string
	for _, a := range o.Origin.Matching(testenv.IsWrite) {
		sent = append(sent, string(a.Body))
	}
	if _, record := o.Record(t); fmt.Sprint(sent) != "[note=Form1 note=Fetch1]" || strings.Count(record, "in the MCP client's form") < 4 {
		t.Errorf("the origin got %q, and the record is %s", sent, record)
	}
}

func TestNoFormIsShownWhereTheClientMayNotAnswer(t *testing.T) {
	t.Parallel()
	user := &formUser{choices: make(chan string, 1)}
	user.choices <- "approve"
	declineByCommand := func(t *testing.T, c *Client, click Args, person *operator.Operator) {
		held := c.Start(t.Context(), "browser_click", click)
		person.Decline(person.Await(nil).ID)
		if (<-held).Refused(t, "declined"); len(user.shown.All()) != 0 {
			t.Errorf("the client was shown %q", user.shown.All())
		}
	}
	for flag, policy := range map[string]string{"none": "", "form": "commits: {self_approval: false}"} {
		o := NewOffice(t, policy)
		o.Forms = user.fillIn
		c := o.Connect(t, "--client-answers="+flag)
		if declineByCommand(t, c, c.showForm(t, "Barred"), o.Person(t)); len(o.Writes()) != 0 {
			t.Errorf("the origin got %q", o.Writes())
		}
	}
	s := newShop(t)
	s.forms = user.fillIn
	c := s.connect(t, s.token(t, "clerk", "author"))
	declineByCommand(t, c, Args{"ref": c.Must(t, "browser_open", Args{"url": shopURL}).Ref(t, "Pay now")}, s.person)
	s.wantWrites(t, "/pay", 0)
}
