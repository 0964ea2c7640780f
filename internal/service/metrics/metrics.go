// Package metrics counts decisions, questions, runs and what browsers use, for Prometheus.
//
// Every label but the policy's name and the build's comes from a fixed list, so no page can put text into
// a series or make new ones. A value that is not on its list is counted as "other".
package metrics

import (
	"net/http"
	"runtime"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const maxScrapes = 8 // at once

var (
	requestSeconds = []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60}
	answerSeconds  = []float64{1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600}
)

// A Registry holds the series of one process.
type Registry struct {
	registry                     *prometheus.Registry
	blocked, requests, questions *prometheus.CounterVec
	findings, crashes, runs      *prometheus.CounterVec
	webhooks                     *prometheus.CounterVec
	questionsOpen, runsActive    *prometheus.GaugeVec
	warmBrowsers                 *prometheus.GaugeVec
	requestTime, answerTime      *prometheus.HistogramVec

	reloads        *prometheus.CounterVec
	reloadFailed   prometheus.Gauge
	build, runsMax *prometheus.GaugeVec // absent until they are set

	mu       sync.Mutex
	policies map[string]*Counters
}

// New returns a registry that shares nothing with Prometheus's default one.
func New() *Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registered := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return registered.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return registered.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64) *prometheus.HistogramVec {
		return registered.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"policy"})
	}
	r := &Registry{
		registry:      registry,
		blocked:       counter("sallyport_blocked_total", "Refusals, by the layer that refused and its reason code.", "policy", "layer", "reason"),
		requests:      counter("sallyport_requests_total", "Requests that the network gate judged.", "policy", "verdict"),
		questions:     counter("sallyport_questions_total", "Questions to a person that have closed.", "policy", "kind", "outcome"),
		findings:      counter("sallyport_findings_total", "Texts in pages that may be planted instructions.", "policy", "kind", "severity"),
		crashes:       counter("sallyport_crashes_total", "Browsers and renderers that crashed or ran out of memory.", "policy", "kind"),
		webhooks:      counter("sallyport_webhooks_total", "Notices of questions to webhooks, by how they ended.", "policy", "result"),
		runs:          counter("sallyport_runs_total", "Runs that have started.", "policy"),
		questionsOpen: gauge("sallyport_questions_open", "Questions that wait for a person.", "policy"),
		runsActive:    gauge("sallyport_runs_active", "Runs in progress.", "policy"),
		warmBrowsers:  gauge("sallyport_warm_browsers", "Never-used browsers that are ready for a run.", "policy"),
		requestTime:   histogram("sallyport_request_duration_seconds", "Time from letting a request out to the end of its reply.", requestSeconds),
		answerTime:    histogram("sallyport_answer_duration_seconds", "Time from a question to a person's answer.", answerSeconds),
		reloads:       counter("sallyport_reloads_total", "Reloads of the policies.", "result"),
		reloadFailed:  gauge("sallyport_last_reload_failed", "1 if the last reload failed, so that older policies are in force.").WithLabelValues(),
		build:         gauge("sallyport_build_info", "Always 1. Its labels name the build.", "version", "goversion"),
		runsMax:       gauge("sallyport_runs_max", "The cap on runs at once, over all policies."),
		policies:      map[string]*Counters{},
	}
	r.reloads.WithLabelValues("ok")
	r.reloads.WithLabelValues("failed")
	return r
}

// Handler serves the series at whatever path it is mounted on.
func (r *Registry) Handler() http.Handler {
	// The page is small, and a gzip writer would cost a megabyte of the supervisor's memory.
	return promhttp.HandlerFor(r.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, DisableCompression: true})
}

// Reloaded counts one reload of the policies.
func (r *Registry) Reloaded(ok bool) {
	result, failed := "ok", 0.0
	if !ok {
		result, failed = "failed", 1
	}
	r.reloadFailed.Set(failed)
	r.reloads.WithLabelValues(result).Inc()
}

// BuildInfo names the version that is running.
func (r *Registry) BuildInfo(version string) {
	r.build.WithLabelValues(strings.ToValidUTF8(version, "?"), runtime.Version()).Set(1)
}

// Capacity gives the cap on runs at once.
func (r *Registry) Capacity(maxRuns int) { r.runsMax.WithLabelValues().Set(float64(maxRuns)) }
