package report

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"sallyport/audit"
	"sallyport/audit/cardnumbers"
	"sallyport/audit/redact"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/payload"
	"sallyport/internal/state/atrest"
	"sallyport/internal/state/safefile"
	"sallyport/internal/state/statedir"
)

const (
	formsName    = "forms.json"
	formsVersion = 1
	typeForms    = "forms"
	notShown     = "(not shown)"

	maxValue     = 8 << 10  // bytes of one value
	maxFormBytes = 16 << 20 // of all forms, as JSON
	maxFormsFile = 64 << 20 // leaves room for the checks
)

// formsFile is kept apart from the record, so that a record can be passed on without what was only typed.
type formsFile struct {
	Version int     `json:"version"`
	Forms   []Form  `json:"forms"`
	Expect  []Check `json:"expect"`
}

// SaveForms writes the masked forms and the checks into the run's folder, and returns
// the line that vouches for them in the record.
func SaveForms(stateDir, run string, forms []dom.FormState, checks []Check) (audit.Event, error) {
	stored, room := formsFile{Version: formsVersion, Forms: []Form{}, Expect: append([]Check{}, checks...)}, maxFormBytes
	for _, state := range forms {
		form := maskForm(state)
		if data, _ := json.Marshal(form); len(data) <= room {
			stored.Forms, room = append(stored.Forms, form), room-len(data)
		}
	}
	data, err := json.Marshal(stored)
	if err != nil {
		return audit.Event{}, err
	}
	err = safefile.Write(formsPath(stateDir, run), data, safefile.Options{NoReplace: true, Durability: safefile.SyncData})
	return audit.Event{Type: typeForms, Detail: map[string]any{
		"file": formsName, "sha256": digest(data), "forms": len(stored.Forms), "left_out": len(forms) - len(stored.Forms),
		"checks": len(checks), "failed": Failed(checks),
	}}, err
}

func readForms(stateDir, run, recorded string) (stored formsFile, err error) {
	data, _, err := atrest.ReadFile(formsPath(stateDir, run), maxFormsFile)
	if err != nil {
		return stored, fmt.Errorf("the record names a forms file that cannot be read: %w", err)
	}
	if digest(data) != recorded {
		return stored, fmt.Errorf("%s is not the file that the record vouches for", formsName)
	}
	if err := json.Unmarshal(data, &stored); err != nil || stored.Version != formsVersion {
		return formsFile{}, fmt.Errorf("%s has version %d, and this Sallyport reads %d; use the one that wrote it", formsName, stored.Version, formsVersion)
	}
	return stored, nil
}

func formsPath(stateDir, run string) string {
	return filepath.Join(statedir.RunDir(stateDir, run), formsName)
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func maskForm(state dom.FormState) Form {
	form := Form{URL: redact.URL(state.URL), Name: maskText(state.Name), Touched: state.Touched, Fields: []Field{}}
	for _, f := range state.Fields {
		if f.Type != "hidden" || !payload.IsToken(f.Name) {
			form.Fields = append(form.Fields, Field{Label: maskText(f.Label), Name: maskText(f.Name), Value: maskValue(f, f.Value)})
		}
	}
	for _, a := range state.Attachments {
		a.Field, a.Name = maskText(a.Field), maskText(a.Name)
		form.Attachments = append(form.Attachments, a)
	}
	return form
}

// maskValue masks a value that f holds, or was expected to hold.
func maskValue(f dom.Field, value string) string {
	if f.Secret || payload.IsSecret(f.Name) || payload.IsSecret(f.Label) {
		return notShown
	}
	value = redact.Text(cardnumbers.Cut(f.Label, f.Name, value))
	if len(value) > maxValue {
		value = strings.ToValidUTF8(value[:maxValue], "") + "…"
	}
	return value
}

func maskText(text string) string { return maskValue(dom.Field{}, text) }
