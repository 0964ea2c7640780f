package console

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"sallyport/audit/redact"
	"sallyport/cdpgate/takeover"
	"sallyport/internal/answer/control"
	"sallyport/internal/answer/hub"
	"sallyport/internal/gate/approval"
	"sallyport/internal/record/replay"
	"sallyport/internal/text/plaintext"
)

const maxMessage = 1000 // characters

// refusal is the API's error.
type refusal struct {
	status  int
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

func (r *refusal) Error() string { return r.Message + " " + r.Fix }

const newLink = "Run `sallyport console` for a new link."

var (
	errNoSession = &refusal{http.StatusUnauthorized, "no_session", "You are not signed in, or your session has ended.", newLink}
	errBadCode   = &refusal{http.StatusUnauthorized, "bad_code", "This link has been used, has expired, or is another console's.", newLink}
	errViewer    = &refusal{http.StatusForbidden, "viewer", "A viewer can change nothing.", "Ask an approver, or sign in as one."}
	errCrossSite = &refusal{http.StatusForbidden, "cross_site", "Another site's page may not use the console.", "Open the console at its own address."}
	errBadHost   = &refusal{http.StatusForbidden, "bad_host", "The console does not answer under this name.", "Use the address in the sign-in link, or name this one with --console-url."}
	errBadProxy  = &refusal{http.StatusForbidden, "bad_proxy", "The sign-on headers are not those of the trusted proxy.", "Go through the proxy. Its operator should check --sso-proxy, --sso-header and the " + secretHeader + " header."}
	errUnlisted  = &refusal{http.StatusForbidden, "not_admitted", "You are listed neither as an approver nor as a viewer.", "Ask the operator to add you with --sso-approver or --sso-viewer."}
	errNoRoute   = &refusal{http.StatusNotFound, "no_route", "The console has no such route.", "Check the method and the path against docs/reference/api.md."}
	errNoRun     = &refusal{http.StatusNotFound, "no_run", "There is no such run.", "It may have been removed. Choose one from the list of runs."}
	errNoPicture = &refusal{http.StatusNotFound, "no_picture", "There is no such picture.", "Decide from the text."}
	errTooLarge  = &refusal{http.StatusRequestEntityTooLarge, "too_large", "The body is larger than 256 KiB.", "Send less at once."}
	errTooMany   = &refusal{http.StatusTooManyRequests, "too_many", "Too many sessions, links or streams are open.", "Close some tabs, or try again later."}
)

// refusals words the errors of the packages below.
var refusals = map[error]*refusal{
	replay.ErrNoRun:         errNoRun,
	replay.ErrNoPicture:     errNoPicture,
	control.ErrNoRun:        {http.StatusNotFound, "no_run", "The run is not live in this process.", "It may have ended. Open its replay."},
	approval.ErrNoQuestion:  {http.StatusNotFound, "no_question", "The question is no longer open.", "The run's timeline says how it ended."},
	replay.ErrNoQuestion:    {http.StatusNotFound, "no_question", "Nothing is known of this question here.", "Look for it in its run's timeline."},
	approval.ErrNoStanding:  {http.StatusNotFound, "no_standing", "This answer no longer stands.", "Someone may have taken it back already."},
	approval.ErrChanged:     {http.StatusConflict, "page_changed", "The question has changed since you saw it.", "Read it again, then answer."},
	approval.ErrNotRequest:  badRequest("Only a question about a request has an endpoint.", "Answer without endpoint."),
	takeover.ErrNoPage:      {http.StatusConflict, "no_page", "The run has no page open.", "Wait for the agent to open one."},
	takeover.ErrPageBusy:    {http.StatusConflict, "page_busy", "The page has not taken your last input.", "Answer its question or dialog first."},
	takeover.ErrReloaded:    {http.StatusConflict, "page_reloaded", "The agent had been in this page, so it was loaded afresh before anything was typed. No form was sent again.", "Click the field, and type from the start."},
	takeover.ErrNotFromSite: {http.StatusConflict, "not_from_site", "This page has no web address, so it cannot be loaded afresh, and the agent may have made it.", "Go back to the site's own page, or hand back and have the agent open it."},
	takeover.ErrTabChanged:  {http.StatusConflict, "tab_changed", "Another tab came to the front while you typed.", "Look at it, and click a field if you mean to type there."},
	control.ErrPaused:       {http.StatusConflict, "paused", "Nothing can be approved while the run is paused.", "Resume it first, or decline."},
	control.ErrSelfApproval: {http.StatusForbidden, "self_approval", "You started this run, and its policy bars you from approving for it.", "Ask another approver."},
	control.ErrTakenOver:    {http.StatusConflict, "taken_over", "A person has taken the run over.", "Hand it back first, or stop it."},
	control.ErrNotTakenOver: {http.StatusConflict, "not_taken_over", "You have not taken this run over in this session.", "Take it over first."},
}

func badRequest(message, fix string) *refusal {
	return &refusal{http.StatusBadRequest, "bad_request", plaintext.Line(message, maxMessage), fix}
}

func refusalOf(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	if p, ok := errors.AsType[*hub.Problem](err); ok {
		return &refusal{p.Status, p.Reason, p.Message, p.Fix}
	}
	for cause, r := range refusals {
		if errors.Is(err, cause) {
			return r
		}
	}
	return &refusal{http.StatusInternalServerError, "failed", plaintext.Line(redact.Text(err.Error()), maxMessage), "Look at the run's state, then try again."}
}

func fail(w http.ResponseWriter, err error) {
	r := refusalOf(err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(timed{w}).Encode(r) // The client may have left.
}

func reply(w http.ResponseWriter, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return send(w, "application/json", append(body, '\n'))
}

// sendPicture goes by the bytes, so that nothing else can be served as a picture.
func sendPicture(w http.ResponseWriter, data []byte) error {
	kind := http.DetectContentType(data)
	if kind != "image/png" && kind != "image/jpeg" {
		return errNoPicture
	}
	return send(w, kind, data)
}

func send(w http.ResponseWriter, contentType string, body []byte) error {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body))) // A flush then completes the reply.
	_, _ = timed{w}.Write(body)                               // The client may have left.
	return nil
}

func writeDeadline() time.Time { return time.Now().Add(writeTime) }

// timed gives up on a client that has stopped reading.
type timed struct{ w http.ResponseWriter }

func (t timed) Write(p []byte) (int, error) {
	_ = http.NewResponseController(t.w).SetWriteDeadline(writeDeadline())
	return t.w.Write(p) //nolint:gosec // Every caller has set the type, and sniffing is off.
}
