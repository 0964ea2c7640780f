// Package metrics counts decisions, questions and runs for Prometheus.
//
// Every label but the policy's name comes from a fixed list, so no page can put text into a series or
// make new ones. A value that is not on its list is counted as "other".
package metrics

import (
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"sallyport/internal/planted"
	"sallyport/policy"
)

const maxScrapes = 8 // at once

var (
	layers   = []string{"network", "cdp", "agent", "sandbox"}
	reasons  = policy.Reasons()
	kinds    = []string{"press", "request", "dialog", "sign_in", "exfiltration"}
	outcomes = []string{"approved", "declined", "unanswered", "voided", "withdrawn"}
)

// A Registry holds the series of one process.
type Registry struct {
	registry                     *prometheus.Registry
	blocked, requests, questions *prometheus.CounterVec
	findings                     *prometheus.CounterVec
	questionsOpen, runsActive    *prometheus.GaugeVec
}

// New returns a registry that shares nothing with Prometheus's default one.
func New() *Registry {
	registry := prometheus.NewRegistry()
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		vec := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
		registry.MustRegister(vec)
		return vec
	}
	gauge := func(name, help string) *prometheus.GaugeVec {
		vec := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"policy"})
		registry.MustRegister(vec)
		return vec
	}
	return &Registry{
		registry:      registry,
		blocked:       counter("sallyport_blocked_total", "Refusals, by the layer that refused and its reason code.", "policy", "layer", "reason"),
		requests:      counter("sallyport_requests_total", "Requests that the network gate judged.", "policy", "verdict"),
		questions:     counter("sallyport_questions_total", "Questions to a person that have closed.", "policy", "kind", "outcome"),
		findings:      counter("sallyport_findings_total", "Texts in pages that may be planted instructions.", "policy", "kind", "severity"),
		questionsOpen: gauge("sallyport_questions_open", "Questions that wait for a person."),
		runsActive:    gauge("sallyport_runs_active", "Runs in progress."),
	}
}

// Handler serves the series at whatever path it is mounted on.
func (r *Registry) Handler() http.Handler {
	// The page is small, and a gzip writer would cost a megabyte of the supervisor's memory.
	return promhttp.HandlerFor(r.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, DisableCompression: true})
}

// Counters are the series of one policy. They are safe for concurrent use.
type Counters struct {
	blocked, questions, findings *prometheus.CounterVec
	allowed, refused             prometheus.Counter
	questionsOpen, runsActive    prometheus.Gauge
}

// Policy returns the counters of the named policy; calls with one name share their series. Each starts
// at zero, because increase() misses the first event of a series that is born at 1.
func (r *Registry) Policy(name string) *Counters {
	name = strings.ToValidUTF8(name, "?") // the client library panics otherwise
	label := prometheus.Labels{"policy": name}
	c := &Counters{
		blocked:       r.blocked.MustCurryWith(label),
		questions:     r.questions.MustCurryWith(label),
		findings:      r.findings.MustCurryWith(label),
		allowed:       r.requests.WithLabelValues(name, "allowed"),
		refused:       r.requests.WithLabelValues(name, "refused"),
		questionsOpen: r.questionsOpen.With(label),
		runsActive:    r.runsActive.With(label),
	}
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
	for _, kind := range planted.Kinds {
		for _, severity := range planted.Severities {
			c.findings.WithLabelValues(kind, severity)
		}
	}
	return c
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

// Finding counts one finding in a page's text.
func (c *Counters) Finding(kind, severity string) {
	c.findings.WithLabelValues(listed(planted.Kinds, kind), listed(planted.Severities, severity)).Inc()
}

// RunStarted counts a run as active until RunEnded.
func (c *Counters) RunStarted() { c.runsActive.Inc() }

// RunEnded undoes RunStarted.
func (c *Counters) RunEnded() { c.runsActive.Dec() }

// QuestionOpened counts a question as open until QuestionClosed.
func (c *Counters) QuestionOpened() { c.questionsOpen.Inc() }

// QuestionClosed counts how an open question ended.
func (c *Counters) QuestionClosed(kind, outcome string) {
	c.questionsOpen.Dec()
	c.questions.WithLabelValues(listed(kinds, kind), listed(outcomes, outcome)).Inc()
}

func listed[Label ~string](list []Label, value Label) string {
	if slices.Contains(list, value) {
		return string(value)
	}
	return "other"
}
