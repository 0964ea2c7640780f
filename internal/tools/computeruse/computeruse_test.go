package computeruse

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "sallyport/internal/testenv/seeded"
)

var (
	viewport = image.Pt(2000, 1000)
	resting  = InputState{At: image.Pt(7, 8)}
)

// describe writes steps with " | " between them, or the kind of the error and its text.
func describe(steps []Step, err error) string {
	if errors.As(err, new(Unsupported)) {
		return "unsupported: " + err.Error()
	} else if err != nil {
		return "invalid: " + err.Error()
	}
	var all []string
	for _, step := range steps {
		words := map[Kind][]string{
			Open: {"open", step.Text}, ClickRef: {"click", step.Ref}, SetRef: {"set", step.Ref, step.Text},
			TickRef: {"tick", step.Ref, step.Text},
			Wait:    {"wait", step.Duration.String()}, Look: {"look"}, Read: {"read"}, Locate: {"at", step.After.At.String()},
		}[step.Kind]
		if !step.Region.Empty() {
			words = append(words, step.Region.String())
		}
		for _, g := range step.Gestures {
			word := g.Kind
			switch g.Kind {
			case "move":
				word = fmt.Sprintf("@%v,%v%s", g.X, g.Y, g.Button)
			case "down", "up":
				word = fmt.Sprintf("%s:%s%d@%v,%v", g.Kind, g.Button, g.Clicks, g.X, g.Y)
			case "wheel":
				word = fmt.Sprintf("wheel:%v,%v", g.DeltaX, g.DeltaY)
			case "keydown":
				word = "+" + g.Key
			case "keyup":
				word = "-" + g.Key
			case "text":
				word = "'" + g.Text + "'"
			}
			if g.Modifiers != 0 {
				word += fmt.Sprint("/", g.Modifiers)
			}
			words = append(words, word)
		}
		all = append(all, strings.Join(words, " "))
	}
	return strings.Join(all, " | ")
}

// check wants the steps exactly, or an error of that kind that contains the words.
func check(t *testing.T, dialect, action, want string) {
	t.Helper()
	steps, err := Parse(dialect, []byte(action), viewport, resting)
	got := describe(steps, err)
	kind, words, _ := strings.Cut(want, ": ")
	if matches := strings.HasPrefix(got, kind+": ") && strings.Contains(got, words) && steps == nil; got != want && !matches {
		t.Errorf("%s %.200s\n got %.300s\nwant %s", dialect, action, got, want)
	}
}

func clicked(button string, count int, at string) string {
	want := "@" + at
	for n := 1; n <= count; n++ {
		want += fmt.Sprintf(" down:%s%d@%s up:%[1]s%[2]d@%[3]s", button, n, at)
	}
	return want
}

const (
	dragged    = "@10,20 down:left1@10,20 @30,40left up:left1@30,40"
	shiftClick = "+Shift/8 @10,20/8 down:left1@10,20/8 up:left1@10,20/8 -Shift"
	selectAll  = "+Control/2 +a/2 -a/2 -Control"
)

func TestAnthropicComputer(t *testing.T) {
	versions := []string{"computer_20241022", "computer_20250124", "computer_20251124", "computer_toolset_20260801"}
	for _, c := range []struct {
		from, to             int
		action, fields, want string
	}{
		{0, 3, "left_click", ``, clicked("left", 1, "7,8")},
		{0, 3, "right_click", ``, clicked("right", 1, "7,8")},
		{0, 3, "middle_click", ``, clicked("middle", 1, "7,8")},
		{0, 3, "double_click", ``, clicked("left", 2, "7,8")},
		{1, 3, "triple_click", `"coordinate":[10,20]`, clicked("left", 3, "10,20")},
		{1, 3, "left_click", `"coordinate":[1999,999],"text":null`, clicked("left", 1, "1999,999")},
		{0, 0, "left_click", `"coordinate":[10,20]`, `invalid: no field "coordinate"`},
		{1, 3, "left_click", `"coordinate":[10,20],"text":"shift"`, shiftClick},
		{1, 2, "left_click", `"coordinate":[10,20],"key":"shift"`, shiftClick},
		{1, 3, "left_click", `"text":"a"`, "unsupported: only Shift"},
		{0, 3, "mouse_move", `"coordinate":[10,20]`, "@10,20"},
		{0, 3, "mouse_move", `"coordinate":[2000,20]`, "invalid: outside the viewport"},
		{0, 3, "mouse_move", `"coordinate":[-1,20]`, "invalid: whole number"},
		{0, 3, "mouse_move", `"coordinate":[1.5,20]`, "invalid: whole number"},
		{0, 3, "mouse_move", `"coordinate":[null,20]`, "invalid: 2 numbers"},
		{0, 3, "mouse_move", `"coordinate":[1,2,3]`, "invalid: 2 numbers"},
		{0, 3, "mouse_move", ``, "invalid: coordinate is missing"},
		{0, 3, "left_click_drag", `"start_coordinate":[10,20],"coordinate":[30,40]`, dragged},
		{0, 0, "left_click_drag", `"coordinate":[30,40]`, "@7,8 down:left1@7,8 @30,40left up:left1@30,40"},
		{1, 3, "left_click_drag", `"coordinate":[30,40]`, "invalid: start_coordinate"},
		{1, 3, "left_mouse_down", ``, "@7,8 down:left1@7,8"},
		{1, 3, "left_mouse_up", ``, "@7,8 up:left1@7,8"},
		{1, 3, "scroll", `"coordinate":[10,20],"scroll_direction":"up","scroll_amount":2`, "@10,20 wheel:0,-240"},
		{1, 3, "scroll", `"scroll_direction":"in","scroll_amount":2`, "invalid: up, down"},
		{1, 3, "scroll", `"scroll_direction":"up","scroll_amount":2,"text":"ctrl"`, "unsupported: zooms"},
		{0, 0, "scroll", ``, "unsupported: no action"},
		{0, 3, "key", `"text":"ctrl+a"`, selectAll},
		{3, 3, "key", `"text":"Tab","repeat":2`, "+Tab -Tab +Tab -Tab"},
		{3, 3, "key", `"text":"Tab","repeat":101`, "invalid: from 1 to 100"},
		{0, 2, "key", `"text":"Tab","repeat":2`, `invalid: no field "repeat"`},
		{1, 3, "hold_key", `"text":"Down","duration":2`, "+ArrowDown | wait 2s | -ArrowDown"},
		{0, 3, "type", `"text":"é\t2\r\n"`, "'é' | +Tab -Tab | '2' | +Enter -Enter"},
		{0, 3, "type", `"text":"a\u001b"`, "invalid: control character"},
		{0, 3, "type", `"text":"` + strings.Repeat("a", maxText+1) + `"`, "invalid: 16384 bytes"},
		{0, 3, "type", `"text":"` + strings.Repeat(`\n`, maxSteps+1) + `"`, "invalid: 250 steps"},
		{1, 3, "wait", `"duration":30`, "wait 30s"},
		{1, 3, "wait", `"duration":1e300`, "invalid: 30 seconds"},
		{1, 3, "wait", `"duration":-1`, "invalid: 30 seconds"},
		{0, 3, "screenshot", ``, "look"},
		{0, 3, "cursor_position", ``, "at (7,8)"},
		{2, 3, "zoom", `"region":[1,2,2000,1000]`, "look (1,2)-(2000,1000)"},
		{2, 3, "zoom", `"region":[30,40,10,20]`, "invalid: region"},
		{0, 1, "zoom", `"region":[1,2,3,4]`, "unsupported: no action"},
		{0, 3, "dance", ``, "unsupported: no action"},
	} {
		for _, version := range versions[c.from : c.to+1] {
			if version == versions[3] {
				check(t, version, `{"name":"`+c.action+`","toolset_name":"computer","input":{`+c.fields+`}}`, c.want)
				continue
			}
			input := "{" + strings.TrimSuffix(`"action":"`+c.action+`",`+c.fields, ",") + "}"
			check(t, version, input, c.want)
			check(t, version, `{"type":"tool_use","id":"toolu_1","name":"computer","input":`+input+`}`, c.want)
		}
	}
}

func TestAnthropicBrowser(t *testing.T) {
	const at, ref = `"target":{"type":"coordinate","x":10,"y":20}`, `"target":{"type":"ref","ref":"e3"}`
	cases := [][3]string{
		{"left_click", at, clicked("left", 1, "10,20")},
		{"right_click", at, clicked("right", 1, "10,20")},
		{"middle_click", at, clicked("middle", 1, "10,20")},
		{"double_click", at, clicked("left", 2, "10,20")},
		{"triple_click", at, clicked("left", 3, "10,20")},
		{"left_click", at + `,"modifiers":"shift"`, shiftClick},
		{"left_click", ref, "click e3"},
		{"left_click", ref + `,"modifiers":"shift"`, "unsupported: plain left_click"},
		{"double_click", ref, "unsupported: plain left_click"},
		{"left_click", `"target":{"type":"ref","ref":""}`, "invalid: ref is empty"},
		{"left_click", `"target":{"type":"ref","ref":"e3","x":1}`, `invalid: no field "x"`},
		{"left_click", at + `,"tab_id":"2"`, "unsupported: one tab"},
		{"hover", at, "@10,20"},
		{"hover", ref, "unsupported: coordinate"},
		{"mouse_move", at, "@10,20"},
		{"mouse_move", ref, "invalid: must be a coordinate"},
		{"left_mouse_down", at, "@10,20 down:left1@10,20"},
		{"left_mouse_up", at, "@10,20 up:left1@10,20"},
		{"left_click_drag", `"from":{"type":"coordinate","x":10,"y":20},"target":{"type":"coordinate","x":30,"y":40}`, dragged},
		{"scroll", at + `,"scroll_direction":"right"`, "@10,20 wheel:360,0"},
		{"scroll", at + `,"scroll_direction":"down","scroll_amount":11`, "invalid: from 1 to 10"},
		{"key", `"text":"Tab Return","repeat":2`, "+Tab -Tab | +Enter -Enter +Tab -Tab | +Enter -Enter"},
		{"hold_key", `"text":"shift","duration":0.5`, "+Shift/8 | wait 500ms | -Shift"},
		{"type", `"text":"hi"`, "'hi'"},
		{"wait", `"duration":1.5`, "wait 1.5s"},
		{"screenshot", ``, "look"},
		{"zoom", `"region":[1,2,3,4]`, "look (1,2)-(3,4)"},
		{"navigate", `"url":"a.example:8443/x"`, "open https://a.example:8443/x"},
		{"navigate", `"url":"http://a.example"`, "open http://a.example"},
		{"navigate", `"url":"back"`, "back"},
		{"navigate", `"url":"forward"`, "forward"},
		{"navigate", `"url":"reload"`, "reload"},
		{"navigate", `"url":" JavaScript:void(0)"`, "unsupported: only http"},
		{"navigate", `"url":""`, "invalid: no web address"},
		{"read_page", ``, "read"},
		{"read_page", `"filter":"all"`, "read"},
		{"read_page", `"filter":"interactive"`, "unsupported: whole page"},
		{"read_page", `"ref":"e3"`, "unsupported: whole page"},
		{"form_input", ref + `,"value":"Travel"`, "set e3 Travel"},
		{"form_input", ref + `,"value":42.5`, "set e3 42.5"},
		{"form_input", ref + `,"value":true`, "tick e3 checked"},
		{"form_input", ref + `,"value":false`, "tick e3 unchecked"},
		{"form_input", at + `,"value":"x"`, "invalid: must be a reference"},
		{"cursor_position", ``, "unsupported: no action"},
	}
	for _, name := range strings.Fields("javascript_exec file_upload find get_page_text read_console read_network scroll_to new_tab list_tabs switch_tab close_tab") {
		cases = append(cases, [3]string{name, ``, "unsupported: " + name + ": "})
	}
	for _, c := range cases {
		block := `{"type":"tool_use","id":"toolu_1","caller":{"type":"direct"},"toolset_name":"browser","name":"%s","input":{%s}}`
		check(t, "browser_toolset_20260801", fmt.Sprintf(block, c[0], c[1]), c[2])
	}
	check(t, "browser_toolset_20260801", `{"toolset_name":"computer","name":"screenshot","input":{}}`, "invalid: toolset_name")
}

func TestOpenAI(t *testing.T) {
	for fields, want := range map[string]string{
		`"click","button":"left","x":10,"y":20,"keys":null`:      clicked("left", 1, "10,20"),
		`"click","button":"right","x":10,"y":20,"keys":[]`:       clicked("right", 1, "10,20"),
		`"click","button":"wheel","x":10,"y":20`:                 clicked("middle", 1, "10,20"),
		`"click","button":"left","x":10,"y":20,"keys":["SHIFT"]`: shiftClick,
		`"click","button":"back","x":10,"y":20`:                  "@10,20 back",
		`"click","button":"forward","x":10,"y":20`:               "@10,20 forward",
		`"click","button":"sixth","x":10,"y":20`:                 "invalid: button must be",
		`"click","button":"left","x":"10","y":20`:                "invalid: x must be a number",
		`"double_click","x":10,"y":20`:                           clicked("left", 2, "10,20"),
		`"move","x":10,"y":20`:                                   "@10,20",
		`"move","x":10,"y":20,"X":11`:                            `invalid: no field "X"`,
		`"move","x":10,"y":20,"x":11`:                            "invalid: twice",
		`"drag","path":[{"x":10,"y":20},{"x":30,"y":40}]`:        dragged,
		`"drag","path":[{"x":10,"y":20}]`:                        "invalid: from 2 to 200",
		`"scroll","x":10,"y":20,"scroll_x":-5,"scroll_y":600`:    "@10,20 wheel:-5,600",
		`"keypress","keys":["CTRL","A"]`:                         selectAll,
		`"keypress","keys":[]`:                                   "invalid: from 1 to 6",
		`"type","text":"hi"`:                                     "'hi'",
		`"wait"`:                                                 "wait 2s",
		`"screenshot"`:                                           "look",
		`"goto","url":"https://a.example"`:                       "unsupported: no action",
	} {
		action := `{"type":` + fields + `}`
		check(t, "openai", action, want)
		const call = `{"type":"computer_call","id":"cu_1","call_id":"call_1","status":"completed","pending_safety_checks":[],`
		check(t, "openai", call+`"action":`+action+`}`, want)
		check(t, "openai", call+`"action":null,"actions":[`+action+`]}`, want)
	}
}

func TestGemini(t *testing.T) {
	const at = `"x":5,"y":20`
	click := clicked("left", 1, "10,20")
	for _, c := range [][3]string{
		{"click", at + `,"intent":"Press it"`, click},
		{"click_at", `"x":999.0,"y":999`, clicked("left", 1, "1998,999")},
		{"click_at", `"x":1000,"y":0`, "invalid: from 0 to 999"},
		{"double_click", at, clicked("left", 2, "10,20")},
		{"triple_click", at, clicked("left", 3, "10,20")},
		{"middle_click", at, clicked("middle", 1, "10,20")},
		{"right_click", at, clicked("right", 1, "10,20")},
		{"move", at, "@10,20"},
		{"hover_at", at, "@10,20"},
		{"mouse_down", at, "@10,20 down:left1@10,20"},
		{"mouse_up", at, "@10,20 up:left1@10,20"},
		{"drag_and_drop", at + `,"destination_x":15,"destination_y":40`, dragged},
		{"drag_and_drop", `"start_x":5,"start_y":20,"end_x":15,"end_y":40`, dragged},
		{"scroll", at + `,"direction":"left"`, "@10,20 wheel:-300,0"},
		{"scroll", at + `,"direction":"down","magnitude_in_pixels":50`, "@10,20 wheel:0,50"},
		{"scroll_at", at + `,"direction":"right"`, "@10,20 wheel:1600,0"},
		{"scroll_at", at + `,"direction":"up","magnitude":100`, "@10,20 wheel:0,-100"},
		{"scroll_document", `"direction":"down"`, "+PageDown -PageDown"},
		{"scroll_document", `"direction":"up"`, "+PageUp -PageUp"},
		{"scroll_document", `"direction":"left"`, "unsupported: scroll_at"},
		{"type", `"text":"hi"`, "'hi'"},
		{"type", `"text":"hi","press_enter":true`, "'hi' | +Enter -Enter"},
		{"type_text_at", at + `,"text":"hi"`, click + " | " + selectAll + " +Delete -Delete | 'hi' | +Enter -Enter"},
		{"type_text_at", at + `,"text":"hi","press_enter":false,"clear_before_typing":false`, click + " | 'hi'"},
		{"press_key", `"key":"enter"`, "+Enter -Enter"},
		{"key_combination", `"keys":"Control+A"`, selectAll},
		{"hotkey", `"keys":["control","a"]`, selectAll},
		{"key_down", `"key":"shift"`, "+Shift/8"},
		{"key_up", `"key":"shift"`, "-Shift"},
		{"navigate", `"url":"a.example"`, "open https://a.example"},
		{"go_back", ``, "back"},
		{"go_forward", ``, "forward"},
		{"wait", ``, "wait 1s"},
		{"wait", `"seconds":31`, "invalid: from 0 to 30"},
		{"wait_5_seconds", ``, "wait 5s"},
		{"take_screenshot", ``, "look"},
		{"open_web_browser", ``, "read"},
		{"search", ``, "unsupported: search engine"},
		{"open_app", `"app_name":"Clock"`, "unsupported: phone"},
		{"list_apps", ``, "unsupported: phone"},
		{"long_press", at, "unsupported: phone"},
		{"multiply_numbers", at, "unsupported: no action"},
	} {
		check(t, "gemini", fmt.Sprintf(`{"name":"%s","args":{%s}}`, c[0], c[1]), c[2])
		check(t, "gemini", fmt.Sprintf(`{"type":"function_call","id":"1","name":"%s","arguments":{%s}}`, c[0], c[1]), c[2])
	}
	check(t, "gemini", `{"name":"go_back"}`, "back")
}

func TestKeys(t *testing.T) {
	for keys, want := range map[string]string{
		"KP_Enter": "+Enter -Enter", "BackSpace": "+Backspace -Backspace", "Page_Down": "+PageDown -PageDown",
		"ARROWLEFT": "+ArrowLeft -ArrowLeft", "ESC": "+Escape -Escape", "KP_7": "+7 -7", "F2": "+F2 -F2",
		"space": "+  - ", "+": "++ -+", "_": "+_ -_", "A": "+A -A", "é": "+é -é",
		"Shift_L+a": "+Shift/8 +A/8 -A/8 -Shift", "shift+1": "+Shift/8 +!/8 -!/8 -Shift",
		"ctrl+shift+Left": "+Control/2 +Shift/10 +ArrowLeft/10 -ArrowLeft/10 -Shift/2 -Control",
		"ctrl+v":          "unsupported: clipboard", "ctrl+shift+V": "unsupported: clipboard", "shift+Insert": "unsupported: clipboard",
		"ctrl+l": "unsupported: window", "ctrl++": "unsupported: window", "alt+Tab": "unsupported: window", "F5": "unsupported: window",
		"super": "unsupported: desktop", "cmd+a": "unsupported: use Control",
		"XF86AudioMute": "unsupported: none that a page knows", "ctrl+": "unsupported: none that a page knows", "": "invalid: from 1",
	} {
		check(t, "computer_20250124", `{"action":"key","text":"`+keys+`"}`, want)
	}
}

func TestSafetyFlagsAreNeverAcknowledged(t *testing.T) {
	check(t, "openai", `{"type":"computer_call","pending_safety_checks":[{"id":"1"}],"action":{"type":"wait"}}`, "unsupported: never acknowledges")
	check(t, "gemini", `{"name":"click","args":{"x":1,"y":1,"safety_decision":{"decision":"require_confirmation"}}}`, "unsupported: never acknowledges")
}

func TestBatchIsCheckedWhole(t *testing.T) {
	const wait, shiftDown = `{"type":"wait"}`, `{"name":"key_down","args":{"key":"Shift"}}`
	check(t, "openai", `[`+wait+`,{"type":"screenshot"}]`, "wait 2s | look")
	check(t, "openai", `[`+wait+`,{"type":"keypress","keys":["META"]},`+wait+`]`, "unsupported: nothing was done, because of action 2")
	check(t, "openai", `[`+strings.Repeat(wait+",", 15)+wait+`]`, "invalid: 30 seconds in all")
	check(t, "openai", `[`+strings.Repeat(`{"type":"screenshot"},`, maxActions)+wait+`]`, "invalid: 50 actions")
	check(t, "gemini", `[`+shiftDown+`,{"name":"move","args":{"x":5,"y":20}}]`, "+Shift/8 | @10,20/8")
	check(t, "gemini", `[`+shiftDown+`,{"name":"press_key","args":{"key":"Insert"}}]`, "unsupported: clipboard")
	check(t, "gemini", `[`+shiftDown+`,{"name":"type","args":{"text":"a"}}]`, "unsupported: release it")
	for _, bad := range []string{``, `null`, `[]`, `[[]]`, `"wait"`, `{`, `[{}`, wait + wait, strings.Repeat(" ", maxBytes) + wait} {
		check(t, "openai", bad, "invalid: ")
	}
	check(t, "other", wait, "invalid: use one of")
}

func TestAnyAcceptedPointIsInTheViewport(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := image.Pt(rapid.IntRange(1, 4000).Draw(t, "width"), rapid.IntRange(1, 4000).Draw(t, "height"))
		at := image.Pt(rapid.IntRange(-5, 1100).Draw(t, "x"), rapid.IntRange(-5, 1100).Draw(t, "y"))
		steps, err := Parse("gemini", fmt.Appendf(nil, `{"name":"click","args":{"x":%d,"y":%d}}`, at.X, at.Y), size, InputState{})
		if onGrid := at.In(image.Rect(0, 0, grid, grid)); onGrid != (err == nil) || onGrid && !steps[0].After.At.In(image.Rectangle{Max: size}) {
			t.Fatal(describe(steps, err))
		}
	})
}

func TestZoom(t *testing.T) {
	red, whole := color.RGBA{R: 255, A: 255}, image.NewRGBA(image.Rect(0, 0, 100, 50))
	whole.Set(11, 20, red)
	var screenshot bytes.Buffer
	if err := png.Encode(&screenshot, whole); err != nil {
		t.Fatal(err)
	}
	zoomed, err := Zoom(screenshot.Bytes(), image.Rect(10, 20, 20, 30))
	if err != nil {
		t.Fatal(err)
	}
	part, err := png.Decode(bytes.NewReader(zoomed))
	if err != nil {
		t.Fatal(err)
	}
	isRed := func(x, y int) bool { return color.RGBAModel.Convert(part.At(x, y)) == red }
	if part.Bounds().Size() != image.Pt(50, 50) || !isRed(5, 0) || !isRed(9, 4) || isRed(4, 0) || isRed(10, 5) {
		t.Errorf("the zoom of %v does not show the region five times enlarged", part.Bounds())
	}
	if _, err := Zoom(screenshot.Bytes(), image.Rect(90, 0, 101, 10)); err == nil {
		t.Error("a region beyond the screenshot was accepted")
	}
}
