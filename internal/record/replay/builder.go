package replay

import (
	"time"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/internal/record/report"
)

// An allowance is the room that is left for one class of step. Each class has its own,
// so that no flood of clicks or blocks can hide a question or a write.
type allowance struct{ steps, bytes int }

type class int

const (
	classAction class = iota
	classNoise        // what a page can cause at will
	classWrite
	classDecision
	classFields // of writes and presses that had no question
	classes
)

type rooms [classes]allowance

var allowances = rooms{
	classAction: {10_000, 4 << 20}, classNoise: {5_000, 2 << 20}, classWrite: {5_000, 2 << 20}, classDecision: {5_000, 8 << 20},
	classFields: {bytes: 4 << 20},
}

// builder folds lines into steps, in memory that does not grow with the record.
type builder struct {
	Timeline
	steps   []*Step
	room    rooms
	digests map[string]string // of pictures, by name

	latest    *Step            // the last action or question: reads are folded into it
	unseen    *Step            // the same, until a picture has shown it
	repeats   map[string]*Step // blocks and writes since the last action
	questions map[string]*Step // by id
	pending   map[string]pendingRequest
	findings  []approval.Finding // for the next question
	endings   endings

	lastTime                    time.Time
	paused, takenOver, stopping bool
}

func newBuilder(run string, room rooms) *builder {
	return &builder{
		Timeline: Timeline{Run: short(run)}, room: room,
		digests: map[string]string{}, repeats: map[string]*Step{}, questions: map[string]*Step{}, pending: map[string]pendingRequest{},
	}
}

func (b *builder) add(e audit.Entry) {
	b.LastSeq++ // A broken record's own numbers may repeat.
	b.endings.add(e)
	b.lastTime = e.Time
	switch {
	case e.Type == "browser_request": // Chromium's own traffic is none of the agent's doing.
	case e.Type == "press":
		b.pressed(e)
	case report.IsRefusal(e):
		b.blocked(e)
	case e.Type == "request":
		b.requested(e)
	case e.Type == "response":
		b.responded(e)
	case e.Type == "cdp":
		b.commanded(e)
	case e.Type == "question":
		b.asked(e)
	case e.Type == "answer":
		b.answered(e)
	case e.Type == "finding":
		b.found(e)
	case e.Type == "picture":
		b.addPicture(e)
	case e.Type == "person":
		b.personActed(e)
	default:
		b.runEvent(e)
	}
}

// keep adds a step for line e, if its class has room. It returns the step either way.
func (b *builder) keep(c class, e audit.Entry, s Step) *Step {
	s.Seq, s.changed, s.Time = b.LastSeq, b.LastSeq, e.Time
	s.Page, s.URL, s.Reason, s.Rule = short(e.Page), short(e.URL), label(e.Reason), label(e.Rule)
	s.Title, s.Message = short(s.Title), short(s.Message)
	size := len(s.Title) + len(s.Page) + len(s.URL) + len(s.Reason) + len(s.Rule) + len(s.Message) + s.Question.size() +
		len(s.Fix.Line) + len(s.Fix.Flag) + len(s.Fix.Advice)
	if b.room[c].steps == 0 || !b.spend(c, size) {
		s.Seq = 0
		b.LeftOut++
		return &s
	}
	b.room[c].steps--
	b.steps = append(b.steps, &s)
	return &s
}

func (s *Step) kept() bool { return s.Seq != 0 }

func (b *builder) spend(c class, bytes int) bool {
	if bytes > b.room[c].bytes {
		return false
	}
	b.room[c].bytes -= bytes
	return true
}

// alter marks s as changed by the current line.
func (b *builder) alter(s *Step) *Step {
	s.changed = b.LastSeq
	return s
}

// count is the only way to a total, so each total is the sum of its steps. Only a read may have no step.
func (b *builder) count(s *Step, more Counts) {
	if b.Counts.add(more); s != nil {
		b.alter(s).Counts.add(more)
	}
}

// setLatest makes s the step that reads, pictures and repeats belong to.
func (b *builder) setLatest(s *Step) {
	b.latest, b.unseen = s, s
	if len(b.repeats) > 0 {
		b.repeats = map[string]*Step{}
	}
}

// merge counts s into an equal step since the last action, or else keeps it.
func (b *builder) merge(c class, key string, e audit.Entry, s Step) *Step {
	if earlier := b.repeats[key]; earlier != nil {
		b.alter(earlier).Count = max(earlier.Count, 1) + 1
		return earlier
	}
	step := b.keep(c, e, s)
	if step.kept() {
		b.repeats[key] = step
	}
	return step
}

func (b *builder) addPicture(e audit.Entry) {
	name := label(detail(e, "name"))
	if name == "" || len(b.digests) == report.MaxPictures {
		return
	}
	b.digests[name] = label(detail(e, "sha256"))
	switch id := detail(e, "question"); {
	case id != "":
		if s := b.questions[id]; s != nil {
			b.alter(s).Question.Picture = name
		}
		return
	case b.unseen == nil: // Most keys have no line, nor has what a page does by itself.
		b.setLatest(b.keep(classAction, e, Step{Kind: kindScript, Actor: byPage, Title: "The page changed"}))
	}
	b.alter(b.unseen).Picture, b.unseen = name, nil
}

func (b *builder) since(after uint64) Timeline {
	t := b.Timeline
	t.Steps = []Step{}
	if after == 0 {
		t.Steps = make([]Step, 0, len(b.steps))
	}
	for _, s := range b.steps {
		if s.changed > after {
			t.Steps = append(t.Steps, s.clone())
		}
	}
	return t
}
