package takeover

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
)

const (
	user     = "linnet.user"
	password = "linnet pa55&word"
	code     = "804713"
)

// Every control fills one row of 40 pixels, so a person needs no picture to aim.
const head = `<!doctype html><link rel=icon href="data:,"><style>body,form{margin:0}
input,button,a{display:block;box-sizing:border-box;height:40px;width:300px}iframe{display:block;border:0;width:400px;height:300px}</style>`

const credentials = `<input name=user aria-label=User><input name=password type=password aria-label=Password>`

var pages = map[string]string{
	"/login": `<form method=post action=/session>` + credentials + `<button>Sign in</button></form>`,
	"/scripted": credentials + `<button onclick="console.log(sent = f[1].value); fetch('/api/session', {method: 'POST',
		body: JSON.stringify({user: f[0].value, password: f[1].value})})">Sign in</button><script>f = document.querySelectorAll("input")</script>`,
	"/pay":      `<form method=post action=/order>` + credentials + `<button>Pay now</button></form>`,
	"/transfer": `<form method=post action=/order>` + credentials + `<button>Continue</button><input name=amount value=900></form>`,
	"/first":    `<form method=post action=/who><input name=identifier aria-label=Email><button>Next</button></form>`,
	"/code": `<input name=otp autocomplete=one-time-code aria-label=Code
		oninput="this.value.length == 6 && fetch('/api/code', {method: 'POST', body: JSON.stringify({otp: this.value})})">`,
	"/boxes": `<form method=post action=/boxed oninput="const next = event.target.nextElementSibling; next ? next.focus() : this.submit()">` +
		strings.Repeat(`<input name=d maxlength=1>`, 6) + `</form>`,
	"/start":    `<a href="https://login.test/sso">Account</a>`,
	"/sso":      `<form method=post action=/assert>` + credentials + `<button>Sign in</button></form>`,
	"/assert":   `<form method=post action="https://app.test/session"><input type=hidden name=SAMLResponse value=yes></form><script>document.forms[0].submit()</script>`,
	"/framed":   `<iframe src="https://login.test/scripted"></iframe>`,
	"/opener":   `<button onclick="window.open('https://login.test/scripted')">Open</button>`,
	"/dialog":   `<button onclick="confirm('Trust this device?') && fetch('/trusted')">More</button>`,
	"/search":   `<form action=/found><input name=q type=search oninput="fetch('/suggest?q=' + this.value)"></form>`,
	"/step":     `<form method=post action=/second>` + credentials + `<button>Sign in</button></form>`,
	"/restless": `<input oninput="window.open('https://login.test/code')">`,
	"/keypad":   `<div>` + credentials + `<button>7</button><button>Sign in</button></div>`,
	"/shop":     `<form method=post action=/order><input name=item aria-label=Item><button>Pay now</button></form><a href="https://evil.test/">Away</a>`,
}

const (
	secondStep = `<form method=post action=/verified><input name=otp autocomplete=one-time-code aria-label=Code><button>Verify</button><input type=hidden name=token value=t0k3n></form>`
	siteScript = `bound = typeof tell; addEventListener("input", (e) => btoa(e.target.value));`
	// The page says when it can be worked.
	saysShown = `<script>onload = () => requestAnimationFrame(() => requestAnimationFrame(() => fetch("/shown" + location.pathname).then(() => shown = true)))</script>`
)

func site(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	page := pages[r.URL.Path]
	switch r.URL.Path {
	case "/scripted":
		page += `<script src=/site.js></script>`
	case "/site.js": // A site may put a header into a reply that it lets the browser keep.
		w.Header().Set("Content-Type", "text/javascript")
		w.Header().Set("Cache-Control", "max-age=3600")
		_, _ = io.WriteString(w, siteScript+r.Header.Get("X-Variant"))
		return
	case "/sso":
		page += `<script>new Worker(URL.createObjectURL(new Blob(["fetch('https://login.test/worked')"])))</script>`
	case "/worker.js":
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = io.WriteString(w, `onfetch = (e) => e.respondWith(caches.match(e.request).then((kept) => kept ?? fetch(e.request)))`)
		return
	case "/second": // Only the answer to the first step's POST has the form.
		if w.Header().Set("Cache-Control", "no-store"); r.Method == http.MethodPost {
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			_, _ = io.WriteString(zipped, head+secondStep+saysShown+strings.Repeat(" ", len(r.URL.RawQuery)<<20))
			_ = zipped.Close()
			return
		}
	}
	if _, err := r.Cookie("id"); r.URL.Path == "/home" && err == nil {
		page = `<h1>Signed in</h1><a href=/orders>Orders</a><iframe src="https://login.test/widget"></iframe>`
	} else if r.URL.Path == "/session" {
		http.SetCookie(w, &http.Cookie{Name: "id", Value: "1", Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode})
		http.Redirect(w, r, "/home", http.StatusSeeOther)
		return
	} else if page == "" {
		page = "<h1>" + strings.ToUpper(r.URL.Path[1:]) + "</h1>"
	}
	_, _ = io.WriteString(w, head+page+saysShown)
}
