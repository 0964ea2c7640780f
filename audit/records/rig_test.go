package records

import (
	"testing"

	"sallyport/audit"
	"sallyport/audit/encode"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t testing.TB, state, run string) *audit.Writer {
	t.Helper()
	w, err := audit.Create(state, run, encode.Event)
	must(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func entries(t testing.TB, state, run string) (all []audit.Entry) {
	t.Helper()
	must(t, Read(state, run, func(e audit.Entry) error { all = append(all, e); return nil }))
	return all
}

func verified(t testing.TB, state, run string) Report {
	t.Helper()
	report, err := Verify(state, run)
	must(t, err)
	return report
}
