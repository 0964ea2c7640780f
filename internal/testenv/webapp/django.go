package webapp

import "testing"

// Django starts the admin of Debian's Django as admin.test, with three more users and two groups.
// Its State lists the users, with "*" for one who has signed in, and the groups.
func Django(t testing.TB) *App {
	t.Helper()
	python := installed(t, "/usr/bin/python3")
	a := newApp(t, "admin.test")
	if a.command(t.Context(), python, "-c", "import django").Run() != nil {
		missing(t, "python3-django")
	}
	project := source("django_project.py")
	a.run(t, python, "-B", project, "seed", User, Password)
	a.serve(t, "/admin/login/", python, "-B", project, "runserver", "--noreload", "--insecure", a.backend)
	a.State = func(t testing.TB) string { return a.run(t, python, "-B", project, "state") }
	return a
}
