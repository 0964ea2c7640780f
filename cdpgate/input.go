package cdpgate

import "unicode/utf8"

type mouseParams struct {
	Type string  `json:"type"`
	X    float64 `json:"x"`
	Y    float64 `json:"y"`
}

func dispatchMouseEvent(cmd *command, p mouseParams) {
	if p.Type == "mousePressed" {
		cmd.noteInput(map[string]any{"x": p.X, "y": p.Y})
	}
	cmd.forward()
}

func insertText(cmd *command, p struct {
	Text string `json:"text"`
},
) {
	cmd.noteInput(map[string]any{"characters": utf8.RuneCountInString(p.Text)})
	cmd.forward()
}

func (cmd *command) noteInput(detail map[string]any) {
	attempt := cmd.attempt("")
	attempt.Detail = detail
	cmd.client.gate.config.Arbiter.Note(attempt, "")
}
