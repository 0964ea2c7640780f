package webapp

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// NextJS starts the production build of testdata/apps/nextjs as next.test.
// Its State counts the sessions and lists the items.
func NextJS(t testing.TB) *App {
	t.Helper()
	node, next := installed(t, "node"), tool(t, "nextjs/node_modules/.bin/next")
	a := newApp(t, "next.test")
	a.env = []string{"NEXT_TELEMETRY_DISABLED=1"}
	a.write(t, "data.json", fmt.Sprintf(`{"user": %q, "password": %q, "sessions": [], "items": [
		{"id": "1", "name": "Cards", "quantity": 500}, {"id": "2", "name": "Oil", "quantity": 2}]}`, User, Password))
	a.serve(t, "/", node, next, "start", filepath.Join(next, "../../.."), "--hostname", "127.0.0.1", "--port", port(a.backend))
	a.State = a.nextState
	return a
}

func (a *App) nextState(t testing.TB) string {
	t.Helper()
	var data struct {
		Sessions []string
		Items    []struct {
			Name     string
			Quantity int
		}
	}
	a.readJSON(t, "data.json", &data)
	var items []string
	for _, item := range data.Items {
		items = append(items, fmt.Sprintf("%s %d", item.Name, item.Quantity))
	}
	return fmt.Sprintf("sessions %d; %s", len(data.Sessions), strings.Join(items, ", "))
}
