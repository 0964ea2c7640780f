package drive

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"time"

	"sallyport/cdpgate/cdpclient"
)

var errTabGone = errors.New("the tab or frame has closed or crashed")

var targetClosed = regexp.MustCompile(`Target closed|No target|Session with given id not found|has closed`)

// tab is our first page, or a popup that the gate allowed. Browser.mu guards its fields.
type tab struct {
	id       string // also that of its top frame
	page     *session
	prepared bool
	shown    bool // it has been in front
	loading  bool
	leaving  bool // a navigation has started, and its document has not come
	commits  int  // documents so far
	dialog   *dialog
	free     context.Context // ends when a dialog opens
	block    func()
}

// session is that of a tab, or of a frame in another process.
type session struct {
	browser *Browser
	tab     *tab
	id      string
	alive   context.Context
	end     func()
	stuck   bool // a command has timed out, and nothing was answered since; Browser.mu guards it
}

// Call ends early if a dialog opens, since the page then answers nothing, and gives up on a page that is stuck.
func (s *session) Call(ctx context.Context, method string, params, result any) error {
	s.browser.mu.Lock()
	free, stuck, step := s.tab.free, s.stuck, s.browser.answerLimit/answerSteps
	s.browser.mu.Unlock()
	if free.Err() != nil {
		return ErrDialog
	} else if stuck {
		return errUnresponsive
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(free, func() { cancel(ErrDialog) })()
	defer context.AfterFunc(s.alive, func() { cancel(errTabGone) })()
	defer time.AfterFunc(step, func() {
		if s.browser.answerOverdue(ctx, step) {
			cancel(errUnresponsive)
		}
	}).Stop()
	err := s.browser.call(ctx, s.id, method, params, result)
	if errors.Is(err, errUnresponsive) {
		s.markStuck()
	}
	return err
}

func (b *Browser) addTab(id string) {
	t := &tab{id: id}
	t.free, t.block = context.WithCancel(context.Background())
	b.tabs = append(b.tabs, t)
}

func (b *Browser) tab(id string) *tab {
	if i := slices.IndexFunc(b.tabs, func(t *tab) bool { return t.id == id }); i >= 0 {
		return b.tabs[i]
	}
	return nil
}

// front returns the tab in front, ready for use. If all have closed, it opens a blank one.
func (b *Browser) front(ctx context.Context) (*tab, error) {
	for {
		b.mu.Lock()
		var t *tab
		if len(b.tabs) > 0 {
			t = b.tabs[len(b.tabs)-1]
		}
		prepared := t != nil && t.prepared
		b.mu.Unlock()
		if prepared {
			return t, nil
		}
		if t == nil {
			var made struct{ TargetID string }
			if err := b.call(ctx, "", "Target.createTarget", object{"url": "about:blank"}, &made); err != nil {
				return nil, err
			}
			b.mu.Lock()
			b.addTab(made.TargetID)
			b.mu.Unlock()
			continue
		}
		err := b.prepare(ctx, t)
		b.dropIfClosed(t, err)
		b.mu.Lock()
		t.prepared = err == nil
		t.shown = t.shown || t.prepared
		gone, blocked := b.tab(t.id) == nil, t.dialog != nil
		b.mu.Unlock()
		if blocked {
			return t, nil
		}
		if err != nil && !gone {
			return nil, err
		}
	}
}

// unpaused is front for a command that the gate would deliver after a pause, however long ago its caller left.
func (b *Browser) unpaused(ctx context.Context) (*tab, error) {
	if err := b.call(ctx, "", "Browser.getVersion", nil, nil); err != nil {
		return nil, err
	}
	return b.front(ctx)
}

func (b *Browser) prepare(ctx context.Context, t *tab) error {
	page := func() *session {
		b.mu.Lock()
		defer b.mu.Unlock()
		return t.page
	}
	if page() == nil {
		if err := b.call(ctx, "", "Target.attachToTarget", object{"targetId": t.id, "flatten": true}, nil); err != nil {
			return err
		}
	}
	s := page() // Its event comes before the reply.
	if s == nil {
		return errTabGone
	}
	if err := s.listen(ctx); err != nil {
		return err
	}
	viewport := object{"width": Width, "height": Height, "deviceScaleFactor": 1, "mobile": false}
	if err := s.Call(ctx, "Emulation.setDeviceMetricsOverride", viewport, nil); err != nil {
		return err
	}
	if err := s.Call(ctx, "Emulation.setFocusEmulationEnabled", object{"enabled": true}, nil); err != nil {
		return err
	}
	return s.Call(ctx, "Page.bringToFront", nil, nil)
}

func (s *session) listen(ctx context.Context) error {
	if err := s.Call(ctx, "Page.enable", nil, nil); err != nil {
		return err
	}
	// Bodies are kept only for the words of a refusal.
	if err := s.Call(ctx, "Network.enable", object{"maxTotalBufferSize": 4 << 20, "maxResourceBufferSize": 64 << 10, "maxPostDataSize": 1}, nil); err != nil {
		return err
	}
	return s.Call(ctx, "Target.setAutoAttach", object{
		"autoAttach": true, "flatten": true, "waitForDebuggerOnStart": false, "filter": []object{{"type": "iframe"}},
	}, nil)
}

// onEvent runs on the client's goroutine.
func (b *Browser) onEvent(m cdpclient.Event) {
	var e struct {
		SessionID, TargetID, FrameID string
		TargetInfo                   struct{ TargetID, Type, OpenerID string }
		Frame                        struct{ ID string }
		Type, Message                string
		NavigationType               string
	}
	_ = json.Unmarshal(m.Params, &e) // Other events have other types under these names.
	b.mu.Lock()
	defer b.mu.Unlock()
	defer func() {
		close(b.changed)
		b.changed = make(chan struct{})
	}()
	from := b.sessions[m.Session]
	switch m.Method {
	case "Target.targetCreated":
		if info := e.TargetInfo; info.Type == "page" && b.tab(info.OpenerID) != nil && b.tab(info.TargetID) == nil {
			b.addTab(info.TargetID)
			b.traffic.popup, b.traffic.arrived = popupCame, true
		}
	case "Target.targetDestroyed", "Target.targetCrashed":
		b.dropTab(e.TargetID)
	case "Target.attachedToTarget":
		b.addSession(from, e.SessionID, e.TargetInfo.TargetID)
	case "Target.detachedFromTarget":
		if s := b.sessions[e.SessionID]; s != nil && s == s.tab.page {
			b.dropTab(s.tab.id)
		} else if s != nil {
			b.dropSession(s)
		}
	}
	if from == nil {
		return
	}
	t := from.tab
	switch m.Method {
	case "Page.frameStartedLoading":
		t.loading = t.loading || e.FrameID == t.id
	case "Page.frameStartedNavigating":
		t.leaving = t.leaving || e.FrameID == t.id && e.NavigationType != "sameDocument" && e.NavigationType != "historySameDocument"
	case "Page.frameStoppedLoading":
		if e.FrameID == t.id {
			t.loading, t.leaving = false, false
		}
	case "Page.frameNavigated":
		if e.Frame.ID == t.id {
			t.commits++
			t.leaving, b.traffic.arrived = false, true
		}
	case "Page.javascriptDialogOpening":
		b.onDialog(t, &dialog{kind: e.Type, text: e.Message})
	case "Page.javascriptDialogClosed":
		t.unblock()
	}
	b.traffic.onEvent(from, m)
}

func (b *Browser) addSession(parent *session, id, target string) {
	s := &session{browser: b, id: id, tab: b.tab(target)}
	s.alive, s.end = context.WithCancel(context.Background())
	switch {
	case parent != nil:
		s.tab = parent.tab
		go func() { _ = s.listen(s.alive) }() // It fails if the frame has gone.
	case s.tab != nil && s.tab.page == nil:
		s.tab.page = s
	default:
		return
	}
	b.sessions[id] = s
}

func (b *Browser) dropSession(s *session) {
	s.end()
	delete(b.sessions, s.id)
	b.traffic.forget(func(r *request) bool { return r.session == s })
}

// dropIfClosed goes by the error of a call to a tab, since the event of its closing comes later.
func (b *Browser) dropIfClosed(t *tab, err error) (closed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	closed = isTransient(err) && (len(b.tabs) > 1 || b.tab(t.id) == nil) && targetClosed.MatchString(err.Error())
	if closed {
		b.dropTab(t.id)
	}
	return closed
}

func (b *Browser) dropTab(id string) {
	t := b.tab(id)
	if t == nil {
		return
	}
	if !t.shown && b.traffic.popup == popupCame { // The gate lets a popup be seen until it has judged its address.
		b.traffic.popup = popupAsked
	}
	b.tabs = slices.DeleteFunc(b.tabs, func(other *tab) bool { return other == t })
	for _, s := range b.sessions {
		if s.tab == t {
			b.dropSession(s)
		}
	}
	if len(b.tabs) > 0 {
		b.tabs[len(b.tabs)-1].prepared = false // It has to come to the front again.
	}
}
