package console

import (
	"testing"

	"sallyport/internal/testenv"
)

// person is a browser at the console. See playwright-console.js for the names that its scripts may use.
type person struct{ *testenv.Person }

func newPerson(t testing.TB, flags ...string) *person { return &person{testenv.NewPerson(t, flags...)} }

// does runs a Playwright script, which finds the values in args, and returns what it returns.
func (p *person) does(t testing.TB, script string, args ...any) any {
	t.Helper()
	return p.Does(t, script, args...)
}
