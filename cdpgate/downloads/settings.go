package downloads

import (
	"slices"

	"sallyport/cdpgate"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

const (
	maxSettings     = 4096     // of one browser
	maxSettingBytes = 32 << 10 // the longest path fits, however it is escaped
)

// setting is how one session asked for downloads to be handled in one browser context. The browser
// always follows the gate's own setting, and the gate then does what was asked.
type setting struct {
	Behavior string `json:"behavior"`
	Context  string `json:"browserContextId"` // "" for the default one
	Folder   string `json:"downloadPath"`
	Events   bool   `json:"eventsEnabled"`
	from     *cdpgate.Session
}

// ownSetting is the gate's own for a browser context.
func (m *manager) ownSetting(context string) cdpgate.Step {
	params := wire.Object{"behavior": "deny", "eventsEnabled": true}
	if len(m.gate.Policy.Allow.Downloads) > 0 {
		params["behavior"], params["downloadPath"] = "allowAndName", m.Box
	}
	if context != "" {
		params["browserContextId"] = context
	}
	return cdpgate.Step{Method: "Browser.setDownloadBehavior", Params: params}
}

// onNewContext lets a client learn of a context only once its downloads are ours.
func (m *manager) onNewContext(cmd *cdpgate.Command, next func()) {
	cmd.OnReply(func(reply wire.Message, relay func(wire.Message)) {
		var created cdpgate.TargetInfo
		if reply.Result(&created) != nil {
			relay(reply)
			return
		}
		own := m.ownSetting(created.Context)
		m.gate.Root.Send(own.Method, own.Params, func(set wire.Message) {
			if failure := set.Failure(); failure != nil {
				m.gate.Root.Send("Target.disposeBrowserContext", wire.Object{"browserContextId": created.Context}, nil)
				cmd.Fail(failure)
				return
			}
			relay(reply)
		})
	})
	next()
}

// onSetting keeps a client's setting, and never forwards it.
func (m *manager) onSetting(cmd *cdpgate.Command, _ func()) {
	s := setting{from: cmd.Session()}
	if !cmd.Decode(&s) {
		return
	}
	if info := s.from.Info(); info.ID != "" && cmd.Method() == "Page.setDownloadBehavior" {
		s.Context = info.Context
	}
	var known bool
	s.Context, known = m.contexts.Key(s.Context)
	m.mu.Lock()
	fits := len(m.settings) < maxSettings && len(cmd.Params()) <= maxSettingBytes
	if fits && known {
		m.settings = append(slices.DeleteFunc(m.settings, func(old setting) bool {
			return old.from.Peer() == cmd.Peer() && old.Context == s.Context && (old.from == s.from || !old.Events)
		}), s)
	}
	m.mu.Unlock()
	switch {
	case !fits:
		cmd.Refuse(cdpgate.Refusal(policy.ReasonLimit, "This download setting is larger than 32 KiB, or the browser already has 4,096.",
			"Name a real folder, and close the contexts and connections that are done."))
	case !known:
		cmd.Fail(&wire.Error{Code: wire.CodeServer, Message: "Failed to find browser context"})
	default:
		cmd.Note("Answered with an empty success: allow.downloads decides each download.")
		cmd.Succeed()
	}
}

// dropSettings drops those that nobody is left to serve.
func (m *manager) dropSettings() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.settings = slices.DeleteFunc(m.settings, func(s setting) bool {
		_, known := m.contexts.Key(s.Context)
		return !known || s.from.Peer().Context().Err() != nil
	})
}

// checkFolder says why a download cannot go where the client asked, or "".
func (m *manager) checkFolder(s setting) string {
	if s.Folder == "" || s.from.Peer().Save != nil {
		return ""
	}
	if !s.from.Peer().LocalFiles {
		return "this client may not write files as Sallyport's user"
	}
	if err := m.Files.Check(s.Folder); err != nil {
		return err.Error()
	}
	return ""
}
