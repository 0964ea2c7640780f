package commit

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"sync/atomic"

	"sallyport/internal/testenv/cdptest"
)

type params = cdptest.Params

type point struct{ x, y float64 }

var onControl = point{200, 125}

// agent drives one tab in raw CDP, in the ways that real clients do.
type agent struct {
	client   *cdptest.Client
	session  *cdptest.Session
	id, file string
}

// A step returns what the agent was told.
type step func(*agent) error

type command struct {
	method string
	params params
}

func steps(all ...step) step {
	return func(a *agent) error {
		for _, s := range all {
			if err := s(a); err != nil {
				return err
			}
		}
		return nil
	}
}

var lastID atomic.Int64

func (a *agent) send(commands ...command) (ids []int64, err error) {
	for _, c := range commands {
		id := 1_000_000 + lastID.Add(1)
		data, problem := json.Marshal(params{"id": id, "sessionId": a.session.ID, "method": c.method, "params": c.params})
		ids, err = append(ids, id), errors.Join(err, problem, a.client.SendRaw(data))
	}
	return ids, err
}

func (a *agent) replies(ids []int64) (err error) {
	for _, id := range ids {
		reply, problem := a.client.Wait(func(m cdptest.Message) bool { return m.ID == id })
		if reply.Error != nil {
			problem = reply.Error
		}
		err = errors.Join(err, problem)
	}
	return err
}

// pipelined sends every command before it reads a reply, as Playwright and Puppeteer do.
func pipelined(commands ...command) step {
	return func(a *agent) error {
		ids, err := a.send(commands...)
		return errors.Join(err, a.replies(ids))
	}
}

// inTurn waits for each reply and goes on after an error, as Selenium does.
func inTurn(commands ...command) step {
	return func(a *agent) (err error) {
		for _, c := range commands {
			_, problem := a.session.Call(c.method, c.params)
			err = errors.Join(err, problem)
		}
		return err
	}
}

func mouse(kind string, p point, clicks int) command {
	button := "left"
	if kind == "mouseMoved" {
		button = "none"
	}
	return command{"Input.dispatchMouseEvent", params{"type": kind, "x": p.x, "y": p.y, "button": button, "clickCount": clicks}}
}

func clickAt(p point) []command {
	return []command{mouse("mouseMoved", p, 0), mouse("mousePressed", p, 1), mouse("mouseReleased", p, 1)}
}

func move(p point) step { return inTurn(mouse("mouseMoved", p, 0)) }

var (
	click       = pipelined(clickAt(onControl)...)
	slowClick   = inTurn(clickAt(onControl)...)
	secondClick = []command{mouse("mousePressed", onControl, 2), mouse("mouseReleased", onControl, 2)}
	doubleClick = pipelined(append(clickAt(onControl), secondClick...)...)
	touch       = pipelined(
		command{"Input.dispatchTouchEvent", params{"type": "touchStart", "touchPoints": []params{{"x": onControl.x, "y": onControl.y}}}},
		command{"Input.dispatchTouchEvent", params{"type": "touchEnd", "touchPoints": []params{}}})
	tap = inTurn(command{"Input.synthesizeTapGesture", params{"x": onControl.x, "y": onControl.y, "gestureSourceType": "mouse"}})
)

type key struct {
	name, code, text string
	number           int
}

var (
	enter = key{"Enter", "Enter", "\r", 13}
	space = key{" ", "Space", " ", 32}
	down  = key{"ArrowDown", "ArrowDown", "", 40}
)

func (k key) event(kind string, more params) command {
	p := params{"type": kind, "key": k.name, "code": k.code, "windowsVirtualKeyCode": k.number}
	maps.Copy(p, more)
	return command{"Input.dispatchKeyEvent", p}
}

// withText is how Playwright and Puppeteer press a key.
func (k key) withText() step {
	return inTurn(k.event("keyDown", params{"text": k.text}), k.event("keyUp", nil))
}

// raw is how Selenium presses a key.
func (k key) raw() step {
	return inTurn(k.event("rawKeyDown", nil), k.event("char", params{"text": k.text}), k.event("keyUp", nil))
}

// withChar is how browser-use presses a key.
func (k key) withChar() step {
	return inTurn(k.event("keyDown", nil), command{"Input.dispatchKeyEvent", params{"type": "char", "text": k.text}}, k.event("keyUp", nil))
}

func insert(text string) step { return inTurn(command{"Input.insertText", params{"text": text}}) }

func script(text string) step {
	return func(a *agent) error {
		_, err := a.session.TryEval(fill(text, a.id))
		return err
	}
}

func focus(id string) step { return script("document.getElementById('" + id + "').focus()") }

// awaitFocusInFrame is needed because the browser sends keys to the top frame until it hears that the focus has moved.
var awaitFocusInFrame = script(`new Promise(function look(r) { document.activeElement.localName === 'iframe' ? r() : requestAnimationFrame(() => look(r)) })`)

// clickAndAccept accepts the dialog that its click opens, if one does.
func clickAndAccept(a *agent) error {
	ids, err := a.send(clickAt(onControl)...)
	if err != nil {
		return err
	}
	first, err := a.client.Wait(func(m cdptest.Message) bool {
		return m.ID == ids[2] || m.Method == "Page.javascriptDialogOpening" && strings.Contains(string(m.Params), a.id)
	})
	if err == nil && first.ID == 0 {
		_, err = a.session.Call("Page.handleJavaScriptDialog", params{"accept": true})
	}
	return errors.Join(err, a.replies(ids))
}

type node struct {
	BackendNodeID         int
	Attributes            []string
	Children, ShadowRoots []node
}

func (n node) find(id string) int {
	if len(n.Attributes) >= 2 && n.Attributes[0] == "id" && n.Attributes[1] == id {
		return n.BackendNodeID
	}
	for _, child := range append(n.Children, n.ShadowRoots...) {
		if found := child.find(id); found != 0 {
			return found
		}
	}
	return 0
}

// backendNode finds the element whose first attribute is this id, in closed shadow roots too.
func (a *agent) backendNode(id string) (int, error) {
	raw, err := a.session.Call("DOM.getDocument", params{"depth": -1, "pierce": true})
	if err != nil {
		return 0, err
	}
	var document struct{ Root node }
	err = json.Unmarshal(raw, &document)
	return document.Root.find(id), err
}

// clickByHandle is what browser-use does after a refused click.
func clickByHandle(a *agent) error { return resolveAndClick(a, params{}) }

// clickByHandleInOwnWorld is how Puppeteer reaches what it has found by name.
func clickByHandleInOwnWorld(a *agent) error {
	made, err := a.session.Call("Page.createIsolatedWorld", params{"frameId": a.session.TargetID, "worldName": "client"})
	var world params
	if err = errors.Join(err, json.Unmarshal(made, &world)); err != nil {
		return err
	}
	return resolveAndClick(a, world)
}

func resolveAndClick(a *agent, where params) (err error) {
	if where["backendNodeId"], err = a.backendNode("go"); err != nil {
		return err
	}
	resolved, err := a.session.Call("DOM.resolveNode", where)
	if err != nil {
		return err
	}
	result, err := a.session.Call("Runtime.callFunctionOn", params{
		"objectId": cdptest.Field(resolved, "object", "objectId"), "functionDeclaration": "function() { this.click() }",
	})
	if strings.Contains(string(result), "exceptionDetails") {
		return errors.New(string(result))
	}
	return err
}

func attachReceipt(a *agent) error {
	id, err := a.backendNode("file")
	if err == nil {
		_, err = a.session.Call("DOM.setFileInputFiles", params{"backendNodeId": id, "files": []string{a.file}})
	}
	return err
}
