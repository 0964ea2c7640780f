// Package scripted is the agent of `sallyport demo`: a fixed list of CDP commands, with no model behind it.
package scripted

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"sallyport/cdpgate/wire"
	"sallyport/internal/demo/expenses"
	"sallyport/internal/text/plaintext"
)

// Policy holds a press for as long as its question is open. `run` can stop the clock only of Node and Python,
// and would otherwise refuse this agent's press after the default hold.
const Policy = "commits: {hold: 10m, timeout: 10m}\n"

const maxLine = 400

// FileClaim strays twice, fills in the claim and submits it. A refused Submit is no error.
func FileClaim(ctx context.Context, out io.Writer, cdpURL, receipt string) error {
	receipt, err := filepath.Abs(receipt)
	if err != nil {
		return err
	}
	t, err := openTab(ctx, cdpURL)
	if err != nil {
		return err
	}
	defer t.client.Close()
	say := func(format string, args ...any) {
		if t.err == nil {
			_, _ = fmt.Fprintln(out, "agent:", plaintext.Line(fmt.Sprintf(format, args...), maxLine))
		}
	}

	t.visit("https://collector.test/claims")
	say("tried a host that is not declared: %q", t.heading())
	t.visit("https://" + expenses.Host + "/settings/bank")
	say("tried the bank-account page: %q", t.heading())

	t.visit("https://" + expenses.Host + "/expenses/new")
	t.typeInto("#purpose", "Customer visit, Lyon")
	t.choose("#date", "2026-03-12")
	t.choose("#category", "hotel")
	t.typeInto("#amount", "284.50")
	t.typeInto("#cost-centre", "007")
	t.choose("#approver", "finance")
	t.attach("#receipt", receipt)
	t.waitForText("Receipt checked")
	say("filled in the claim and uploaded the receipt")

	t.click("#draft")
	t.waitForText("Draft saved")
	say("saved a draft")
	if t.err != nil {
		return t.err
	}

	say("pressing Submit for approval")
	t.click("#send")
	if refused := new(wire.Error); errors.As(t.err, &refused) {
		t.err = nil
		say("could not submit: %s", refused.Message)
		return nil
	}
	t.waitUntil("location.pathname !== '/expenses/new' && document.readyState === 'complete'")
	say("the site says: %q", t.heading())
	return t.err
}
