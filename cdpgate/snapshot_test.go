package cdpgate_test

import (
	"slices"
	"testing"

	"sallyport/cdpgate"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/testenv"
)

func TestNoPictureIsKeptDuringATakeOver(t *testing.T) {
	var brake cdpgate.Pause
	var kept testenv.Journal[string]
	r := newRig(t, testenv.HeadlessShell(t), "", func(c *cdpgate.Config) {
		c.Pause, c.Pictures = &brake, func(jpeg []byte) { kept.Add(colourOf(jpeg)) }
	})
	page := r.NewPage(t, coloured("red"))
	_, err := kept.Wait(patience(t), func(colour string) bool { return colour == "red" })
	testenv.Check(t, err)

	page.Eval(t, "setTimeout(() => location = '"+coloured("blue")+"', 100)")
	brake.TakeOver([]*cdpgate.Gate{r.gate})
	screen := r.gate.OpenScreen()
	defer screen.Close()
	awaitFrame(t, screen, func(f pagestate.Frame) bool { return colourOf(f.JPEG) == "blue" })
	if !r.gate.Private() {
		t.Error("a question's picture would be kept")
	}
	testenv.Check(t, r.gate.Shutdown(patience(t))) // It takes any picture that is due.
	if slices.Contains(kept.All(), "blue") {
		t.Errorf("kept %v", kept.All())
	}
}
