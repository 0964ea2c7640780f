package console

import (
	"strings"
	"testing"

	"sallyport/internal/answer/control"
	"sallyport/internal/answer/liveinput"
	"sallyport/internal/testenv"
)

// The fake run gives each frame to one watcher, so each is tried alone.
func TestOnlyTheSessionThatDrivesSeesATakeOver(t *testing.T) {
	const run = "/runs/" + liveID
	private := liveinput.Frame{JPEG: []byte("secret"), URL: "secret", Title: "secret", Dialog: "secret", Private: true}
	for name, c := range map[string]struct {
		person control.Person
		viewer bool
		driver string
	}{
		"a viewer":         {ana, true, `"driver":"another"`},
		"another approver": {control.Person{Name: "bo", UID: 7}, false, `"driver":"another"`},
		"another device":   {ana, false, `"driver":"you_elsewhere"`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			driver, next := f.as(ana, false), f.as(c.person, c.viewer).follow(run+"/live")
			f.fake.frames <- liveinput.Frame{Title: "before"}
			testenv.Contains(t, next(), "before")
			driver.want("", "POST "+run+"/takeover", "")
			f.fake.frames <- private
			testenv.Contains(t, next(), c.driver, `"jpeg":null`, `"url":"","title":""`)
			f.fake.frames <- private
			driver.want("", "POST "+run+"/handback", "")
			if got := next(); strings.Contains(got, "secret") || strings.Contains(got, "driver") {
				t.Errorf("at the hand-back: %s", got)
			}
			f.fake.frames <- private // It was on its way.
			f.fake.frames <- liveinput.Frame{Title: "after"}
			testenv.Contains(t, next(), "after")
		})
	}

	t.Run("the picture moves with the person", func(t *testing.T) {
		f := newFixture(t)
		first, second := f.as(ana, false), f.as(ana, false)
		first.want("", "POST "+run+"/takeover", "")
		next := first.follow(run + "/live")
		testenv.Contains(t, next(), `"driver":"you"`)
		f.fake.frames <- private
		testenv.Contains(t, next(), "secret")
		second.want("", "POST "+run+"/takeover", "")
		testenv.Contains(t, next(), `"driver":"you_elsewhere"`, `"jpeg":null`)
		first.want("", "POST "+run+"/takeover", "")
		testenv.Contains(t, next(), `"driver":"you"`, "secret")
	})
}
