package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/policy/policyfile"
)

func TestThePagesAreCurrent(t *testing.T) {
	pages, err := generate(testenv.Root())
	testenv.Check(t, err)
	folder := filepath.Join(testenv.Root(), outputFolder)
	for name, want := range pages {
		if testenv.ReadFile(t, filepath.Join(folder, name)) != string(want) {
			t.Errorf("%s/%s is stale: run `make docs`, and make any edit in its template", outputFolder, name)
		}
	}
	files, err := os.ReadDir(folder)
	testenv.Check(t, err)
	for _, file := range files {
		if pages[file.Name()] == nil {
			t.Errorf("%s/%s has no template", outputFolder, file.Name())
		}
	}
}

func TestEveryToolIsListed(t *testing.T) {
	listed, err := tools()
	testenv.Check(t, err)
	if len(listed) != len(policyfile.MCPTools()) {
		t.Errorf("listed %v, want %v", listed, policyfile.MCPTools())
	}
}

func TestAMarkedConstantIsEvaluated(t *testing.T) {
	const mark = " //limit:x"
	for line, want := range map[string]int64{
		"maxHead = 2<<20 + 256<<10":               2<<20 + 256<<10,
		"const wait = 30 * time.Second // a read": int64(30 * time.Second),
		"const maxFields = 10_000;":               10_000,
		"entries:  10_000,":                       10_000,
		"maxBody = 2 * maxOther":                  0,
		"few, many = 1, 2":                        0,
	} {
		limits := limitSet{}
		if err := limits.add(line + mark); (err != nil) != (want == 0) || err == nil && limits["x"].value != want {
			t.Errorf("%s: got %+v, %v; want %d", line, limits["x"], err, want)
		}
	}
	if (limitSet{"x": {}}).add("again = 1"+mark) == nil {
		t.Error("one key marked two constants")
	}
}

func TestValuesAreWrittenExactly(t *testing.T) {
	for _, c := range [][2]string{
		{countText(1_000_050), "1,000,050"},
		{sizeText(2<<20 + 256<<10), "2.25 MiB"},
		{sizeText(256 << 10), "256 KiB"},
		{sizeText(6000), "6,000 bytes"},
		{timeText(int64(2500 * time.Millisecond)), "2.5 s"},
		{timeText(int64(30 * time.Second)), "30 s"},
		{timeText(int64(30 * 24 * time.Hour)), "30 days"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
