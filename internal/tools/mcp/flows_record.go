package mcp

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"sallyport/internal/gate/approval"
	"sallyport/internal/tools/drive"
	"sallyport/internal/tools/flow"
	"sallyport/internal/tools/outline"
)

const markTimeout = 30 * time.Second

// step is an action that worked.
type step struct {
	Tool      string
	Before    drive.Place
	Locator   outline.Locator
	Secret    bool
	URL, Text string
	Enter     bool // Enter was pressed after the text
	Asked     bool // a question was open meanwhile
}

// recordedRun is a run with the steps that were taken in it. A session has one only if it is offered a flow tool.
type recordedRun struct {
	Run
	asked atomic.Bool // a question has been open since the last step, perhaps in a call that failed

	// These need the turn.
	sinceOpen, sinceReplay *flow.Recording
	goal                   flow.Goal // of the last browser_replay
	interrupted            *replay   // which the same call takes up again
}

// Questions notices those that the calls' watch sees.
func (t *recordedRun) Questions() ([]approval.Question, <-chan struct{}) {
	open, changed := t.Run.Questions()
	if len(open) > 0 {
		t.asked.Store(true)
	}
	return open, changed
}

// stop ends the recordings, at a question if there was one. An empty reason ends them only then.
func (t *recordedRun) stop(why flow.End) {
	if t.asked.Swap(false) && why != flow.SignIn {
		why = flow.Asked
	}
	t.sinceOpen.Stop(why)
	t.sinceReplay.Stop(why)
}

func (t *recordedRun) add(taken flow.Step, after flow.Page) {
	t.stop("")
	t.sinceOpen.Add(taken, after)
	t.sinceReplay.Add(taken, after)
}

// abandonFlow follows a step that cannot be remembered, such as a click by coordinates. It needs the turn.
func (s *session) abandonFlow() {
	if t, ok := s.run.(*recordedRun); ok {
		t.interrupted = nil
		t.stop(flow.Unnamed)
	}
}

// noteStep reads the page at once, as a replay will, so that both see the same moment.
func (s *session) noteStep(taken step) {
	t, ok := s.run.(*recordedRun)
	if !ok {
		return
	}
	t.interrupted = nil
	switch {
	case taken.Secret:
		t.stop(flow.SignIn)
	case taken.Asked:
		t.stop(flow.Asked)
	case taken.Locator.Nth > 0: // Its place among its twins would be a guess on another day.
		t.stop(flow.Unnamed)
	}
	opened := taken.Tool == "browser_open"
	if !opened && !t.sinceOpen.Active() && !t.sinceReplay.Active() {
		return
	}
	ctx, cancel := context.WithTimeout(s.life, markTimeout)
	defer cancel()
	var after flow.Page
	b, err := t.Browser(ctx)
	if err == nil {
		after, err = readForFlow(ctx, b)
	}
	if err != nil {
		t.stop(flow.Unnamed)
		return
	}
	if taken.Tool == "browser_type" && signsIn(b.Last(), taken.Locator) {
		t.stop(flow.SignIn)
	}
	t.add(flow.Step{Tool: taken.Tool, URL: taken.URL, Target: targetOf(taken.Locator), Text: taken.Text, Enter: taken.Enter}, after)
	if opened {
		t.sinceOpen = flow.Record(after)
	}
}

// signsIn holds for a password's field and for the text field just before it, which takes the user name.
func signsIn(o *outline.Outline, field outline.Locator) bool {
	fields := slices.DeleteFunc(o.Elements(), func(e outline.Element) bool { return !e.Secret && e.Locator.Role != "textbox" })
	i := slices.IndexFunc(fields, func(e outline.Element) bool { return e.Locator == field })
	return i >= 0 && (fields[i].Secret || i+1 < len(fields) && fields[i+1].Secret)
}

// readForFlow makes a new outline.
func readForFlow(ctx context.Context, b *drive.Browser) (flow.Page, error) {
	o, err := b.Read(ctx)
	if err != nil {
		return flow.Page{}, err
	}
	place, err := b.Where(ctx)
	return pageOf(place, o), err
}

func pageOf(place drive.Place, o *outline.Outline) flow.Page {
	page := flow.Page{URL: place.URL, Dialog: place.Dialog != ""}
	for _, e := range o.Elements() {
		page.Elements = append(page.Elements, targetOf(e.Locator))
	}
	return page
}

func targetOf(l outline.Locator) flow.Target {
	return flow.Target{Role: l.Role, Name: l.Name, Near: l.Near}
}

func locatorOf(t flow.Target) outline.Locator {
	return outline.Locator{Role: t.Role, Name: t.Name, Near: t.Near}
}
