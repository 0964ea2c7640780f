package webapp

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const jupyterSettings = `{
	"IdentityProvider": {"token": %q},
	"ServerApp": {"ip": "127.0.0.1", "port": %s, "port_retries": 0, "root_dir": "files", "open_browser": false,
		"trust_xheaders": true, "allow_remote_access": true},
	"LabApp": {"news_url": null, "check_for_updates_class": "jupyterlab.NeverCheckForUpdate", "extension_manager": "readonly"}
}`

// JupyterLab starts as lab.test, and answers to any other name too, with Password for its token and the files draft.txt and old.csv.
// Its State lists the files, with the saved code of each notebook.
func JupyterLab(t testing.TB) *App {
	t.Helper()
	python := tool(t, "apps/bin/python")
	a := newApp(t, "lab.test")
	a.write(t, "files/draft.txt", "Note G\n")
	a.write(t, "files/old.csv", "n,b\n1,-0.5\n")
	a.write(t, "settings.json", fmt.Sprintf(jupyterSettings, Password, port(a.backend)))
	const user = ".jupyter/lab/user-settings/@jupyterlab/"
	a.write(t, user+"apputils-extension/notification.jupyterlab-settings", `{"fetchNews": "false", "checkForUpdates": false}`)
	// A slow run would else save at a time that the task has not chosen.
	a.write(t, user+"docmanager-extension/plugin.jupyterlab-settings", `{"autosave": false}`)
	a.serve(t, "/api", python, "-m", "jupyterlab", "--config", a.dir+"/settings.json")
	a.State = a.jupyterFiles
	return a
}

func (a *App) jupyterFiles(t testing.TB) string {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(a.dir, "files"))
	if err != nil {
		t.Fatal(err)
	}
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") {
			continue
		}
		if filepath.Ext(name) == ".ipynb" {
			var notebook struct{ Cells []struct{ Source []string } }
			a.readJSON(t, "files/"+name, &notebook)
			var code string
			for _, cell := range notebook.Cells {
				code += strings.Join(cell.Source, "")
			}
			name += " [" + code + "]"
		}
		files = append(files, name)
	}
	return strings.Join(files, ", ")
}
