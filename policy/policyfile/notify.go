package policyfile

import (
	"errors"
	"net/url"
	"strconv"
	"strings"

	"sallyport/internal/text/hostname"
	"sallyport/policy"
	"sallyport/policy/internal/syntax"
)

const maxWebhooks = 8

func readNotify(r *syntax.Reader, f syntax.Field, into *policy.Settings) {
	for item := range r.List(f) {
		fields := r.Section(item, "url", "url_file", "secret_file", "format")
		hook := policy.Webhook{
			URL: r.Text(fields["url"]), URLFile: secretPath(r, fields["url_file"]), SecretFile: secretPath(r, fields["secret_file"]),
			Slack: r.Choice(fields["format"], "json", "slack") == "slack",
		}
		if hook.URL != "" {
			if _, _, err := WebhookAddress(hook.URL); err != nil {
				r.Reject(fields["url"], "%v", err)
			}
		}
		switch {
		case (hook.URL == "") == (hook.URLFile == ""):
			r.Reject(item, "give either url, or url_file for an address that is itself a secret")
		case hook.SecretFile == "" && !hook.Slack:
			r.Reject(item, `"secret_file" is missing; the receiver needs it to check the signature`)
		case len(into.Notify) == maxWebhooks:
			r.Reject(item, "more than %d webhooks; let one of them pass the notice on", maxWebhooks)
		}
		into.Notify = append(into.Notify, hook)
	}
}

// secretPath refuses a secret in the place of its file's path, which later errors would print.
func secretPath(r *syntax.Reader, f syntax.Field) string {
	if text := r.Text(f); strings.Contains(text, "://") || strings.HasPrefix(text, "whsec_") {
		r.Reject(f, "this looks like the secret itself; put it in a file, and give that file's path")
		return ""
	}
	return r.FilePath(f)
}

// WebhookAddress parses a receiver's address, and says whether it is on loopback.
// No error repeats any of it, since it may be a secret.
func WebhookAddress(text string) (address *url.URL, loopback bool, err error) {
	u, err := url.Parse(text)
	usable := err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" && !strings.ContainsAny(text, " #")
	if usable && u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		usable = err == nil && port != 0
	}
	if !usable {
		return nil, false, errors.New("not a usable address; write one https://HOST/PATH, with no quotes, space or #")
	}
	loopback = hostname.IsLoopback(u.Hostname())
	if u.Scheme == "http" && !loopback {
		return nil, false, errors.New("plain http is only for localhost and loopback addresses; use https")
	}
	return u, loopback, nil
}
