package budget

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sallyport/policy"
)

func repeating(dir, name string, retries int) *meter {
	m := newMeter(&policy.Policy{Name: name, Settings: policy.Settings{Limits: policy.Limits{Actions: 10, Retries: retries}}}, dir)
	m.settle(keyOf("refused"), true)
	return m
}

func (m *meter) repeats() bool { return m.try(keyOf("refused")).Verdict == policy.Allow }

func TestOnlyRepeatsCountAndALimitStands(t *testing.T) {
	m := repeating(t.TempDir(), "p", 1)
	if !m.repeats() || m.try(keyOf("new")).Verdict != policy.Allow || m.act().Verdict != policy.Allow {
		t.Fatal("refused within the limit")
	}
	if m.repeats() || m.act().Reason != policy.ReasonLimit || m.standing().Fix != "limits: {retries: 2}" {
		t.Fatalf("past the limit: %+v", m.standing())
	}
	<-m.reached
}

func TestTheHourIsSharedBetweenRuns(t *testing.T) {
	dir := t.TempDir()
	var runs sync.WaitGroup
	var granted atomic.Int32
	for range 20 {
		runs.Go(func() {
			if m := repeating(dir, "p", 2); m.repeats() {
				granted.Add(1)
			} else if !strings.Contains(m.standing().Message, "12 times within an hour") {
				t.Error(m.standing().Message)
			}
		})
	}
	if runs.Wait(); granted.Load() != 12 {
		t.Errorf("%d retries were granted, want 12", granted.Load())
	}
	if !repeating(dir, "other", 2).repeats() {
		t.Error("another policy was charged")
	}
	for _, minutes := range []time.Duration{59, 61} {
		if room, err := chargeHour(dir, "p", 2, time.Now().Add(minutes*time.Minute)); err != nil || room != (minutes > 60) {
			t.Errorf("after %d minutes: %v, %v", minutes, room, err)
		}
	}
}

func TestALedgerThatCannotBeReadStopsTheRun(t *testing.T) {
	for _, text := range []string{"", "{", `{"version":2,"policies":{}}`, `{"version":1}`} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, ledgerFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if m := repeating(dir, "p", 2); m.repeats() || !strings.Contains(m.standing().Fix, "delete retries.json") {
			t.Errorf("%q gave %+v", text, m.standing())
		}
	}
}
