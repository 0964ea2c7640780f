// Package clients runs the ordinary programs of testdata/clients, which know
// nothing of Sallyport, under the real `sallyport run`.
package clients

import (
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A fixture is one user's world: a site, and a home with a policy.
type fixture struct {
	*testing.T
	*testenv.Home
	origin *testenv.Origin
}

// newFixture takes the body of a policy. Every host resolves, declared or not,
// so that only the gate keeps a request from arriving.
func newFixture(t *testing.T, policy string) *fixture {
	t.Helper()
	testenv.Chromium(t)
	d := &fixture{T: t, Home: testenv.NewHome(t), origin: testenv.NewOrigin(t, site())}
	d.Write(d, "policy.yaml", "version: 1\nname: clients\n"+policy+"\n"+
		d.origin.Upstream("docs.test", "frames.test", "app.test", "sso.test", "evil.test"))
	return d
}

// run returns the standard output of a command that has to succeed.
func (d *fixture) run(command []string) string {
	d.Helper()
	var stdout testenv.Stream
	cmd := d.Command(d, command...)
	cmd.Stdout = &stdout
	_, status := testenv.Try(d, cmd)
	if d.Logf("stdout:\n%s", &stdout); status != 0 {
		d.Fatalf("exit status %d; refused: %+v", status, d.refusals())
	}
	return stdout.String()
}

// refusals returns what the records of this fixture's runs show as refused.
func (d *fixture) refusals() []cdptest.Line {
	d.Helper()
	return slices.DeleteFunc(cdptest.Record(d, d.State()), func(line cdptest.Line) bool { return line.Verdict != "refused" })
}

// arrivals returns the requests to a host whose path starts with a prefix.
func (d *fixture) arrivals(host, prefix string) []testenv.Arrival {
	return d.origin.Matching(func(a testenv.Arrival) bool { return a.Host == host && strings.HasPrefix(a.Path, prefix) })
}

// arrival returns the first of arrivals, which must exist.
func (d *fixture) arrival(host, path string) testenv.Arrival {
	d.Helper()
	found := d.arrivals(host, path)
	if len(found) == 0 {
		d.Fatalf("nothing arrived at %s%s", host, path)
	}
	return found[0]
}

func (d *fixture) wantText(output, want string) {
	d.Helper()
	if !strings.Contains(output, want) {
		d.Errorf("the client did not report %q", want)
	}
}
