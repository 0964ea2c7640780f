package webapp

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

const giteaRepository = "/repos/" + User + "/engine"

const giteaSettings = `RUN_MODE = prod
WORK_PATH = %s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %s
ROOT_URL = https://%s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// Gitea starts conda-forge's Gitea as git.test, with the repository ada/engine and one issue.
// Its State gives that repository's last commit, its stars and its issues.
func Gitea(t testing.TB) *App {
	t.Helper()
	gitea := tool(t, "gitea/bin/gitea")
	a := newApp(t, "git.test")
	a.write(t, "app.ini", fmt.Sprintf(giteaSettings, a.dir, port(a.backend), a.Host))
	configured := []string{gitea, "--config", a.dir + "/app.ini", "--work-path", a.dir}
	a.run(t, append(configured, "migrate")...)
	a.run(t, append(configured, "admin", "user", "create", "--admin", "--username", User,
		"--password", Password, "--email", "ada@git.test", "--must-change-password=false")...)
	a.serve(t, "/api/healthz", append(configured, "web")...)
	a.giteaAPI(t, "POST", "/user/repos", `{"name": "engine", "auto_init": true, "readme": "Default"}`, nil)
	a.giteaAPI(t, "POST", giteaRepository+"/issues", `{"title": "Cards jam", "body": "In the reader."}`, nil)
	a.State = a.giteaState
	return a
}

func (a *App) giteaState(t testing.TB) string {
	t.Helper()
	var commits []struct{ Commit struct{ Message string } }
	var stars []struct{}
	var issues []struct {
		Title, State string
		Comments     int
	}
	a.giteaAPI(t, "GET", giteaRepository+"/commits?limit=1&stat=false", "", &commits)
	a.giteaAPI(t, "GET", giteaRepository+"/stargazers", "", &stars)
	a.giteaAPI(t, "GET", giteaRepository+"/issues?state=all", "", &issues)
	state := fmt.Sprintf("%s; stars %d", strings.TrimSpace(commits[0].Commit.Message), len(stars))
	for _, issue := range issues {
		state += fmt.Sprintf("; %s (%s, comments %d)", issue.Title, issue.State, issue.Comments)
	}
	return state
}

func (a *App) giteaAPI(t testing.TB, method, path, body string, result any) {
	t.Helper()
	request, err := http.NewRequest(method, "http://"+a.backend+"/api/v1"+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.SetBasicAuth(User, Password)
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Timeout: testenv.Patience}).Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err == nil && result != nil {
		err = json.Unmarshal(answer, result)
	}
	if err != nil || response.StatusCode >= 300 {
		t.Fatalf("%s %s: %s, %v: %s", method, path, response.Status, err, answer)
	}
}
