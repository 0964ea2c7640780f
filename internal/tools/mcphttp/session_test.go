package mcphttp

import (
	"errors"
	"io"
	"testing"
	"time"

	"sallyport/internal/run/notice"
	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/metrics"
	"sallyport/internal/service/pool"
	"sallyport/internal/service/token"
	"sallyport/internal/testenv"
	"sallyport/policy"
	"sallyport/policy/policyfile"
)

func TestOnlyAnUnusedSessionLapses(t *testing.T) {
	rules, err := policy.Build(policyfile.Empty(), policy.Overrides{Read: []string{"app.test"}})
	testenv.Check(t, err)
	config := supervisor.Config{StateDir: t.TempDir(), Stderr: io.Discard, Metrics: metrics.New()}
	stopShared, err := config.StartShared()
	testenv.Check(t, err)
	defer stopShared()
	notices := notice.New(io.Discard)
	pools := pool.NewSet(1, notices)
	defer func() {
		pools.Stop()
		<-pools.Drain()
	}()
	pools.Replace([]pool.Policy{{Setup: &supervisor.Setup{Config: config, Policy: rules, Counters: config.Metrics.Policy(rules.Name), Notices: notices}}})
	p, sessions := pools.Find(rules.Name), New(pools, notices, config.StateDir, "")
	holder := token.Token{Name: "a", Role: token.Author, Digest: token.Digest("a")}
	s, now := newSession(sessions, p, holder, "", clientName{}), time.Now()
	want := func(what string, after time.Duration, lapsed bool) {
		t.Helper()
		if _, over := s.overdue(holder, now.Add(after)); over != lapsed {
			t.Errorf("%s, after %s: over is %v", what, after, over)
		}
	}
	want("no run", time.Hour, false)
	want("no run", idleWithoutRun, true)
	_, err = s.start(t.Context())
	testenv.Check(t, err)
	want("a run", idleWithRun-time.Minute, false)
	want("a run", idleWithRun, true)
	s.calls = 1
	want("a call", time.Hour, false)
	s.calls = 0
	s.run.HoldClock("question", true)
	want("a question", time.Hour, false)
	s.run.HoldClock("question", false)
	want("an answer", time.Hour+time.Minute, false)
	want("an answer", time.Hour+idleWithRun, true)

	s.run.Halt(endedRevoked)
	<-s.run.Context().Done()
	want("an ended run", time.Hour+idleWithRun, false)
	s.name = clientName{session: "a"}
	want("an ended run, and no id", time.Hour+time.Minute, false)
	want("an ended run, and no id", time.Hour+idleWithRun, true)

	for range maxSessions {
		sessions.sessions[&session{token: holder, calls: 1}] = true
	}
	if _, err := sessions.open(p, holder, "", clientName{}); !errors.Is(err, errTooManySessions) {
		t.Errorf("a session past the limit gave %v", err)
	}
}
