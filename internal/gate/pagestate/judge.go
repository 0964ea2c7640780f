// Package pagestate holds what the CDP gate and the arbiter tell each other: presses, tabs, and who sent a request.
package pagestate

import (
	"context"
	"time"

	"sallyport/internal/gate/dom"
	"sallyport/policy"
)

// Judge decides the commits that the CDP gate catches. Only DecidePress may wait.
type Judge interface {
	// DecidePress decides a press, and asks a person if it must. ctx ends when the client leaves.
	DecidePress(ctx context.Context, p Press) PressDecision
	// Senders is told of each act, and of the requests that follow.
	Senders() *Senders
	// Loaded says that the tab shows a new document.
	Loaded(tab Tab, url string)
}

// Press is a commit that has not happened yet.
type Press struct {
	dom.Reading
	Tab           Tab
	Dialog        bool          // the agent accepts a confirm(), whose message is the control's name
	ClockPausable bool          // the client's clock can be stopped
	Waits         time.Duration // else how long it is known to wait, or 0
	Unprompted    bool          // the page did it by script, with no act of the agent before it
	Resent        bool          // its client repeats it by itself
	Person        bool          // it follows from the input of a person who has taken over
	Scripted      bool          // a script activated the control
	// Reread reads the same control again. It fails if that is gone or covered. A dialog has neither this nor Picture.
	Reread func(context.Context) (dom.Reading, error)
	// Picture returns a PNG of the tab with the control outlined, or nil.
	Picture func(context.Context) []byte
}

// PressDecision is the answer to a Press. The zero value refuses.
type PressDecision struct {
	policy.Decision
	// Joined means that its twin was let through: report success, and do nothing.
	Joined bool
	// Unasked means that it passes though it is named like a commit, since only its request says what it does.
	Unasked bool
	// Revoke withdraws the press's permit. It is nil if there is none.
	Revoke func()
	// Fill, if set, must be put into the page just before the control is activated.
	Fill *Fill
}

// Tab is a page with all its frames.
type Tab interface {
	URL() string
	// Document differs for each load.
	Document() string
	// Supplied reports whether the agent made that document.
	Supplied() bool
	// AgentModified reports whether something of the agent's may run in it. Only a take-over can rule that out.
	AgentModified() bool
	// Closed returns a channel that closes when the tab does, or when its renderer next crashes.
	Closed() <-chan struct{}
	// Picture returns a PNG, or nil.
	Picture(context.Context) []byte
	// CatchUp is true once the browser has mentioned all that the tab has sent so far.
	CatchUp(context.Context) bool
	// Hold keeps the tab's next command, and its timers, waiting for a write.
	Hold() (release func(Ending))
	// Banner shows a line that takes no input and moves nothing.
	Banner(text string)
}

// Ending is what came of a held write.
type Ending struct {
	policy.Decision
	// Seen, if set, is the time from which the agent can see a refusal for itself. Only a command that came before it fails.
	Seen time.Time
	// Told is called if a command fails with the refusal.
	Told func()
}
