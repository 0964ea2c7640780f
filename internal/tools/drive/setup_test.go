package drive_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"sallyport/cdpgate/cdpclient"
	"sallyport/cdpgate/frame"
	"sallyport/internal/gate/approval"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
	"sallyport/internal/tools/drive"
	"sallyport/policy"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// rig is a driver, behind a real `serve`, and a site whose pages each case writes.
type rig struct {
	*drive.Browser
	origin *testenv.Origin
	serve  *cdptest.Serve
	pages  sync.Map
}

func newRig(t *testing.T, morePolicy, stateDir string) *rig {
	var args []string
	if stateDir != "" {
		args = []string{"--state-dir", stateDir}
	}
	r := &rig{}
	r.origin = testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch req.URL.Path {
		case "/poll":
			<-req.Context().Done()
		case "/slow":
			time.Sleep(400 * time.Millisecond)
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		page, _ := r.pages.LoadOrStore(req.URL.Path, "<h1>Arrived</h1>")
		_, _ = io.WriteString(w, "<!doctype html>"+page.(string))
	}))
	r.serve = cdptest.StartServe(t, "version: 1\nname: drive\nhosts: {write: [app.test, other.test]}\nallow: {popups: [app.test]}\n"+
		"commits: {hold: 0s}\n"+testenv.AnyBrowser(t)+morePolicy+r.origin.Upstream("app.test", "other.test"), args...)
	conn, err := cdpclient.Dial(within(t), r.serve.NewAddress(t), frame.MaxMessage)
	testenv.Check(t, err)
	r.Browser, err = drive.Connect(within(t), conn)
	testenv.Check(t, err)
	t.Cleanup(r.Close)
	person := r.person(t)
	r.Watch(func() (open []approval.Question, changed <-chan struct{}) {
		listed, _ := person.TryQuestions()
		for _, q := range listed {
			open = append(open, approval.Question{ID: q.ID, Expires: q.Expires})
		}
		soon := make(chan struct{})
		time.AfterFunc(100*time.Millisecond, func() { close(soon) })
		return open, soon
	})
	return r
}

func storeSecret(t *testing.T, stateDir, name string) {
	cmd := exec.Command(testenv.Sallyport(t), "secret", "set", "--state-dir", stateDir, name)
	cmd.Stdin = strings.NewReader("ada\ncorrect-horse-battery\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
}

func within(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience/2)
	t.Cleanup(cancel)
	return ctx
}

func (r *rig) person(t *testing.T) *operator.Operator { return operator.At(t, r.serve.StateDir) }

func (r *rig) show(t *testing.T, page string) {
	t.Helper()
	path := "/" + strings.ToLower(t.Name())
	r.pages.Store(path, page)
	testenv.Check(t, r.Open(within(t), "https://app.test"+path))
	r.text(t)
}

func (r *rig) text(t *testing.T) string {
	t.Helper()
	o, err := r.Read(within(t))
	testenv.Check(t, err)
	return o.Page(1)
}

func (r *rig) ref(t *testing.T, name string) string {
	t.Helper()
	for _, e := range r.Last().Elements() {
		if e.Locator.Name == name {
			return e.Ref
		}
	}
	t.Fatalf("no %q in\n%s", name, r.Last().Page(1))
	return ""
}

func (r *rig) click(t *testing.T, name string) error {
	t.Helper()
	return r.Click(within(t), r.ref(t, name))
}

func (r *rig) where(t *testing.T) drive.Place {
	t.Helper()
	place, err := r.Where(within(t))
	testenv.Check(t, err)
	return place
}

func (r *rig) wantWrites(t *testing.T, path string, bodies ...string) {
	t.Helper()
	var got []string
	for _, a := range r.origin.Arrivals() {
		if a.Method == http.MethodPost && a.Path == path {
			got = append(got, string(a.Body))
		}
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", bodies) {
		t.Fatalf("%s got %q, want %q", path, got, bodies)
	}
}

// asking starts a call, and returns its question and a way to await its end. leave ends its context first.
func (r *rig) asking(t *testing.T, call func(context.Context) error) (id string, end func(leave bool) error) {
	t.Helper()
	ctx, cancel := context.WithCancel(within(t))
	t.Cleanup(cancel)
	ended := make(chan error, 1)
	go func() { ended <- call(ctx) }()
	testenv.Eventually(t, "a question", func() bool {
		if len(ended) > 0 {
			t.Fatal("the call ended with no question: ", <-ended)
		}
		return len(r.person(t).Questions()) > 0
	})
	return r.person(t).Await(nil).ID, func(leave bool) error {
		if leave {
			cancel()
		}
		return <-ended
	}
}

func wantRefusal(t *testing.T, err error, reason policy.Reason, words ...string) {
	t.Helper()
	if refusal, ok := errors.AsType[*drive.Refusal](err); !ok || refusal.Reason != reason {
		t.Fatalf("got %v, want %s", err, reason)
	}
	testenv.Contains(t, err.Error(), words...)
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", words)
	}
	testenv.Contains(t, err.Error(), words...)
}
