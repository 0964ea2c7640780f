package page_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"sallyport/internal/testenv"
)

// The form is judged as by a press on its default button, with the method taken away as a clue.
const judgeAsGET = `{
	const form = document.querySelector("form");
	Element.prototype.setAttribute.call(form, "method", "get");
	for (const e of document.querySelectorAll("[formmethod]")) e.removeAttribute("formmethod");
	controlForSubmit(form, null).commit;
}`

// TestRealForms measures the classifier on forms from the Formasaurus data set, labelled by its authors.
func TestRealForms(t *testing.T) {
	path := os.Getenv("SALLYPORT_TEST_FORMS")
	if path == "" {
		path = filepath.Join(testenv.Root(), "..", "shared", "data", "forms.jsonl")
	}
	data, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		t.Skip("set SALLYPORT_TEST_FORMS to the path of forms.jsonl")
	} else if err != nil {
		t.Fatal(err)
	}
	b := openTab(t)
	var held, commits, passed, searches, line int
	for text := range bytes.Lines(data) {
		line++
		var form struct{ Type, HTML string }
		if err := json.Unmarshal(text, &form); err != nil {
			t.Fatal(err)
		}
		var commit bool
		b.on(t, form.HTML, &commit, judgeAsGET)
		if form.Type == "search" {
			searches++
		} else {
			commits++
		}
		switch {
		case commit == (form.Type == "search"):
			t.Logf("line %d: a %s form is misjudged", line, form.Type)
		case commit:
			held++
		default:
			passed++
		}
	}
	t.Logf("held %d of %d commit forms, passed %d of %d search forms", held, commits, passed, searches)
	if commits == 0 || searches == 0 || held*100 < commits*98 || passed*100 < searches*95 {
		t.Error("want at least 98% of commit forms held and 95% of search forms passed")
	}
}
