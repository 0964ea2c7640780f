package cdpgate_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image/jpeg"
	"slices"
	"strings"
	"testing"
	"time"

	"sallyport/cdpgate/capture"
	"sallyport/cdpgate/full"
	"sallyport/cdpgate/pause"
	"sallyport/internal/answer/liveinput"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func coloured(colour string) string {
	return "https://app.test/?html=<title>" + colour + "</title><body bgcolor=" + colour + ">"
}

func colourOf(picture []byte) string {
	decoded, err := jpeg.Decode(bytes.NewReader(picture))
	if err != nil {
		return ""
	}
	r, g, b, _ := decoded.At(decoded.Bounds().Dx()/2, decoded.Bounds().Dy()/2).RGBA()
	return map[[3]uint32]string{{1, 0, 0}: "red", {0, 1, 0}: "lime", {0, 0, 1}: "blue"}[[3]uint32{r >> 15, g >> 15, b >> 15}]
}

func awaitFrame(t *testing.T, view *capture.LiveView, match func(liveinput.Frame) bool) liveinput.Frame {
	t.Helper()
	for ctx := patience(t); ; time.Sleep(100 * time.Millisecond) { // The pace at which a run looks.
		f := view.Look(ctx)
		if match(f) {
			return f
		}
		if ctx.Err() != nil {
			t.Fatalf("the screen shows %q at %dx%d, titled %q, with the dialog %q", colourOf(f.JPEG), f.Width, f.Height, f.Title, f.Dialog)
		}
	}
}

// Chromium turns a start away while a navigation commits.
func TestTheLivePictureOutlivesAFailedStartAndKeepsNoEarlierDocument(t *testing.T) {
	r := newRig(t, testenv.HeadlessShell(t), "")
	page := r.NewPage(t, coloured("red"))
	view := r.gate.OpenLiveView()
	sees := func(colour string) {
		t.Helper()
		awaitFrame(t, view, func(f liveinput.Frame) bool { return colourOf(f.JPEG) == colour })
	}
	sent := func(method string) int { return strings.Count(strings.Join(r.tap.sent.All(), ""), method) }
	sees("red")
	r.tap.set(strings.NewReplacer("Page.startScreencast", "Page.turnedAway").Replace)
	page.Eval(t, `new Promise(function draw(done, _, n = 9) {
		document.bgColor = "#f0" + n % 5; n ? requestAnimationFrame(() => draw(done, _, n - 1)) : done(1) })`)
	awaitFrame(t, view, func(liveinput.Frame) bool { return sent("turnedAway") > 0 }) // A restart follows a change.
	page.Eval(t, "document.bgColor = 'lime'")
	sees("lime")
	acknowledged := sent("screencastFrameAck")
	r.tap.set(nil)
	awaitFrame(t, view, func(liveinput.Frame) bool { return sent("screencastFrameAck") > acknowledged })

	// This document draws nothing, since its style sheet never comes.
	page.Must(t, "Fetch.enable", params{"patterns": []params{{"urlPattern": "*/never.css"}}})
	page.Eval(t, `location = "https://app.test/undrawn?html=<link rel=stylesheet href=/never.css blocking=render>"`)
	page.WaitEvent(t, "Fetch.requestPaused")
	if f := view.Look(patience(t)); colourOf(f.JPEG) == "lime" {
		t.Errorf("%s has the picture of the document before it", f.URL)
	}
	page.Navigate(t, coloured("blue"))
	sees("blue")
}

// A screencast begins with the last pixels that were drawn, whatever the page has become since.
func TestAfterATakeOverTheLivePictureWaitsForThePageToDraw(t *testing.T) {
	paused := &pause.Pause{}
	r := newRig(t, testenv.HeadlessShell(t), "", func(c *full.Config) { c.Pause = paused })
	page := r.NewPage(t, coloured("red"))
	full.TakeOver(paused, nil)
	testenv.Check(t, full.HandBack(paused, nil, func() []liveinput.Typed { return nil }, func() error { return nil }))
	page.Must(t, "Page.captureScreenshot", nil)
	page.Eval(t, `setTimeout(() => { document.bgColor = "blue"; fetch("/busy"); for (const end = Date.now() + 1000; Date.now() < end;); })`)
	r.arrived(t, "/busy")
	first := awaitFrame(t, r.gate.OpenLiveView(), func(f liveinput.Frame) bool { return f.JPEG != nil })
	if got := colourOf(first.JPEG); got != "blue" {
		t.Errorf("the first picture is %s", got)
	}
}

func TestTheLivePictureFollowsTheAgentAndCostsNothingUnwatched(t *testing.T) {
	bothBrowsers(t, func(t *testing.T, binary string) {
		r := newRig(t, binary, "popups: [app.test]")
		asked := func() int {
			return len(slices.DeleteFunc(r.tap.sent.All(), func(m string) bool {
				return !strings.Contains(m, "Screencast") && !strings.Contains(m, "screencast") && !strings.Contains(m, "captureScreenshot")
			}))
		}
		first := r.NewPage(t, coloured("red"))
		if asked() != 0 {
			t.Fatal("pictures were asked for with nobody watching")
		}
		view := r.gate.OpenLiveView()
		sees := func(colour string) liveinput.Frame {
			t.Helper()
			return awaitFrame(t, view, func(f liveinput.Frame) bool { return colourOf(f.JPEG) == colour && f.Title == colour })
		}
		fits := func(page *cdptest.Session) {
			t.Helper()
			size := page.Eval(t, "innerWidth + ' ' + innerHeight")
			awaitFrame(t, view, func(f liveinput.Frame) bool { return fmt.Sprint(f.Width, f.Height) == size })
		}
		testenv.Contains(t, sees("red").URL, "https://app.test/")
		fits(first)

		second := r.NewPage(t, coloured("blue"))
		sees("blue")
		first.Must(t, "Input.dispatchMouseEvent", params{"type": "mouseMoved", "x": 5, "y": 5})
		sees("red")
		first.Eval(t, "void (popup = open('"+coloured("lime")+"'))")
		sees("lime")
		first.Eval(t, "popup.close()")
		sees("red")

		second.Must(t, "Page.bringToFront", nil)
		second.Must(t, "Emulation.setDeviceMetricsOverride", params{"width": 1200, "height": 700, "deviceScaleFactor": 2, "mobile": false})
		sees("blue")
		fits(second)
		second.Eval(t, `new Promise(function draw(done, _, n = 20) {
			document.bgColor = n ? "#" + (100 + n) : (document.title = "lime"); n ? requestAnimationFrame(() => draw(done, _, n - 1)) : done(1) })`)
		if size, _ := jpeg.DecodeConfig(bytes.NewReader(sees("lime").JPEG)); size.Width > 1920 {
			t.Errorf("the picture is %d pixels wide", size.Width)
		}
		clip := params{"x": 0, "y": 0, "width": 300, "height": 900, "scale": 1}
		shot := second.Must(t, "Page.captureScreenshot", params{"format": "jpeg", "clip": clip, "captureBeyondViewport": true})
		size, err := jpeg.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(cdptest.Field(shot, "data"))))
		if err != nil || size.Width != 600 || size.Height != 1800 {
			t.Errorf("the agent's own screenshot is %dx%d, %v", size.Width, size.Height, err)
		}
		fits(second)
		second.Eval(t, "setTimeout(alert, 0, 'Sure?')")
		awaitFrame(t, view, func(f liveinput.Frame) bool { return f.Dialog == "Sure?" && f.JPEG != nil })
		second.Must(t, "Page.handleJavaScriptDialog", params{"accept": true})
		awaitFrame(t, view, func(f liveinput.Frame) bool { return f.Dialog == "" })

		if slices.ContainsFunc(r.Events(), func(m cdptest.Message) bool { return strings.Contains(m.Method, "screencast") }) {
			t.Error("the client heard of the gate's screencast")
		}
		second.Must(t, "Page.startScreencast", params{"format": "jpeg"})
		second.Eval(t, "document.title = document.bgColor = 'red'")
		sees("red")
		view.Close()
		before := asked()
		second.Eval(t, "document.bgColor = 'blue'")
		second.WaitEvent(t, "Page.screencastFrame")
		if size := second.Eval(t, "[innerWidth, innerHeight, devicePixelRatio].join()"); size != "1200,700,2" {
			t.Errorf("the agent's viewport is now %v", size)
		}
		if sent := r.tap.sent.All(); asked() != before || !strings.Contains(strings.Join(sent[len(sent)-8:], ""), "stopScreencast") {
			t.Error("the screencast went on after the watcher left")
		}
	})
}
