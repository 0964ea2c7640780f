package console

import (
	"bytes"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"sallyport/internal/answer/console/web"
)

// assetTypes does not depend on the machine's table of types.
var assetTypes = map[string]string{
	".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

// servePage serves the files of the page, which hold no data and so need no session.
func (s *Server) servePage(w http.ResponseWriter, r *http.Request) {
	var name, kind string
	first, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch first {
	case "", "sign-in", "runs", "questions":
		name, kind = "index.html", "text/html; charset=utf-8"
	case "assets":
		name, kind = rest, assetTypes[path.Ext(rest)]
	}
	data, err := fs.ReadFile(web.Files, name)
	if err != nil || kind == "" || r.Method != http.MethodGet && r.Method != http.MethodHead {
		fail(w, errNoRoute)
		return
	}
	if name == "index.html" && s.people != nil { // Signing in at a hub takes another command.
		data = bytes.Replace(data, []byte("<body>"), []byte("<body data-hub>"), 1)
	}
	_ = send(w, kind, data) // It cannot fail.
}
