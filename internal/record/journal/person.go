package journal

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"sync"
	"unicode/utf8"

	"sallyport/audit"
	"sallyport/internal/answer/liveinput"
	"sallyport/internal/gate/pagestate"
)

const maxKeyRun = 16 << 10 // bytes of keys in one line of the record

// keyRuns gathers a person's keys. A digest of each key would spell the text out to whoever holds the digests' key.
type keyRuns struct {
	mu    sync.Mutex
	key   []byte // of the digests
	count int
	run   keyRun
}

// keyRun is what has been typed since the last click, Tab or Enter.
type keyRun struct {
	text, page, label string
	keys              int
	secret            bool
}

// DigestWith sets the key under which the record keeps a digest of what a person types.
func (j *Journal) DigestWith(key []byte) {
	j.keys.mu.Lock()
	defer j.keys.mu.Unlock()
	j.keys.key = key
}

// PersonActs records a click, a key or the like.
func (j *Journal) PersonActs(action liveinput.PersonAction) error {
	j.endKeyRun()
	action.Detail["by"] = j.config.InCharge()
	return j.Record(audit.Event{Type: "person", Layer: layerCDP, Method: action.Method, Page: action.Page, Detail: action.Detail})
}

// PersonTypes adds to the run of keys, and returns its text.
func (j *Journal) PersonTypes(t pagestate.Typing) string {
	k, page := &j.keys, t.Tab.URL()
	k.mu.Lock()
	run := &k.run
	if run.keys++; run.keys == 1 {
		k.count, run.page, run.label = k.count+1, page, t.Field.Label
	}
	if run.text += t.Text; t.Text == "" {
		_, size := utf8.DecodeLastRuneInString(run.text)
		run.text = run.text[:len(run.text)-size]
	}
	run.secret = run.secret || t.Field.Secret
	id, typed := fmt.Sprint("run ", k.count), liveinput.Typed{Text: run.text, Secret: run.secret}
	k.mu.Unlock()
	j.noteTyped(id, typed)
	if len(typed.Text) >= maxKeyRun {
		j.endKeyRun()
	}
	return typed.Text
}

// FieldHolds keeps a field's value out of the record. After an edit it differs from the keys.
func (j *Journal) FieldHolds(field pagestate.TypedField, value string) {
	j.noteTyped(field.ID, liveinput.Typed{Text: value, Secret: field.Secret})
}

func (j *Journal) noteTyped(id string, t liveinput.Typed) {
	// One box of a code is no secret, and would hide every equal value from a question.
	if j.typed.note(id, t); t.Secret && len(t.Text) > 1 {
		j.config.Passwords.Read(id, []string{t.Text})
	}
}

// Typed records the last run of keys, and returns all that people have typed in the run.
func (j *Journal) Typed() []liveinput.Typed {
	j.endKeyRun()
	return j.typed.all()
}

func (j *Journal) endKeyRun() {
	k := &j.keys
	k.mu.Lock()
	run, digest := k.run, hmac.New(sha256.New, k.key)
	k.run = keyRun{}
	k.mu.Unlock()
	if run.keys == 0 {
		return
	}
	digest.Write([]byte(j.config.Run + "\x00" + run.text))
	j.Add(audit.Event{Type: "person", Layer: layerCDP, Method: "type", Page: run.page, Detail: map[string]any{
		"by": j.config.InCharge(), "role": "textbox", "name": run.label,
		"characters": utf8.RuneCountInString(run.text), "digest": hex.EncodeToString(digest.Sum(nil)),
	}})
}
