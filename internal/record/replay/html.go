package replay

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"html/template"
	"io"
	"sync"
	"time"

	"sallyport/internal/record/report"
)

// maxPictureBytes bounds the pictures of one file, before base64 adds a third.
const maxPictureBytes = 16 << 20 //limit:exported-pictures

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"clock":   func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },
		"date":    func(t time.Time) string { return t.UTC().Format("2 January 2006, 15:04:05 UTC") },
		"between": between, "counted": counted, "short": short, "place": place, "hidingPlace": hidingPlace, "failed": report.Failed,
		"word": func(code string) string { return cmp.Or(pageWords[code], code) },
	}).Parse(pageSource))
})

var pageWords = map[string]string{
	"ask": "commits are asked", "allow": "commits are allowed", "dry_run": "a dry run", "read_only": "read-only",
	report.NeverSent: "Approved, never sent",
	byAgent:          "Agent", byPage: "Page", byPerson: "Person", bySallyport: "Sallyport",
	"approved": "Approved", "declined": "Declined", "unanswered": "Nobody answered", "withdrawn": "Withdrawn", "voided": "Approved, then void",
}

// Export is one run, ready to be written as a page.
type Export struct {
	Timeline
	Report *report.Report

	pictures map[string]picture
}

// picture is either a data URI or the reason why there is none.
type picture struct {
	URI     template.URL
	Missing string
}

// HTML writes the run, with its pictures, as one self-contained page.
func HTML(w io.Writer, stateDir, run string) error {
	export, err := NewExport(stateDir, run, true)
	if err != nil {
		return err
	}
	return export.WriteHTML(w)
}

// NewExport reads and verifies the run afresh.
func NewExport(stateDir, run string, withPictures bool) (*Export, error) {
	r := newReader(stateDir, run, allowances)
	if err := r.advance(); err != nil {
		return nil, err
	}
	x := &Export{Timeline: r.since(0), Report: r.follower.Report(), pictures: map[string]picture{}}
	x.Verdict = verdictOf(x.Report)
	if withPictures {
		x.loadPictures(r, maxPictureBytes)
	}
	return x, nil
}

// loadPictures serves questions first, since decisions were made from those.
func (x *Export) loadPictures(r *reader, room int) {
	var questions, actions []string
	for _, s := range x.Steps {
		if s.Question != nil {
			questions = append(questions, s.Question.Picture)
		}
		actions = append(actions, s.Picture)
	}
	noRoom := picture{Missing: "This picture is left out, to keep the file small."}
	for _, name := range append(questions, actions...) {
		if name == "" {
			continue
		}
		data, contentType, err := openPicture(r.stateDir, r.run, name, r.digests[name])
		switch {
		case errors.Is(err, ErrAltered):
			x.pictures[name] = picture{Missing: "This picture was altered: it is not the one that the record names."}
		case errors.Is(err, ErrNoPicture):
			x.pictures[name] = picture{Missing: "This picture is gone."}
		case err != nil:
			x.pictures[name] = picture{Missing: "This picture could not be opened."}
		case len(data) > room:
			x.pictures[name] = noRoom
		default:
			room -= len(data)
			x.pictures[name] = picture{URI: template.URL("data:" + contentType + ";base64," + base64.StdEncoding.EncodeToString(data))}
		}
	}
}

// WriteHTML writes a page that has no script and refers to nothing outside itself.
func (x *Export) WriteHTML(w io.Writer) error {
	sum := sha256.Sum256([]byte(pageStyle))
	shown := 0
	for _, p := range x.pictures {
		if p.URI != "" {
			shown++
		}
	}
	buffered := bufio.NewWriter(w)
	err := pageTemplate().Execute(buffered, struct {
		*Export
		Style    template.CSS
		CSP      string
		Pictures map[string]picture
		Shown    int
	}{
		x, template.CSS(pageStyle),
		"default-src 'none'; img-src data:; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'; base-uri 'none'; form-action 'none'",
		x.pictures, shown,
	})
	return cmp.Or(err, buffered.Flush())
}

func between(from, to time.Time) string {
	d := to.Sub(from)
	if d < 10*time.Second {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
