package webapp

import (
	"fmt"
	"strings"
	"testing"
)

// Streamlit starts a list of expenses as streamlit.test. It has no sign-in.
// Its State lists the expenses, and says whether reminders are on.
func Streamlit(t testing.TB) *App {
	t.Helper()
	python := tool(t, "apps/bin/python")
	a := newApp(t, "streamlit.test")
	a.write(t, "data.json", `{"reminders": false, "expenses": [
		{"name": "Hotel", "euros": 120, "status": "open"}, {"name": "Taxi", "euros": 30, "status": "open"}]}`)
	a.serve(t, "/_stcore/health", python, "-B", "-m", "streamlit", "run", source("streamlit_app.py"),
		"--server.address=127.0.0.1", "--server.port="+port(a.backend), "--server.headless=true",
		"--server.fileWatcherType=none", "--browser.serverAddress="+a.Host, "--browser.gatherUsageStats=false",
		"--client.toolbarMode=minimal")
	a.State = a.streamlitState
	return a
}

func (a *App) streamlitState(t testing.TB) string {
	t.Helper()
	var data struct {
		Reminders bool
		Expenses  []struct {
			Name, Status string
			Euros        int
		}
	}
	a.readJSON(t, "data.json", &data)
	var expenses []string
	for _, e := range data.Expenses {
		expenses = append(expenses, fmt.Sprintf("%s %d %s", e.Name, e.Euros, e.Status))
	}
	return fmt.Sprintf("%s; reminders %t", strings.Join(expenses, ", "), data.Reminders)
}
