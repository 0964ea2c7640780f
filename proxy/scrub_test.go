package proxy

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"sallyport/internal/guard/placeholders"
	"sallyport/policy"
)

const (
	realPassword = "hunter-22"
	placeholder  = "sallyport-app-password"
)

// fillingRig sends the password in each POST.
func fillingRig() *rig {
	replies := &placeholders.Replies{}
	return &rig{decide: func(_ context.Context, r *Request) policy.Decision {
		if r.ScrubReply(replies); r.Method == http.MethodPost {
			replies.Add(placeholders.Credential{Name: "app", Password: realPassword})
			r.Fill([]byte(realPassword))
		}
		return policy.Decision{Verdict: policy.Allow}
	}}
}

func TestRepliesAreScrubbedInEveryCodingOrRefused(t *testing.T) {
	packers := map[string]func(io.Writer) io.WriteCloser{
		"gzip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"Deflate": func(w io.Writer) io.WriteCloser { raw, _ := flate.NewWriter(w, 1); return raw },
		"br":      func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) },
		"zstd":    func(w io.Writer) io.WriteCloser { packer, _ := zstd.NewWriter(w); return packer },
		"dcb":     func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
	}
	eachProtocol(t, func(t *testing.T, start func(*rig, http.HandlerFunc) *rig) {
		r := start(fillingRig(), func(w http.ResponseWriter, req *http.Request) {
			body, _ := io.ReadAll(req.Body)
			w.Header().Set("Content-Encoding", req.URL.RawQuery)
			w.Header().Set("Location", "/?p="+string(body))
			w.Header().Set("Trailer", "Echo")
			packed := packers[req.URL.RawQuery](w)
			send(t, packed, "got "+string(body)+" in "+req.Header.Get("Accept-Encoding"))
			_ = packed.Close()
			w.Header().Set("Echo", string(body))
		})
		for coding := range packers {
			if coding == "dcb" {
				contains(t, r.fails("POST", app+"/?dcb", "a=1", nil).Err.Error(), "cannot be decoded")
				continue
			}
			res, body := r.fetch("POST", app+"/?"+coding, "something longer than the password", http.Header{"Accept-Encoding": {"gzip, br, dcb"}})
			equal(t, coding, body, "got "+placeholder+" in gzip")
			equal(t, "location", res.Header.Get("Location"), "/?p="+placeholder)
			equal(t, "trailer", res.Trailer.Get("Echo"), placeholder)
			equal(t, "coding", res.Header.Get("Content-Encoding"), "")
		}
	})
}

func TestNoRangeOrBinaryFileCarriesAPassword(t *testing.T) {
	const picture = "\x89PNG\r\n\x1a\n\x00\x01hunter\xff"
	files := map[string]string{"/text": "is " + realPassword, "/picture": picture, "/telling": picture + realPassword}
	r := fillingRig().start(t, func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, req, "", time.Time{}, strings.NewReader(files[req.URL.Path]))
	})
	r.fetch("POST", app, "", nil)
	res, body := r.fetch("GET", app+"/text", "", http.Header{"Range": {"bytes=0-6"}})
	equal(t, "a range", res.Status+" "+body, "200 OK is "+placeholder)
	res, _ = r.fetch("GET", app+"/text", "", http.Header{"If-None-Match": {res.Header.Get("ETag")}})
	equal(t, "revalidation", res.StatusCode, http.StatusNotModified)
	res, body = r.fetch("GET", app+"/picture", "", nil)
	equal(t, "picture", body, picture)
	equal(t, "its length", res.ContentLength, int64(len(picture)))
	if res, err := r.client.Get(app + "/telling"); err == nil {
		if body, err := io.ReadAll(res.Body); err == nil || strings.Contains(string(body), realPassword) {
			t.Errorf("a picture with the password came through: %q", body)
		}
		_ = res.Body.Close()
	}
}

func TestAStreamOpenedBeforeTheSignInIsScrubbedAndStillStreams(t *testing.T) {
	pieces := make(chan string, 3)
	r := fillingRig().start(t, func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for req.Method == http.MethodGet {
			_ = http.NewResponseController(w).Flush()
			select {
			case piece := <-pieces:
				send(t, w, piece)
			case <-req.Context().Done():
				return
			}
		}
	})
	res, err := r.client.Get(app)
	check(t, err)
	defer func() { _ = res.Body.Close() }()
	r.fetch("POST", app, "", nil)
	lines := bufio.NewReader(res.Body)
	for _, step := range [][2]string{{"data: 1\ndata: hunt", "data: 1\n"}, {"er-22\n\n", "data: " + placeholder + "\n"}} {
		pieces <- step[0]
		line, err := lines.ReadString('\n')
		check(t, err)
		equal(t, "event", line, step[1])
	}
}

func TestStrayOutputAfterGzipBreaksNoScrubbedReply(t *testing.T) {
	r := fillingRig().start(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		send(t, packed, "is "+realPassword)
		_ = packed.Close()
		send(t, w, "\n<!-- "+realPassword+" -->")
	})
	_, body := r.fetch("POST", app, "", nil)
	equal(t, "body", body, "is "+placeholder)
}
