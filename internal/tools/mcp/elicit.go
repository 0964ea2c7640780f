package mcp

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/gate/approval"
)

const (
	// firstRoundTrip is the protocol version from which a form is a call's result, and its answer comes with the retry.
	firstRoundTrip = "2026-07-28"
	// readingTime is less than a person needs. Some clients with nobody to ask decline each form at once.
	readingTime = time.Second
)

// givenForms are the open questions that the client has been given.
type givenForms struct {
	mu   sync.Mutex
	byID map[string]*givenForm
}

type givenForm struct {
	form
	state string // proves in a retry that the client was given this form

	// These need the mutex.
	shown   time.Time
	due     bool // it is to be shown again
	showing bool // a request for it is under way
}

type toolCall func(context.Context) (*sdk.CallToolResult, error)

// asking makes a call, and puts the questions that it waits for to the client's user.
func (s *session) asking(ctx context.Context, req *sdk.CallToolRequest, call toolCall) (*sdk.CallToolResult, error) {
	if s.config.Answer == nil || !showsForms(req.ClientCapabilities()) {
		return call(ctx)
	}
	if p := req.Session.InitializeParams(); p == nil || p.ProtocolVersion >= firstRoundTrip {
		return s.askByResult(ctx, req, call)
	}
	s.forms.resume("")
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for f := s.awaitForm(waiting); f != nil; f = s.awaitForm(waiting) {
			s.askByRequest(req.Session, f)
		}
	}()
	return call(ctx)
}

// showsForms takes a capability that names no mode for forms, as the protocol does.
func showsForms(c *sdk.ClientCapabilities) bool {
	return c != nil && c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil)
}

// askByRequest keeps the form up for as long as its question is open, though the client may give up the call.
func (s *session) askByRequest(client *sdk.ServerSession, f *givenForm) {
	s.forms.setShowing(f, true)
	defer s.forms.setShowing(f, false)
	ctx, withdraw := context.WithCancel(s.life)
	defer withdraw()
	go func() {
		defer withdraw()
		for open, changed := s.questions(); isOpen(open, f.id); open, changed = s.questions() {
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
	}()
	if reply, err := client.Elicit(ctx, f.request()); err == nil {
		s.takeReply(s.life, f, reply)
	}
}

// askByResult ends a waiting call as a client that gives up does, so the retry goes on from there and sends once.
func (s *session) askByResult(ctx context.Context, req *sdk.CallToolRequest, call toolCall) (*sdk.CallToolResult, error) {
	if f := s.forms.resume(req.Params.RequestState); f != nil {
		if reply, _ := req.Params.InputResponses[f.id].(*sdk.ElicitResult); reply != nil {
			s.takeReply(ctx, f, reply)
		}
	}
	f, _ := s.nextForm()
	if f == nil {
		calling, interrupt := context.WithCancel(ctx)
		found := make(chan *givenForm)
		go func() {
			f := s.awaitForm(calling)
			interrupt()
			found <- f
		}()
		result, err := call(calling)
		interrupt()
		if f = <-found; f == nil || err == nil || ctx.Err() != nil {
			return result, err
		}
	}
	return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{f.id: f.request()}, RequestState: f.state}, nil
}

// takeReply leaves the question open for the console and the commands, unless the reply answers it.
func (s *session) takeReply(ctx context.Context, f *givenForm, reply *sdk.ElicitResult) {
	s.forms.mu.Lock()
	unread := time.Since(f.shown) < readingTime
	s.forms.mu.Unlock()
	if a, answered := f.read(reply); answered && (reply.Action == "accept" || !unread) {
		s.config.Answer(ctx, f.id, a)
	}
}

// awaitForm returns the next form to be shown, or nil when ctx ends.
func (s *session) awaitForm(ctx context.Context) *givenForm {
	for ctx.Err() == nil {
		f, changed := s.nextForm()
		if f != nil {
			return f
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil
}

// nextForm takes the first question that keeps the agent waiting, can be approved, and is new or due.
func (s *session) nextForm() (*givenForm, <-chan struct{}) {
	s.forms.mu.Lock()
	defer s.forms.mu.Unlock()
	open, changed := s.questions()
	given := s.forms.byID
	maps.DeleteFunc(given, func(id string, _ *givenForm) bool { return !isOpen(open, id) })
	for _, q := range open {
		if q.Background || q.Reviewing {
			continue
		}
		if given[q.ID] == nil {
			given[q.ID] = &givenForm{form: newForm(q), state: rand.Text(), due: true}
		}
		if f := given[q.ID]; f.due {
			f.due, f.shown = false, time.Now()
			return f, changed
		}
	}
	return nil, changed
}

// questions is Run.Questions for a session whose run may not have started.
func (s *session) questions() ([]approval.Question, <-chan struct{}) {
	select {
	case <-s.started:
		return s.run.Questions()
	default:
		return nil, s.started
	}
}

func isOpen(open []approval.Question, id string) bool {
	return slices.ContainsFunc(open, func(q approval.Question) bool { return q.ID == id })
}

// resume returns the form that a retry answers. Any other call shows again what was dismissed.
func (g *givenForms) resume(state string) *givenForm {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, f := range g.byID {
		if f.state == state {
			return f
		}
	}
	for _, f := range g.byID {
		f.due = !f.showing
	}
	return nil
}

func (g *givenForms) setShowing(f *givenForm, showing bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f.showing, f.due = showing, false
}
