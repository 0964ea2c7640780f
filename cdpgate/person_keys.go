package cdpgate

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"sallyport/cdpgate/wire"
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
func (h *hands) typeKey(ctx context.Context, t *tab, in pagestate.Input) error {
	event, text, known := wire.Object{"text": in.Text}, in.Text, true
	if in.Type == "key" {
		event, text, known = in.KeyEvent()
	}
	if !known {
		return nil
	}
	// A space scrolls and ticks boxes, and gives nothing away before the first character.
	admit := func() error {
		if in.Type == "key" && (pagestate.IsNamedKey(in.Key) || in.Key == " ") {
			return nil
		}
		return h.admitTyping(ctx, t)
	}
	if err := admit(); err != nil {
		return err
	}
	var at spot
	if text != "" || in.Key == "Backspace" || in.Key == "Delete" {
		var err error
		if at, err = h.focusedField(ctx, t); err != nil { // Text that may be a secret goes nowhere unknown.
			return fmt.Errorf("nothing was typed, since the page did not say which field has the focus: %w", err)
		}
		if err := admit(); err != nil { // The tab may have gone on meanwhile.
			return err
		}
	}
	if f := h.fields[at]; f != nil && in.Key != "Delete" {
		h.gate.config.Takeover.PersonTypes(ctx, pagestate.Typing{
			Tab: t, Field: f.TypedField, Document: at.world, Supplied: h.gate.isSupplied(at), Code: f.code, Text: text,
		})
	} else if err := h.record(t, "key", wire.Object{"key": recordedKey(in.Key)}); err != nil {
		return err
	}
	if in.Type == "text" {
		h.input(ctx, t, "Input.insertText", event)
	} else {
		h.input(ctx, t, "Input.dispatchKeyEvent", event)
		delete(event, "text")
		event["type"] = "keyUp"
		h.input(ctx, t, "Input.dispatchKeyEvent", event)
	}
	if f := h.fields[at]; f != nil && !t.showsDialog() {
		if state, err := h.read(ctx, at, f); err == nil { // The page may have gone on.
			h.gate.config.Takeover.FieldHolds(f.TypedField, state.Value)
		}
	}
	return nil
}

func recordedKey(key string) string {
	if pagestate.IsNamedKey(key) {
		return key
	}
	return "a shortcut"
}

// focusedField finds where text would go, and keeps hold of it until the hand-back.
func (h *hands) focusedField(ctx context.Context, t *tab) (spot, error) {
	g := h.gate
	ctx, cancel := context.WithTimeout(ctx, inputBacklog)
	defer cancel()
	at, err := g.descend(ctx, t.page, point{}, func(point) string { return g.names.Call("field") })
	if err != nil || h.fields[at] != nil {
		return at, err
	}
	maps.DeleteFunc(h.fields, func(old spot, _ *typedField) bool { return !g.shows(old) })
	if len(h.fields) >= maxTypedFields {
		return at, fmt.Errorf("%d fields have been typed into (limit)", maxTypedFields)
	}
	f, element := &typedField{}, handleOf{}
	if err := g.ask(ctx, at, &f.TypedField, "describeField", at.element); err != nil {
		return at, err
	}
	if err := g.evaluate(ctx, at, wire.Object{"expression": g.names.Call("element", at.element)}, &element); err != nil {
		return at, err
	}
	f.ID, f.object = fmt.Sprint(at.world, " ", at.element), element.ID
	state, err := h.read(ctx, at, f)
	if err != nil {
		return at, err
	}
	f.Secret = f.Secret || state.Box
	f.code = f.Secret && !state.Password && !strings.Contains(strings.ToLower(f.Label), "password")
	h.fields[at] = f
	return at, nil
}

func (h *hands) read(ctx context.Context, at spot, f *typedField) (fieldState, error) {
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	var reply struct {
		Result struct {
			State fieldState `json:"value"`
		} `json:"result"`
	}
	err := h.gate.link.Call(ctx, at.own.id, "Runtime.callFunctionOn", wire.Object{
		"functionDeclaration": h.gate.ownScript(readField), "objectId": f.object, "returnByValue": true, "silent": true,
	}, &reply)
	return reply.Result.State, err
}
