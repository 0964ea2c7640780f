package mcp

import (
	"context"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/tools/drive"
	"sallyport/policy"
)

// shownDialog gives a JavaScript dialog references, since it has no elements.
type shownDialog struct {
	text  string // "" unless the last answer showed a dialog
	count int    // of those shown, so that no reference is used twice
}

func (d shownDialog) accept() string  { return fmt.Sprint("d", 2*d.count-1) }
func (d shownDialog) dismiss() string { return fmt.Sprint("d", 2*d.count) }

func isDialogReference(ref string) bool { return strings.HasPrefix(ref, "d") }

// showDialog stands in for the outline, which cannot be read while a dialog shows.
func (s *session) showDialog(ctx context.Context, b *drive.Browser, remark string) (*sdk.CallToolResult, error) {
	place, err := b.Where(ctx)
	if err != nil {
		return nil, err
	}
	s.dialog = shownDialog{text: place.Dialog, count: s.dialog.count + 1}
	buttons := fmt.Sprintf("[%s] button OK\n[%s] button Cancel", s.dialog.accept(), s.dialog.dismiss())
	advice := "The page waits for this dialog. Answer it with browser_click."
	if !s.offers("browser_click") {
		advice = "The page waits for this dialog, which these tools cannot answer. browser_open dismisses it."
	} else if strings.HasPrefix(place.Dialog, "prompt") {
		advice += fmt.Sprintf(" To give it a text, call browser_type on %s, which also presses OK.", s.dialog.accept())
	}
	return textResult(paragraph(remark, fenced(place, buttons), advice)), nil
}

func (s *session) answerDialog(ctx context.Context, req *sdk.CallToolRequest, ref, text string) (*sdk.CallToolResult, error) {
	return s.act(ctx, req, func(ctx context.Context, b *drive.Browser) error {
		place, err := b.Where(ctx)
		if err != nil {
			return err
		}
		// One that waits for an approval is closed meanwhile, and the driver opens it again.
		d := s.dialog
		if d.text == "" || ref != d.accept() && ref != d.dismiss() || place.Dialog != "" && place.Dialog != d.text {
			return refusal(policy.ReasonStaleReference, "That is no button of the dialog that was last shown. Call browser_read, and use its references.")
		}
		if err := b.Answer(ctx, ref == d.accept(), text); err != nil {
			return err
		}
		s.noteStep(step{Tool: req.Params.Name, Before: place, Asked: true}) // An answer is never replayed.
		return nil
	})
}
