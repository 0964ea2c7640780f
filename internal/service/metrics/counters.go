package metrics

import (
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"sallyport/internal/guard/injection"
	"sallyport/policy"
)

var (
	layers     = []string{"network", "cdp", "agent", "sandbox"}
	reasons    = policy.Reasons()
	kinds      = []string{"press", "request", "dialog", "sign_in", "exfiltration"}
	outcomes   = []string{"approved", "declined", "unanswered", "voided", "withdrawn"}
	crashKinds = []string{"browser", "renderer", "out_of_memory"}
	deliveries = []string{"delivered", "failed", "dropped", "unneeded"}
)

// Counters are the series of one policy. They are safe for concurrent use.
type Counters struct {
	blocked, questions, findings, crashes *prometheus.CounterVec
	webhooks                              *prometheus.CounterVec
	allowed, refused, runs                prometheus.Counter
	questionsOpen, runsActive             prometheus.Gauge
	warmBrowsers                          prometheus.Gauge
	requestTime, answerTime               prometheus.Observer
	browsers                              *browsers
}

// Policy returns the counters of the named policy; calls with one name share their series. Each starts
// at zero, because increase() misses the first event of a series that is born at 1.
func (r *Registry) Policy(name string) *Counters {
	name = strings.ToValidUTF8(name, "?") // the client library panics otherwise
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.policies[name]; c != nil {
		return c
	}
	label := prometheus.Labels{"policy": name}
	c := &Counters{
		blocked:       r.blocked.MustCurryWith(label),
		questions:     r.questions.MustCurryWith(label),
		findings:      r.findings.MustCurryWith(label),
		crashes:       r.crashes.MustCurryWith(label),
		webhooks:      r.webhooks.MustCurryWith(label),
		allowed:       r.requests.WithLabelValues(name, "allowed"),
		refused:       r.requests.WithLabelValues(name, "refused"),
		runs:          r.runs.With(label),
		questionsOpen: r.questionsOpen.With(label),
		runsActive:    r.runsActive.With(label),
		warmBrowsers:  r.warmBrowsers.With(label),
		requestTime:   r.requestTime.With(label),
		answerTime:    r.answerTime.With(label),
		browsers:      newBrowsers(label),
	}
	c.startAtZero()
	r.registry.MustRegister(c.browsers)
	r.policies[name] = c
	return c
}

func (c *Counters) startAtZero() {
	for _, layer := range layers {
		for _, reason := range reasons {
			c.blocked.WithLabelValues(layer, string(reason))
		}
	}
	for _, kind := range kinds {
		for _, outcome := range outcomes {
			c.questions.WithLabelValues(kind, outcome)
		}
	}
	for _, kind := range injection.Kinds {
		for _, severity := range injection.Severities {
			c.findings.WithLabelValues(kind, severity)
		}
	}
	for _, kind := range crashKinds {
		c.crashes.WithLabelValues(kind)
	}
	for _, result := range deliveries {
		c.webhooks.WithLabelValues(result)
	}
}

// Blocked counts one refusal.
func (c *Counters) Blocked(layer string, reason policy.Reason) {
	c.blocked.WithLabelValues(listed(layers, layer), listed(reasons, reason)).Inc()
}

// Request counts one request that the network gate judged.
func (c *Counters) Request(allowed bool) {
	if allowed {
		c.allowed.Inc()
	} else {
		c.refused.Inc()
	}
}

// RequestTook counts the time of one request that was let out.
func (c *Counters) RequestTook(d time.Duration) { c.requestTime.Observe(d.Seconds()) }

// Crashed counts one crash. Its kind is browser, renderer or out_of_memory.
func (c *Counters) Crashed(kind string) { c.crashes.WithLabelValues(listed(crashKinds, kind)).Inc() }

// Warm counts a browser as ready for a run, until gone is called.
func (c *Counters) Warm() (gone func()) {
	c.warmBrowsers.Inc()
	return c.warmBrowsers.Dec
}

// Finding counts one finding in a page's text.
func (c *Counters) Finding(kind, severity string) {
	c.findings.WithLabelValues(listed(injection.Kinds, kind), listed(injection.Severities, severity)).Inc()
}

// RunStarted counts a run as active until RunEnded.
func (c *Counters) RunStarted() {
	c.runs.Inc()
	c.runsActive.Inc()
}

// RunEnded undoes RunStarted.
func (c *Counters) RunEnded() { c.runsActive.Dec() }

// QuestionOpened counts a question as open until QuestionClosed.
func (c *Counters) QuestionOpened() { c.questionsOpen.Inc() }

// QuestionClosed counts how an open question ended.
func (c *Counters) QuestionClosed(kind, outcome string) {
	c.questionsOpen.Dec()
	c.questions.WithLabelValues(listed(kinds, kind), listed(outcomes, outcome)).Inc()
}

// AnswerTook counts how long a question was open before a person answered it.
func (c *Counters) AnswerTook(d time.Duration) { c.answerTime.Observe(d.Seconds()) }

// Notified counts how one notice to one webhook ended.
func (c *Counters) Notified(result string) {
	c.webhooks.WithLabelValues(listed(deliveries, result)).Inc()
}

func listed[Label ~string](list []Label, value Label) string {
	if slices.Contains(list, value) {
		return string(value)
	}
	return "other"
}
