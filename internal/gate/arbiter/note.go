package arbiter

import "sallyport/audit"

// NoteTool records an event of the tools, without passwords or what a person has typed.
func (a *Arbiter) NoteTool(e audit.Event) error {
	_, err := a.Record.Record(a.secrets.scrubbed(e))
	return err
}
