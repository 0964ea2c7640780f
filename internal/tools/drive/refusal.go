package drive

import (
	"context"
	"fmt"
	"html"
	"regexp"
	"strings"

	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

const (
	maxMessage = 1000 // runes of a refusal, an address or a dialog
	maxName    = 100  // runes of an element's or an option's name
)

// Refusal is a gate's refusal, or the driver's refusal to guess.
type Refusal struct {
	Reason  policy.Reason
	Message string
}

func (r Refusal) Error() string {
	return fmt.Sprintf("Sallyport refused this (%s): %s", r.Reason, r.Message)
}

// As lets errors.As take either a Refusal or a pointer to one.
func (r Refusal) As(target any) bool {
	value, ok := target.(*Refusal)
	if ok {
		*value = r
	}
	return ok
}

func refuse(reason policy.Reason, format string, args ...any) error {
	return &Refusal{reason, fmt.Sprintf(format, args...)}
}

func stale(ref, why string) error {
	return refuse(policy.ReasonStaleReference, "%q %s. Read the page again, and use a reference from that outline.", plaintext.Line(ref, maxName), why)
}

var (
	refusalLine = regexp.MustCompile(`(?s)^Sallyport refused this \(([a-z_]+)\): (.*)`)
	blockPage   = regexp.MustCompile(`(?s)</h1>\s*<p>(.*?)</p>(?:.*<dt>Fix</dt><dd><code>(.*?)</code>)?`)
)

func parseRefusal(text string) *Refusal {
	if m := refusalLine.FindStringSubmatch(text); m != nil {
		return &Refusal{policy.Reason(m[1]), plaintext.Line(strings.TrimSpace(m[2]), maxMessage)}
	}
	return nil
}

// explain gives the network gate's words for a request that it refused.
func (b *Browser) explain(ctx context.Context, r *request) error {
	if r.failure != "" {
		text := r.method + " " + r.address + " failed with " + r.failure + "."
		if r.writes() {
			text += " The site may have received this write. Check there before you send it again."
		}
		return &Refusal{r.reason, plaintext.Line(text, maxMessage)}
	}
	ctx, cancel := context.WithTimeout(ctx, bestEffortTimeout)
	defer cancel()
	var answer struct{ Body string }
	_ = r.session.Call(ctx, "Network.getResponseBody", object{"requestId": r.id}, &answer) // Another origin's is not kept.
	text := "The network gate refused " + r.method + " " + r.address + "."
	if line := parseRefusal(answer.Body); line != nil {
		text = line.Message
	} else if m := blockPage.FindStringSubmatch(answer.Body); m != nil {
		text = html.UnescapeString(strings.TrimSpace(m[1] + " " + m[2]))
	}
	return &Refusal{r.reason, plaintext.Line(text, maxMessage)}
}
