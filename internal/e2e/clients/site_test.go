package clients

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"strconv"
)

const (
	report  = "month,total\nMay,42\n"
	session = "ada-is-signed-in"
)

// The form on the first page shows only once its cross-site frame and its
// worker have each fetched something, so no client can finish without both.
var pages = map[string]string{
	"docs.test/{$}": `<title>Docs</title><h1>Docs</h1>
		<p id="form" hidden><input id="name" aria-label="Name">
		<a id="next" href="/next" onclick="this.search = 'name=' + document.getElementById('name').value">Continue</a></p>
		<script>
			let waiting = 2;
			const ready = () => { document.getElementById('form').hidden = --waiting > 0; };
			addEventListener('message', ready);
			new Worker('/worker.js').onmessage = ready;
		</script>
		<iframe src="https://frames.test/frame"></iframe>`,
	"frames.test/frame": `<p>Framed</p><script>fetch('/from-frame').then(() => parent.postMessage('', '*'))</script>`,
	"evil.test/secret":  `<h1>The secret</h1>`,
	"app.test/app": `<title>App</title>
		<a id="download" href="/report.csv">Report</a>
		<form method="post" action="/upload" enctype="multipart/form-data">
			<input id="file" type="file" name="receipt"><button id="send">Attach</button>
		</form>
		<button id="sign-in">Sign in</button>
		<script>
			// As sign-in libraries do: open at once, on the gesture, and learn the address later.
			document.getElementById('sign-in').onclick = async () => {
				const popup = open('', 'sso', 'popup');
				await fetch('/sso-settings');
				popup.location = 'https://sso.test/login';
			};
			onmessage = (event) => document.body.append(
				Object.assign(document.createElement('p'), {id: 'user', textContent: event.data}));
		</script>`,
	"sso.test/login": `<button id="agree" onclick="opener.postMessage('signed in as Ada', 'https://app.test')">Ada</button>`,
}

func writePage(w http.ResponseWriter, body string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, "<!doctype html>"+body)
}

func site() http.Handler {
	mux := http.NewServeMux()
	for pattern, body := range pages {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { writePage(w, body) })
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { writePage(w, "") })
	mux.HandleFunc("docs.test/worker.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = io.WriteString(w, `fetch('/from-worker').then(() => postMessage(''))`)
	})
	mux.HandleFunc("docs.test/next", func(w http.ResponseWriter, r *http.Request) {
		writePage(w, `<h1 id="greeting">Hello `+html.EscapeString(r.FormValue("name"))+`</h1>`)
	})
	mux.HandleFunc("app.test/report.csv", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", `attachment; filename="report.csv"`)
		_, _ = io.WriteString(w, report)
	})
	mux.HandleFunc("POST app.test/upload", func(w http.ResponseWriter, _ *http.Request) {
		writePage(w, `<p id="received">Received</p>`)
	})
	mux.HandleFunc("app.test/visits", countVisits)
	mux.HandleFunc("app.test/sign-in", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "session", Value: session, MaxAge: 3600, Secure: true, HttpOnly: true})
		writePage(w, "")
	})
	return mux
}

func countVisits(w http.ResponseWriter, r *http.Request) {
	visits := 0
	if cookie, err := r.Cookie("visits"); err == nil {
		visits, _ = strconv.Atoi(cookie.Value)
	}
	visits++
	http.SetCookie(w, &http.Cookie{Name: "visits", Value: strconv.Itoa(visits), MaxAge: 3600, Secure: true})
	w.Header().Set("Cache-Control", "no-store")
	writePage(w, fmt.Sprintf("visit %d", visits))
}
