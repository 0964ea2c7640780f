package cdpgate_test

import (
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

func TestHarmlessInputIsLookedAtNoMoreThanItMustBe(t *testing.T) {
	r := newRig(t, testenv.HeadlessShell(t), "")
	page := r.NewPage(t, "https://app.test/")
	page.Must(t, "Runtime.enable", nil)
	page.Eval(t, `document.body.innerHTML = '<button onclick="clicks++" style="width: 200px; height: 50px">Details</button><input id=a><input id=b>'
		clicks = 0
		a.oninput = () => a.value.endsWith("!") && (b.focus(), console.log("moved"))`)
	wantLooks := func(function string, want int) {
		t.Helper()
		if got := strings.Count(strings.Join(r.tap.sent.All(), "\n"), "."+function+"(..."); got != want {
			t.Errorf("the gate has called %s %d times, want %d", function, got, want)
		}
	}
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		page.Must(t, "Input.dispatchMouseEvent", params{"type": kind, "x": 100, "y": 30, "button": "left", "clickCount": 1})
	}
	wantLooks("at", 1)

	typeText := func(text string) {
		for key := range strings.SplitSeq(text, "") {
			page.Must(t, "Input.dispatchKeyEvent", params{"type": "keyDown", "key": key, "text": key})
			page.Must(t, "Input.dispatchKeyEvent", params{"type": "keyUp", "key": key})
		}
	}
	page.Eval(t, `a.focus()`)
	typeText("a b c d e")
	wantLooks("focused", 1)
	typeText("!")
	page.WaitEvent(t, "Runtime.consoleAPICalled", "moved")
	typeText(" ")
	wantLooks("focused", 2)
	page.Eval(t, `b.focus()`)
	typeText(" ")
	wantLooks("focused", 3)
	if got := page.Eval(t, `[clicks, a.value, b.value].join()`); got != "1,a b c d e!,  " {
		t.Errorf("the page has %q", got)
	}
}
