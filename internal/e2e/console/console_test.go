package console

import (
	"testing"
)

// The steps share one run, and the replay tells of those before it.
func TestConsole(t *testing.T) {
	o := newOffice(t, "")
	for _, step := range []struct {
		name string
		test func(*testing.T)
	}{
		{"approve", o.approve},
		{"decline by keyboard", o.declineByKeyboard},
		{"a changed page voids the approval", o.voided},
		{"a click aimed at another card approves nothing", o.misaimedClick},
		{"hostile text stays text", o.hostileText},
		{"a viewer has no buttons", o.viewer},
		{"pause and resume", o.pause},
		{"a hidden tab ends the live picture", o.hiddenTab},
		{"take over and sign in", o.takeOver},
		{"stop", o.stop},
		{"replay", o.replay},
		{"signed out and disconnected", o.signedOut},
	} {
		if !t.Run(step.name, step.test) {
			return
		}
	}
}

func (o *office) viewer(t *testing.T) {
	o.signIn(t, "--viewer")
	o.write(t, "/notes/viewed")
	o.does(t, `
		await expect(card).toContainText("Only an approver can answer");
		await expect(card.getByRole("button", {name: /Approve|Decline/})).toHaveCount(0);
		await card.getByRole("link", {name: "Open the run"}).click();
		await expect(page.locator("canvas")).toBeVisible();
		await expect(button("Stop")).toHaveCount(0)`)
	id := o.terminal.Await(nil).ID
	o.signIn(t)
	o.visit(t, "/questions/"+id)
	o.does(t, `await expect(card).toContainText("/notes/viewed")`)
	o.terminal.Decline(id)
	o.does(t, `
		await expect(closed).toContainText(/Declined.*Answered by .* with sallyport decline/);
		await page.reload();
		await expect(closed).toContainText(/Declined.*notes.viewed.*Answered by .* with sallyport decline/);
		await page.goto(args[0] + "/questions/unknown");
		await expect(closed).toContainText("Nothing is known of this question here")`, o.console)
}

func (o *office) signedOut(t *testing.T) {
	o.does(t, `
		await button("Sign out").click();
		await expect(page.getByText("sallyport console")).toBeVisible();
		await page.reload();
		await expect(page.getByText("sallyport console")).toBeVisible();
		await expect(page.locator("body")).not.toContainText("expenses");
		await photograph("signed-out")`)
	o.signIn(t)
	o.does(t, `await expect(page.getByText("Nothing is waiting")).toBeVisible(); await expect(page.getByText("Connection lost")).toBeHidden()`)
	o.serve.Stop(t)
	o.does(t, `await expect(page.getByText("Connection lost")).toBeVisible(); await photograph("lost")`)
}
