package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"sallyport/internal/gate/payload"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

const exitWouldAsk = 3

func newCheckCommand() *cobra.Command {
	var headers []string
	var body string
	var denyFiles []string
	cmd := &cobra.Command{
		Use:   "check FILE [METHOD URL]",
		Short: "Check a policy, or what it does with one request",
		Example: `  sallyport check sallyport.yaml
  sallyport check sallyport.yaml POST https://app.example.com/api/drafts/7
  sallyport check sallyport.yaml POST https://app.example.com/graphql --data '{"query":"{me{id}}"}'
  sallyport check sallyport.yaml MESSAGE wss://app.example.com/live --data '{"type":"typing"}'`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 && len(args) != 3 {
				return errors.New("check takes FILE, or FILE METHOD URL")
			}
			if len(args) == 1 && (body != "" || len(headers) > 0) {
				return errors.New("--data and --header describe a request; add METHOD URL")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := loadPolicy(args[0])
			if err == nil {
				p, err = buildPolicy(p, policy.Overrides{}, denyFiles)
			}
			if err != nil {
				return exitError{code: exitUsage, err: err}
			}
			for _, warning := range p.Warnings {
				cmd.PrintErrln("sallyport: warning:", warning)
			}
			if len(args) == 1 {
				_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s: the policy %q is valid\n", args[0], p.Name)
				return err
			}
			request, err := requestToCheck(args[1], args[2], headers, body)
			if err != nil {
				return exitError{code: exitUsage, err: err}
			}
			return printDecision(cmd, judgeChecked(p, request))
		},
	}
	addDenyFlag(cmd, &denyFiles)
	cmd.Flags().StringArrayVarP(&headers, "header", "H", nil, "a request header, as `'Name: value'`; repeatable")
	cmd.Flags().StringVarP(&body, "data", "d", "", "the request's `body`; JSON, or else a URL-encoded form, unless a Content-Type header is given")
	return cmd
}

func requestToCheck(method, address string, headers []string, body string) (policy.Request, error) {
	u, err := weburl.Parse(strings.TrimSpace(address))
	if err != nil {
		return policy.Request{}, errors.New("the URL is not a full address; write it as https://HOST/PATH, after the method")
	}
	request := policy.Request{Method: strings.ToUpper(method), URL: u, Header: http.Header{}, Body: []byte(body)}
	for _, header := range headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return policy.Request{}, errors.New("a --header has no colon; write it as 'Name: value'")
		}
		request.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	if body != "" && request.Header.Get("Content-Type") == "" {
		kind := "application/x-www-form-urlencoded"
		if json.Valid(request.Body) {
			kind = "application/json"
		}
		if !strings.HasPrefix(u.Scheme, "ws") && request.Method != payload.Message {
			request.Header.Set("Content-Type", kind)
		}
	}
	return request, nil
}

func judgeChecked(p *policy.Policy, request policy.Request) policy.Decision {
	if socket := request.URL.Scheme == "wss" || request.URL.Scheme == "ws"; socket && request.Method != payload.Message && len(request.Body) == 0 {
		return p.JudgeWebSocket(request.URL)
	} else if socket {
		request.Method, request.URL.Scheme = payload.Message, strings.Replace(request.URL.Scheme, "ws", "http", 1)
	}
	request.Content = new(payload.DecodeBytes(request.Head(), request.Body))
	return p.JudgeRequest(request)
}

func printDecision(cmd *cobra.Command, d policy.Decision) error {
	var text string
	var status error
	switch {
	case d.Verdict == policy.Allow && d.Rule != "":
		text = fmt.Sprintf("allowed: a write, by the rule %q\n", d.Rule)
	case d.Verdict == policy.Allow && d.Write:
		text = "allowed: a write, by commits.mode allow\n"
	case d.Verdict == policy.Allow && d.Unjudged:
		text = "allowed, and so is every message on it, unjudged\n"
	case d.Verdict == policy.Allow:
		text = "allowed\n"
	case d.Verdict == policy.Ask:
		text, status = fmt.Sprintf("would ask (%s): %s\n", d.Reason, d.Message), exitError{code: exitWouldAsk}
	default:
		text, status = fmt.Sprintf("refused (%s): %s\n", d.Reason, d.Message), exitError{code: exitFailure}
	}
	if d.Fix != "" {
		text += "  fix:  " + d.Fix + "\n"
	}
	if d.Flag != "" {
		text += "  flag: " + d.Flag + "\n"
	}
	if _, err := fmt.Fprint(cmd.OutOrStdout(), text); err != nil {
		return err
	}
	return status
}
