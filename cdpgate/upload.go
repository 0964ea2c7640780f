package cdpgate

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"sallyport/cdpgate/files"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

type fileList struct {
	Files []string `json:"files"`
}

func setFileInputFiles(cmd *command, p fileList) {
	if staged, ok := cmd.stage(p.Files); ok && cmd.edit(wire.Object{"files": staged}) {
		actInput(cmd)
	}
}

func dispatchDragEvent(cmd *command, p struct {
	Type string     `json:"type"`
	Data wire.Value `json:"data"`
},
) {
	var dragged struct {
		Files []string `json:"files"`
		Items []struct {
			Text string `json:"data"`
		} `json:"items"`
	}
	if wire.Decode(p.Data, &dragged) != nil {
		cmd.refuse(unreadableParams)
		return
	}
	deliver := actInput
	if g := cmd.client.gate; p.Type == "drop" && len(dragged.Items) > 0 && g.config.Commits != nil && g.armed() {
		var texts []string
		for _, item := range dragged.Items {
			texts = append(texts, item.Text)
		}
		deliver = func(cmd *command) { typeInput(cmd, strings.Join(texts, "\n"), texts[0]) }
	}
	if len(dragged.Files) == 0 {
		deliver(cmd)
		return
	}
	staged, ok := cmd.stage(dragged.Files)
	if !ok {
		return
	}
	if data, err := wire.Edit(p.Data, wire.Object{"files": staged}); err != nil {
		cmd.refuse(unreadableParams)
	} else if cmd.edit(wire.Object{"data": data}) {
		deliver(cmd)
	}
}

// stage returns the browser's paths for a client's files. If it returns false, the command has been refused.
func (cmd *command) stage(paths []string) ([]string, bool) {
	staged := make([]string, len(paths))
	for i, path := range paths {
		var err error
		if staged[i], err = cmd.client.gate.uploads.Stage(path, cmd.client.Read); err != nil {
			fix := "Attach a file that can be read."
			if errors.Is(err, files.ErrOutside) {
				fix = fmt.Sprintf("allow: {uploads: [%q]}", filepath.Dir(path))
			}
			cmd.refuse(refusal(policy.ReasonUpload, fmt.Sprintf("%q was not attached: %v.", path, err), fix))
			return nil, false
		}
	}
	cmd.noteInput(map[string]any{"files": paths})
	return staged, true
}
