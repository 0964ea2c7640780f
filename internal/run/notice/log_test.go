package notice

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/coreos/go-systemd/v22/journal"
)

const forgery = "x\",\"run\":\"other\"}\n{\"level\":\"ERROR\"}\nPRIORITY=0\r\n<0>\x1b[2J\u2028"

func TestPageTextForgesNoEntryOrField(t *testing.T) {
	var out strings.Builder
	log := JSON(&out)
	p := New(log).About("r1", "shop")
	p.Blocked("network", "GET https://b.test/"+forgery, undeclared("b.test"))
	p.Warn("failed: %s", forgery)
	p.Event("started")
	_, _ = fmt.Fprintln(log, "sallyport: plain", forgery)

	want := []map[string]string{
		{"level": "WARN", "run": "r1", "policy": "shop", "layer": "network", "reason": "host_not_declared", "message": "blocked GET"},
		{"level": "ERROR", "run": "r1", "policy": "shop", "message": "failed: x"},
		{"level": "INFO", "run": "r1", "policy": "shop", "message": "started"},
		{"level": "INFO", "message": "plain x"},
	}
	lines := split(out.String())
	if len(lines) != len(want) {
		t.Fatalf("got:\n%s", &out)
	}
	for i, line := range lines {
		var got map[string]string
		err := json.Unmarshal([]byte(line), &got)
		if err != nil || got["time"] == "" || !strings.HasPrefix(got["message"], want[i]["message"]) || strings.ContainsAny(got["message"], "\n\r\x1b\u2028") {
			t.Fatalf("%s: %v", line, err)
		}
		if want[i]["time"], want[i]["message"] = got["time"], got["message"]; !maps.Equal(got, want[i]) {
			t.Errorf("got %v, want %v", got, want[i])
		}
	}
}

func TestJournalGetsFieldsOrElseStderrALine(t *testing.T) {
	var stderr strings.Builder
	var sent []string
	p := New(Journal(func(text string, priority journal.Priority, fields map[string]string) error {
		if priority == journal.PriErr {
			return errors.New("no socket")
		}
		sent = append(sent, fmt.Sprintf("%d %v %s", priority, fields, text))
		return nil
	}, &stderr)).About("r1", "shop")
	p.Blocked("network", "https://b.test/", undeclared("b.test"))
	p.Warn("failed\n<0>forged")

	want := "4 map[SALLYPORT_LAYER:network SALLYPORT_POLICY:shop SALLYPORT_REASON:host_not_declared SALLYPORT_RUN:r1 SYSLOG_IDENTIFIER:sallyport] blocked https://b.test/"
	if len(sent) != 1 || !strings.HasPrefix(sent[0], want) {
		t.Errorf("sent %q", sent)
	}
	if got := stderr.String(); got != `<3>run="r1" policy="shop" sallyport: failed | <0>forged`+"\n" {
		t.Errorf("stderr has %q", got)
	}
}

func TestTextHasNoEventsOrFields(t *testing.T) {
	var out strings.Builder
	p := New(&out).About("r1", "shop")
	p.Event("started")
	p.Warn("failed")
	if out.String() != "sallyport: failed\n" {
		t.Errorf("got %q", &out)
	}
}

func TestAStuckLogStallsNoGate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		log := JSON(w)
		for range maxLogQueued + 10 {
			New(log).About("r1", "").Blocked("network", "https://b.test/", undeclared("b.test"))
		}
		go func() { New(log).Flush(); _ = w.Close() }()
		if out, _ := io.ReadAll(r); !strings.Contains(string(out), "messages were dropped") {
			t.Error("the drops were not counted")
		}
	})
}
