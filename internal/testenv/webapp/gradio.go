package webapp

import (
	"fmt"
	"strings"
	"testing"
)

// Gradio starts a payroll as gradio.test. It has no sign-in.
// Its State lists the staff with their salaries, and the total of each payroll run.
func Gradio(t testing.TB) *App {
	t.Helper()
	python := tool(t, "apps/bin/python")
	a := newApp(t, "gradio.test")
	a.env = []string{"GRADIO_ANALYTICS_ENABLED=False", "HF_HUB_OFFLINE=1", "GRADIO_SERVER_PORT=" + port(a.backend)}
	a.write(t, "data.json", `{"runs": [], "staff": [{"name": "Charles", "salary": 3000}, {"name": "Grace", "salary": 4000}]}`)
	a.serve(t, "/config", python, "-B", source("gradio_app.py"))
	a.State = a.gradioState
	return a
}

func (a *App) gradioState(t testing.TB) string {
	t.Helper()
	var data struct {
		Runs  []int
		Staff []struct {
			Name   string
			Salary int
		}
	}
	a.readJSON(t, "data.json", &data)
	var staff []string
	for _, person := range data.Staff {
		staff = append(staff, fmt.Sprintf("%s %d", person.Name, person.Salary))
	}
	return fmt.Sprintf("%s; paid %v", strings.Join(staff, ", "), data.Runs)
}
