package drive_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/tools/drive"
	"sallyport/policy"
)

func wantLeft(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want the context's error", err)
	}
}

func TestHeldCommitsAreSentOnceAndOnlyToACallerWhoWaits(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", "")
	clicking := func(t *testing.T, name string) func(context.Context) error {
		ref := r.ref(t, name)
		return func(ctx context.Context) error { return r.Click(ctx, ref) }
	}

	t.Run("left", func(t *testing.T) {
		r.show(t, `<form method=post action=/left><input name=sum value=5><button onmousedown="document.body.append('Touched')">Pay</button></form>`)
		id, end := r.asking(t, clicking(t, "Pay"))
		wantLeft(t, end(true))
		r.person(t).Approve(id)
		if text := r.text(t); len(r.Last().Elements()) != 2 || strings.Contains(text, "Touched") {
			t.Fatal("the press was delivered:\n", text)
		}
		r.wantWrites(t, "/left")
		testenv.Check(t, r.click(t, "Pay"))
		r.wantWrites(t, "/left", "sum=5")
		testenv.Contains(t, r.text(t), "Arrived")
	})

	t.Run("enter", func(t *testing.T) {
		r.show(t, `<form method=post action=/enter><input name=sum aria-label=Sum><button>Pay</button></form>`)
		ref := r.ref(t, "Sum")
		id, end := r.asking(t, func(ctx context.Context) error { return r.Type(ctx, ref, "6", true) })
		r.person(t).Approve(id)
		testenv.Check(t, end(false))
		r.wantWrites(t, "/enter", "sum=6")
	})

	t.Run("declined", func(t *testing.T) {
		r.show(t, `<form method=post action=/declined><button style="position:fixed;inset:0">Pay</button></form>`)
		id, end := r.asking(t, func(ctx context.Context) error {
			return r.Perform(ctx, []drive.Gesture{{Kind: "down", X: 9, Y: 9}, {Kind: "up", X: 9, Y: 9}})
		})
		r.person(t).Decline(id)
		wantRefusal(t, end(false), policy.ReasonDeclined)
		r.wantWrites(t, "/declined")
	})

	t.Run("request", func(t *testing.T) {
		r.show(t, `<span role=tab onclick="fetch('/one', {method: 'POST', body: 'a'})">One</span> <span role=tab onclick="fetch('/two', {method: 'POST', body: 'b'}).then((r) => r.text())">Two</span>`)
		id, end := r.asking(t, clicking(t, "One"))
		r.person(t).Decline(id)
		wantRefusal(t, end(false), policy.ReasonDeclined, "/one")
		r.wantWrites(t, "/one")
		r.text(t)
		id, end = r.asking(t, clicking(t, "Two"))
		wantLeft(t, end(true))
		r.person(t).Approve(id)
		testenv.Check(t, r.click(t, "Two"))
		r.wantWrites(t, "/two", "b")
	})

	t.Run("late", func(t *testing.T) {
		r.show(t, `<span role=tab onclick="fetch('/paid', {method: 'POST', body: 'p'}).then(() => fetch('/poll', {signal: AbortSignal.timeout(1500)}))">Three</span>`)
		id, end := r.asking(t, clicking(t, "Three"))
		r.person(t).Approve(id)
		testenv.Eventually(t, "the read that follows the write", func() bool {
			arrivals := r.origin.Arrivals()
			return arrivals[len(arrivals)-1].Path == "/poll"
		})
		wantLeft(t, end(true))
		testenv.Check(t, r.click(t, "Three")) // A second press would wait for a second approval.
		r.wantWrites(t, "/paid", "p")
	})

	t.Run("confirm", func(t *testing.T) {
		r.show(t, `<span role=tab onclick="confirm('Sure?') && fetch('/confirm', {method: 'POST', body: 'c'})">Old</span>`)
		testenv.Check(t, r.click(t, "Old"))
		wantRefusal(t, r.Answer(within(t), true, ""), policy.ReasonUnanswered) // This rig's policy holds no command.
		r.person(t).Approve(r.person(t).Await(nil).ID)
		r.origin.WaitFor(t, testenv.WriteTo("/confirm"))
		r.wantWrites(t, "/confirm", "c")
	})

	t.Run("paused", func(t *testing.T) {
		r.show(t, `<a href=/during>Link</a>`)
		run := r.person(t).Runs()[0].ID
		r.person(t).Pause(run)
		for _, call := range []func(context.Context) error{clicking(t, "Link"), func(ctx context.Context) error { return r.Open(ctx, "https://app.test/during") }} {
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			wantLeft(t, call(ctx))
			cancel()
		}
		r.person(t).Resume(run)
		testenv.Contains(t, r.text(t), "Link")
		testenv.Check(t, r.click(t, "Link"))
		testenv.Contains(t, r.text(t), "Arrived")
	})
}

func TestSignIn(t *testing.T) {
	t.Parallel()
	state := testenv.NewHome(t).State()
	storeSecret(t, state, "app")
	r := newRig(t, "credentials: [{secret: app, host: app.test}]\n", state)
	signIn := func(ctx context.Context) error { return r.SignIn(ctx, "app") }

	t.Run("together", func(t *testing.T) {
		r.show(t, `<form><input aria-label=Search><button>Go</button></form><form method=post action=/in><input name=u type=email>
			<input name=p type=password><button type=button>Show</button><button>Enter the site</button></form>`)
		id, end := r.asking(t, signIn)
		r.person(t).Approve(id)
		testenv.Check(t, end(false))
		r.wantWrites(t, "/in", "u=ada&p=correct-horse-battery")
	})

	t.Run("steps", func(t *testing.T) {
		r.pages.Store("/first", `<form method=post action=/second><input name=p type=password><button>Sign in</button></form>`)
		r.show(t, `<form method=post action=/first><input name=username><button>Next</button></form>`)
		id, end := r.asking(t, signIn)
		r.person(t).Approve(id)
		r.person(t).Approve(r.person(t).Await(nil).ID)
		testenv.Check(t, end(false))
		r.wantWrites(t, "/first", "username=ada")
		r.wantWrites(t, "/second", "p=correct-horse-battery")
	})

	t.Run("unclear", func(t *testing.T) {
		wantError(t, signIn(within(t)), "no password or user field")
		r.show(t, `<form method=post><input type=password aria-label=New><input type=password aria-label=Again><button>Save</button></form>`)
		wantRefusal(t, signIn(within(t)), policy.ReasonAmbiguousElement, "New", "Again")
	})
}
