package cdpgate

import (
	"context"
	"strings"
	"sync"

	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/internal/page"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

// Hooks is how features take part. A hook can observe, label, delay, refuse, or answer in the browser's place.
// None can send a client's command on: all that it can do is call next, which leads to the gate's own checks.
// Features are trusted not to be hostile, since their scripts share the gate's world.
// Hooks of one kind run in the order in which they were added, and all are added before Start.
type Hooks struct {
	// A client's life.
	Connect    []func(*Peer, frame.Conn) frame.Conn // wraps what it is written to
	Leave      Observers[*Peer]                     // it has stopped sending
	Disconnect Observers[*Peer]                     // its sessions are about to end
	Detached   Observers[*Peer]                     // the browser has been told to end them
	Outgoing   []func([]byte) []byte                // rewrites each message to it

	// A command's stages; see Command.run.
	Arrive   Filters[*Command] // its session is not known yet
	Queued   Observers[*Command]
	Dequeued Filters[*Command]
	Command  Filters[*Command] // its method is on the allow-list, and its target may run
	Checked  Filters[*Command] // it names nothing of the gate's
	Open     Filters[Opening]  // it opens an address whose scheme is allowed
	Send     Filters[*Command] // it is judged, and can no longer be edited
	Refused  Observers[Refused]

	// A press, or an activation by script.
	BeforePress Vetoes[Press]    // its control is not known yet
	PressAimed  Observers[Press] // its control is known, if it is ever going to be
	Press       Vetoes[Press]    // it is yet to be decided
	PressPassed Observers[Press]
	Deliver     Observers[Delivery]
	Activation  Vetoes[Press]
	ActBegins   Observers[Act]
	ActSent     Observers[*Tab] // input, or any script

	// Targets and their events. All but SetUp and Watched run on the link's goroutine, and must not wait for the browser.
	Attached    Observers[Attached]
	SetUp       Observers[*SetUp]
	Watched     Observers[*SetUp]   // the target may run
	Event       Observers[Event]    // on one of the gate's sessions, once the gate has handled it
	Document    Observers[Document] // a frame shows its next document
	ClientEvent Filters[Event]      // on a client's session, before the gate reads it; next must be called at once or never
	Announce    Filters[*Event]     // the gate would pass it on

	// FirstSteps are sent to the browser ahead of all else. Scripts run in the gate's world of every frame.
	FirstSteps []Step
	Scripts    []page.Script

	Providers

	handlers map[string]Filters[*Command]
	slow     map[string]bool
	reports  map[string]func(Report)
}

// Providers are the hooks that one feature each must set. TakenOver and AgentModified are facts that the arbiter
// uses before it lets a person's own sign-in pass without a second question.
type Providers struct {
	// TakenOver is true while a person works the page. The arbiter checks it against what it knows itself.
	TakenOver func() bool
	// AgentModified, CatchUp, Hold and Banner are those of pagestate.Tab.
	AgentModified func(*Tab) bool
	CatchUp       func(context.Context, *Tab) bool
	Hold          func(*Tab) (release func(pagestate.Ending))
	Banner        func(t *Tab, text string)
	// Picture returns a PNG of a tab, with a control outlined if one is given, or nil.
	Picture func(ctx context.Context, t *Tab, control *ElementRef) []byte
	// Listens reports whether a script of the page hears a control's click, or its form's submission.
	Listens func(ctx context.Context, control ElementRef, submits bool) bool
	// Fill puts an approved credential into the page. If it returns false, the press is refused.
	Fill func(ctx context.Context, t *Tab, control ElementRef, fill *pagestate.Fill) bool
	// AwaitWrites waits for the writes that a control has set off, and returns any refusal. control is zero for a dialog.
	AwaitWrites func(cmd *Command, t *Tab, control ElementRef) *policy.Decision
	// RefusedCall gives the refusal to record for a command: d, or one in its place.
	RefusedCall func(cmd *Command, d policy.Decision) policy.Decision
	// TellRefusal answers a command whose act was refused, in a form that its client passes on.
	TellRefusal func(cmd *Command, text string)
}

// Observers are told of something, and have no say in it.
type Observers[T any] []func(T)

// Add adds an observer.
func (all *Observers[T]) Add(observer func(T)) { *all = append(*all, observer) }

func (all Observers[T]) notify(v T) {
	for _, observer := range all {
		observer(v)
	}
}

// Filters each call next, now or later, or else end the matter themselves.
type Filters[T any] []func(v T, next func())

// Add adds a filter.
func (all *Filters[T]) Add(filter func(v T, next func())) { *all = append(*all, filter) }

func (all Filters[T]) run(v T, last func()) {
	if len(all) == 0 {
		last()
		return
	}
	all[0](v, func() { all[1:].run(v, last) })
}

// Vetoes each return nil, or else a refusal that they have recorded, or Repeat.
type Vetoes[T any] []func(T) *policy.Decision

// Repeat is the veto that keeps a press from the page, and tells its client that it succeeded.
var Repeat = &policy.Decision{}

// Add adds a veto.
func (all *Vetoes[T]) Add(veto func(T) *policy.Decision) { *all = append(*all, veto) }

// ask returns the first veto, as a refusal whatever verdict it came with.
func (all Vetoes[T]) ask(v T) (_ pagestate.PressDecision, vetoed bool) {
	for _, veto := range all {
		if d := veto(v); d != nil {
			decision := pagestate.PressDecision{Decision: *d, Joined: d == Repeat}
			decision.Verdict = policy.Refuse
			return decision, true
		}
	}
	return pagestate.PressDecision{}, false
}

// Handle adds a filter for some methods of class Judge, which are separated by white space. It may edit the command.
func (h *Hooks) Handle(methods string, filter func(cmd *Command, next func())) {
	for method := range strings.FieldsSeq(methods) {
		put(&h.handlers, method, append(h.handlers[method], filter))
	}
}

// Slow names methods whose filters may wait. They run in their session's lane, so that the client's other sessions go on.
func (h *Hooks) Slow(methods string) {
	for method := range strings.FieldsSeq(methods) {
		put(&h.slow, method, true)
	}
}

// OnReport takes the page scripts' reports of one kind, on the link's goroutine.
func (h *Hooks) OnReport(kind string, take func(Report)) { put(&h.reports, kind, take) }

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

// Locals holds what features keep about one command, client, session or tab, for as long as that lasts.
type Locals struct {
	mu     sync.Mutex
	values []any
}

func (l *Locals) locals() *Locals { return l }

// Local returns the holder's one T, which starts as zero. Each feature uses an unexported T, and so reaches only its own.
func Local[T any](holder interface{ locals() *Locals }) *T {
	l := holder.locals()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, v := range l.values {
		if value, found := v.(*T); found {
			return value
		}
	}
	value := new(T)
	l.values = append(l.values, value)
	return value
}
