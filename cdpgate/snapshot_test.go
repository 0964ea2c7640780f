package cdpgate_test

import (
	"slices"
	"testing"

	"sallyport/cdpgate/full"
	"sallyport/cdpgate/pause"
	"sallyport/internal/answer/liveinput"
	"sallyport/internal/testenv"
)

func TestNoPictureIsKeptDuringATakeOver(t *testing.T) {
	var paused pause.Pause
	var kept testenv.Journal[string]
	r := newRig(t, testenv.HeadlessShell(t), "", func(c *full.Config) {
		c.Pause, c.Pictures = &paused, func(jpeg []byte) { kept.Add(colourOf(jpeg)) }
	})
	page := r.NewPage(t, coloured("red"))
	_, err := kept.Wait(patience(t), func(colour string) bool { return colour == "red" })
	testenv.Check(t, err)

	page.Eval(t, "setTimeout(() => location = '"+coloured("blue")+"', 100)")
	full.TakeOver(&paused, []*full.Gate{r.gate})
	view := r.gate.OpenLiveView()
	defer view.Close()
	awaitFrame(t, view, func(f liveinput.Frame) bool { return colourOf(f.JPEG) == "blue" })
	if !r.gate.Private() {
		t.Error("a question's picture would be kept")
	}
	testenv.Check(t, r.gate.Shutdown(patience(t))) // It takes any picture that is due.
	if slices.Contains(kept.All(), "blue") {
		t.Errorf("kept %v", kept.All())
	}
}
