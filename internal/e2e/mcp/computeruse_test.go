package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/testenv"
	"sallyport/internal/tools/computeruse"
)

// The field covers the point 128, 50 and the button 128, 150; on Gemini's grid those are 100, 65 and 100, 200.
const placedForm = `<style>.at{position:fixed;left:0;width:300px;height:100px}</style><form method=post action=/echo>
<input class=at style="top:0" name=note aria-label=Note><button class=at style="top:110px">Submit</button>
<p style="margin-top:250px"><input type=checkbox name=urgent aria-label=Urgent><select name=kind aria-label=Kind><option>Meal<option>Travel</select></form>`

func action(name, shape string) Args { return Args{"dialect": name, "action": json.RawMessage(shape)} }

func (o *Office) writtenBodies() (bodies []string) {
	for _, a := range o.Origin.Arrivals() {
		if a.Method != "GET" {
			bodies = append(bodies, string(a.Body))
		}
	}
	return bodies
}

// pictureSize is zero if the reply has no picture.
func (r Reply) pictureSize(t *testing.T) image.Point {
	for _, part := range r.Result.Content {
		if picture, ok := part.(*sdk.ImageContent); ok {
			config, err := png.DecodeConfig(bytes.NewReader(picture.Data))
			testenv.Check(t, err)
			return image.Pt(config.Width, config.Height)
		}
	}
	return image.Point{}
}

func TestCoordinateClickOnSubmitAsksInEveryDialect(t *testing.T) {
	o := NewOffice(t, "")
	c, person := o.Connect(t), o.Person(t)
	anthropic := [2]string{
		`[{"action":"left_click","coordinate":[128,50]},{"action":"type","text":"taxi"}]`,
		`{"action":"left_click","coordinate":[128,150]}`,
	}
	fillAndSubmit := map[string][2]string{
		"computer_20241022": {
			`[{"action":"mouse_move","coordinate":[128,50]},{"action":"left_click"},{"action":"type","text":"taxi"},{"action":"mouse_move","coordinate":[128,150]}]`,
			`{"action":"left_click"}`,
		},
		"computer_20250124": anthropic, "computer_20251124": anthropic,
		"computer_toolset_20260801": {
			`[{"name":"left_click","input":{"coordinate":[128,50]}},{"name":"type","input":{"text":"taxi"}}]`,
			`{"type":"tool_use","id":"toolu_1","toolset_name":"computer","name":"left_click","input":{"coordinate":[128,150]}}`,
		},
		"browser_toolset_20260801": {
			`[{"name":"left_click","input":{"target":{"type":"coordinate","x":128,"y":50}}},{"name":"type","input":{"text":"taxi"}}]`,
			`{"name":"left_click","input":{"target":{"type":"coordinate","x":128,"y":150}}}`,
		},
		"openai": {
			`{"type":"computer_call","pending_safety_checks":[],"actions":[{"type":"click","button":"left","x":128,"y":50},{"type":"type","text":"taxi"}]}`,
			`{"type":"click","button":"left","x":128,"y":150}`,
		},
		"gemini": {
			`{"name":"type_text_at","args":{"x":100,"y":65,"text":"taxi","press_enter":false}}`,
			`{"name":"click","args":{"x":100,"y":200,"intent":"Send it"}}`,
		},
	}
	// approved wants one question about the form, nothing at the origin before its approval, and one write after.
	approved := func(t *testing.T, args Args) {
		t.Helper()
		before := len(o.Writes())
		held := c.Start(t.Context(), "browser_act", args)
		q := person.Await(nil)
		if q.Kind != "press" || !strings.Contains(q.Summary, "Submit") || q.Value("Note") != "taxi" || len(o.Writes()) != before {
			t.Errorf("the question is %+v, and the origin has %q", q, o.Writes())
		}
		person.Approve(q.ID)
		testenv.Contains(t, (<-held).Worked(t).Text, "Received")
		if got := o.writtenBodies()[before:]; len(got) != 1 || got[0] != "note=taxi&kind=Meal" {
			t.Errorf("the origin got %q", got)
		}
	}
	for _, name := range computeruse.Names() {
		t.Run(name, func(t *testing.T) {
			c.showHTML(t, placedForm)
			c.Must(t, "browser_act", action(name, fillAndSubmit[name][0]))
			approved(t, action(name, fillAndSubmit[name][1]))
		})
	}
	t.Run("a line break in a text", func(t *testing.T) {
		c.showHTML(t, placedForm)
		approved(t, action("openai", `[{"type":"click","button":"left","x":128,"y":50},{"type":"type","text":"taxi\n"}]`))
	})
	t.Run("a press and a release", func(t *testing.T) {
		c.showHTML(t, placedForm)
		c.Must(t, "browser_act", action("gemini", fillAndSubmit["gemini"][0]))
		approved(t, action("gemini", `[{"name":"mouse_down","args":{"x":100,"y":200}},{"name":"mouse_up","args":{"x":100,"y":200}}]`))
	})
	whole := action("openai", `[{"type":"click","button":"left","x":128,"y":50},{"type":"type","text":"taxi"},
		{"type":"click","button":"left","x":128,"y":150},{"type":"screenshot"}]`)
	t.Run("a retried batch goes on where it was held", func(t *testing.T) {
		c.showHTML(t, placedForm)
		ctx, cancel := context.WithCancel(t.Context())
		first := c.Start(ctx, "browser_act", whole)
		person.Await(nil)
		cancel()
		<-first
		testenv.Contains(t, c.Must(t, "browser_act", action("openai", `{"type":"screenshot"}`)).Text, "mcp.pictures", "taxi")
		approved(t, whole)
		testenv.Contains(t, c.Must(t, "browser_act", whole).Text, "not made again")
	})
	t.Run("a declined click ends its batch", func(t *testing.T) {
		before := len(o.Writes())
		c.showHTML(t, placedForm)
		held := c.Start(t.Context(), "browser_act", whole)
		person.Decline(person.Await(nil).ID)
		testenv.Contains(t, (<-held).Refused(t, "declined").Text, "action 3")
		if len(o.Writes()) != before {
			t.Errorf("the origin got %q", o.Writes()[before:])
		}
	})
}

func TestDialectActionsReachThePageAsTheyWereMeant(t *testing.T) {
	o := NewOffice(t, "mcp: {pictures: true, flows: true}")
	c := o.Connect(t)
	const browser = "browser_toolset_20260801"
	act := func(name, shape string) Reply { t.Helper(); return c.Must(t, "browser_act", action(name, shape)) }

	c.showHTML(t, `<body style="height:3000px"><p id=log style="position:fixed;top:400px"></p><script>
for (const type of ["dblclick", "contextmenu", "mousemove", "click", "keydown", "wheel"]) addEventListener(type, e => {
  log.append(" " + [type, e.key ?? e.clientX, e.buttons || "", e.shiftKey ? "shift" : "", e.deltaY].filter(Boolean).join(":"))
})</script>`)
	r := act("openai", `[{"type":"double_click","x":10,"y":10},{"type":"click","button":"right","x":20,"y":10},
		{"type":"scroll","x":60,"y":10,"scroll_x":0,"scroll_y":300},
		{"type":"drag","path":[{"x":30,"y":10},{"x":40,"y":10}]},{"type":"click","button":"left","x":50,"y":10,"keys":["SHIFT"]},
		{"type":"keypress","keys":["SHIFT","a"]}]`)
	testenv.Contains(t, r.Text, "dblclick:10", "contextmenu:20", "mousemove:40:1", "click:50:shift", "keydown:A:shift", "wheel:60:300")
	size := r.pictureSize(t)
	testenv.Contains(t, r.Text, fmt.Sprintf("The viewport is %d by %d.", size.X, size.Y))
	testenv.Contains(t, act("computer_20250124", `{"action":"cursor_position"}`).Text, "X=50,Y=10")
	if got := act("computer_20251124", `{"action":"zoom","region":[0,0,640,100]}`).pictureSize(t); got != image.Pt(1280, 200) {
		t.Errorf("the zoom has the size %v", got)
	}
	testenv.Contains(t, c.Must(t, "browser_remember", Args{"goal": "Wave the mouse"}).Text, "cannot be repeated")

	r = c.showHTML(t, placedForm)
	set := func(name, value string) string {
		return fmt.Sprintf(`{"name":"form_input","input":{"target":{"type":"ref","ref":%q},"value":%s}}`, r.Ref(t, name), value)
	}
	act(browser, "["+set("Note", "12.5")+","+set("Kind", `"Travel"`)+","+set("Urgent", "true")+","+set("Urgent", "true")+"]")
	c.Refused(t, "stale_reference", "browser_act", action(browser, set("Note", `"old"`)))
	r = act("gemini", `{"name":"type_text_at","args":{"x":100,"y":65,"text":"bus","press_enter":false}}`)

	const typing = `{"name":"type","args":{"text":"never"}}`
	for reason, bad := range map[string][]string{
		"unsupported_action": {`{"name":"search"}`, `{"name":"click","args":{"x":1,"y":1,"safety_decision":{"decision":"require_confirmation"}}}`},
		"bad_request":        {`{"name":"click","args":{"x":1000,"y":1}}`, `{"name":"click","args":{"x":1,"x":2,"y":1}}`},
	} {
		for _, shape := range bad {
			c.Refused(t, reason, "browser_act", action("gemini", "["+typing+","+shape+"]"))
		}
	}
	held := c.Start(t.Context(), "browser_act", action(browser, fmt.Sprintf(`{"name":"left_click","input":{"target":{"type":"ref","ref":%q}}}`, r.Ref(t, "Submit"))))
	o.Person(t).Approve(o.Person(t).Await(nil).ID)
	(<-held).Worked(t)
	if got := o.writtenBodies(); len(got) != 1 || got[0] != "note=bus&urgent=on&kind=Travel" {
		t.Errorf("the origin got %q", got)
	}

	testenv.Contains(t, act("gemini", `{"name":"navigate","args":{"url":"`+strings.TrimPrefix(Home, "https://")+`/page?html=First"}}`).Text, "First")
	c.showHTML(t, "Second")
	testenv.Contains(t, act("gemini", `{"name":"go_back"}`).Text, "First")
	testenv.Contains(t, act(browser, `{"name":"navigate","input":{"url":"forward"}}`).Text, "Second")
}

func TestDialectsGiveNoToolThatThePolicyWithdrew(t *testing.T) {
	o := NewOffice(t, "mcp: {pictures: true, tools: [browser_open, browser_read, browser_click, browser_act]}")
	c := o.Connect(t)
	c.showHTML(t, `<p style="height:200px" onmousedown="this.append('Pressed')">Here</p>`)
	const click = `{"type":"click","button":"left","x":50,"y":50}`
	for tool, shape := range map[string]string{"browser_type": `{"type":"type","text":"a"}`, "browser_look": `{"type":"screenshot"}`} {
		testenv.Contains(t, c.Refused(t, "tool_not_offered", "browser_act", action("openai", "["+click+","+shape+"]")).Text, tool)
	}
	if r := c.Must(t, "browser_act", action("openai", click)); !strings.Contains(r.Text, `"HerePressed"`) || r.pictureSize(t) != (image.Point{}) {
		t.Errorf("wanted one press and no picture, got %v and:\n%s", r.pictureSize(t), r.Text)
	}
}
