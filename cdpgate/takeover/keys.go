package takeover

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"sallyport/cdpgate"
	"sallyport/cdpgate/focus"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/wire"
	"sallyport/internal/answer/liveinput"
	"sallyport/internal/gate/pagestate"
)

const maxTypedFields = 1024 // in documents that are still shown

// typedField is a field that the person has typed into.
type typedField struct {
	pagestate.TypedField
	object string // in the gate's world
	code   bool
}

// fieldState is what readField answers.
type fieldState struct {
	Value    string `json:"value"`
	Password bool   `json:"password"`
	Box      bool   `json:"box"` // it takes one character
}

const readField = `function () {
  return { value: String(this.value ?? "").slice(0, 16384), password: this.type === "password", box: this.maxLength === 1 };
}`

// typeKey serves a key, and a text.
func (p *person) typeKey(ctx context.Context, t *cdpgate.Tab, in liveinput.Input) error {
	event, text, known := wire.Object{"text": in.Text}, in.Text, true
	if in.Type == "key" {
		event, text, known = in.KeyEvent()
	}
	if !known {
		return nil
	}
	// A space scrolls and ticks boxes, and gives nothing away before the first character.
	admit := func() error {
		if in.Type == "key" && (liveinput.IsNamedKey(in.Key) || in.Key == " ") {
			return nil
		}
		return p.browser.admitTyping(ctx, t)
	}
	if err := admit(); err != nil {
		return err
	}
	var at cdpgate.ElementRef
	if text != "" || in.Key == "Backspace" || in.Key == "Delete" {
		var err error
		if at, err = p.focusedField(ctx, t); err != nil { // Text that may be a secret goes nowhere unknown.
			return fmt.Errorf("nothing was typed, since the page did not say which field has the focus: %w", err)
		}
		if err := admit(); err != nil { // The tab may have gone on meanwhile.
			return err
		}
	}
	if f := p.fields[at]; f != nil && in.Key != "Delete" {
		p.browser.config.Judge.PersonTypes(ctx, pagestate.Typing{
			Tab: t, Field: f.TypedField, Document: at.World, Supplied: at.Supplied(), Code: f.code, Text: text,
		})
	} else if err := p.browser.record(t, "key", wire.Object{"key": recordedKey(in.Key)}); err != nil {
		return err
	}
	if in.Type == "text" {
		p.input(ctx, t, "Input.insertText", event)
	} else {
		p.input(ctx, t, "Input.dispatchKeyEvent", event)
		delete(event, "text")
		event["type"] = "keyUp"
		p.input(ctx, t, "Input.dispatchKeyEvent", event)
	}
	if f := p.fields[at]; f != nil && !frames.ShowsDialog(t) {
		if state, err := p.read(ctx, at, f); err == nil { // The page may have gone on.
			p.browser.config.Judge.FieldHolds(f.TypedField, state.Value)
		}
	}
	return nil
}

func recordedKey(key string) string {
	if liveinput.IsNamedKey(key) {
		return key
	}
	return "a shortcut"
}

// focusedField finds where text would go, and keeps hold of it until the hand-back.
func (p *person) focusedField(ctx context.Context, t *cdpgate.Tab) (cdpgate.ElementRef, error) {
	ctx, cancel := context.WithTimeout(ctx, inputBacklog)
	defer cancel()
	at, err := focus.Field(ctx, t)
	if err != nil || p.fields[at] != nil {
		return at, err
	}
	maps.DeleteFunc(p.fields, func(old cdpgate.ElementRef, _ *typedField) bool { return !old.Shown() })
	if len(p.fields) >= maxTypedFields {
		return at, fmt.Errorf("%d fields have been typed into (limit)", maxTypedFields)
	}
	f, element := &typedField{}, cdpgate.Handle{}
	if f.TypedField, err = focus.Describe(ctx, at); err != nil {
		return at, err
	}
	if err := at.Evaluate(ctx, wire.Object{"expression": p.browser.gate.Names.Call("element", at.Element)}, &element); err != nil {
		return at, err
	}
	f.object = element.ID
	state, err := p.read(ctx, at, f)
	if err != nil {
		return at, err
	}
	f.Secret = f.Secret || state.Box
	f.code = f.Secret && !state.Password && !strings.Contains(strings.ToLower(f.Label), "password")
	p.fields[at] = f
	return at, nil
}

func (p *person) read(ctx context.Context, at cdpgate.ElementRef, f *typedField) (fieldState, error) {
	ctx, cancel := context.WithTimeout(ctx, cdpgate.BestEffortTimeout)
	defer cancel()
	var reply struct {
		Result struct {
			State fieldState `json:"value"`
		} `json:"result"`
	}
	err := at.Session.Call(ctx, "Runtime.callFunctionOn", wire.Object{
		"functionDeclaration": p.browser.gate.Names.Function(readField), "objectId": f.object, "returnByValue": true, "silent": true,
	}, &reply)
	return reply.Result.State, err
}
