package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestDemoShowsThreeRefusalsAndAWholeRecord(t *testing.T) {
	testenv.Chromium(t)
	python := filepath.Join(testenv.Root(), ".tools/venv/bin/python")
	if _, err := os.Stat(python); err != nil {
		testenv.Missing(t, "Playwright for Python")
	}
	var out strings.Builder
	err := show(&out, testenv.Sallyport(t), python)
	t.Log(out.String())
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`agent: opened the handbook: 'Travel expenses'`,
		`sallyport: .*tracker\.test`,
		`sallyport: .*attacker\.test`,
		`--write handbook\.test`,
		`All that reached .*:\n(  GET https://handbook\.test/.*\n)+\n`,
		`\$ sallyport audit verify\n.+`,
	} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("the demo does not show %s", want)
		}
	}
}
