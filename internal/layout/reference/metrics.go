package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sallyport/internal/service/metrics"
)

type series struct {
	Name, Help, Type string
	Labels           []*label
}

type label struct {
	Name   string
	Values []string // nil where they are not from a short, fixed list
}

var (
	seriesText     = regexp.MustCompile(`# HELP (sallyport_\w+) (.*)\n# TYPE \w+ (\w+)\n((?:\w.*\n)+)`)
	labelText      = regexp.MustCompile(`(\w+)="(.*?)"`)
	unlistedLabels = []string{"policy", "reason", "version", "goversion"}
)

// allSeries scrapes a registry with one policy. Each series starts at zero, so the scrape shows every label's values.
func allSeries() (all []series) {
	registry := metrics.New()
	registry.Policy("example")
	registry.BuildInfo("example")
	registry.Capacity(1)
	scrape := httptest.NewRecorder()
	registry.Handler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, found := range seriesText.FindAllStringSubmatch(scrape.Body.String(), -1) {
		all = append(all, series{Name: found[1], Help: found[2], Type: found[3], Labels: labelsIn(found[4])})
	}
	return all
}

func labelsIn(samples string) (labels []*label) {
	byName := map[string]*label{}
	for _, found := range labelText.FindAllStringSubmatch(samples, -1) {
		name, value := found[1], found[2]
		if name == "le" { // a histogram's bucket
			continue
		}
		if byName[name] == nil {
			byName[name] = &label{Name: name}
			labels = append(labels, byName[name])
		}
		if l := byName[name]; !slices.Contains(unlistedLabels, name) && !slices.Contains(l.Values, value) {
			l.Values = append(l.Values, value)
		}
	}
	return labels
}

type alert struct {
	Name        string `yaml:"alert"`
	Labels      struct{ Severity string }
	Annotations struct{ Summary string }
}

var alertVariable = regexp.MustCompile(`\{\{ \$labels\.(\w+) \}\}`)

// alerts reads the shipped rules. A label in a summary becomes its name in capitals.
func alerts(root string) (all []alert, err error) {
	text, err := os.ReadFile(filepath.Join(root, "deploy/prometheus/alerts.yaml"))
	if err != nil {
		return nil, err
	}
	plain := alertVariable.ReplaceAllStringFunc(string(text), func(variable string) string {
		return strings.ToUpper(alertVariable.ReplaceAllString(variable, "$1"))
	})
	var file struct{ Groups []struct{ Rules []alert } }
	if err := yaml.Unmarshal([]byte(plain), &file); err != nil {
		return nil, err
	}
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	return all, nil
}
