// Package uploads gives the browser copies of the files that a client attaches or drags, if allow.uploads covers them.
package uploads

import (
	"errors"
	"fmt"
	"path/filepath"

	"sallyport/cdpgate"
	"sallyport/cdpgate/files"
	"sallyport/cdpgate/notes"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

type uploads struct {
	gate  *cdpgate.Gate
	files *files.Uploads
}

type fileList struct {
	Files []string `json:"files"`
}

// Install swaps each path that a client names for that of its copy.
func Install(g *cdpgate.Gate, copies *files.Uploads) {
	u := uploads{g, copies}
	g.Hooks.Slow("DOM.setFileInputFiles Input.dispatchDragEvent")
	g.Hooks.Handle("DOM.setFileInputFiles", u.onAttach)
	g.Hooks.Handle("Input.dispatchDragEvent", u.onDrag)
}

func (u uploads) onAttach(cmd *cdpgate.Command, next func()) {
	var p fileList
	if !cmd.Decode(&p) {
		return
	}
	if staged, ok := u.stage(cmd, p.Files); ok && cmd.Edit(wire.Object{"files": staged}) {
		next()
	}
}

func (u uploads) onDrag(cmd *cdpgate.Command, next func()) {
	var p struct {
		Data wire.Value `json:"data"`
	}
	var dragged fileList
	if wire.Decode(cmd.Params(), &p) != nil || wire.Decode(p.Data, &dragged) != nil {
		cmd.Refuse(cdpgate.UnreadableParams)
		return
	}
	if len(dragged.Files) == 0 {
		next()
		return
	}
	staged, ok := u.stage(cmd, dragged.Files)
	if !ok {
		return
	}
	if data, err := wire.Edit(p.Data, wire.Object{"files": staged}); err != nil {
		cmd.Refuse(cdpgate.UnreadableParams)
	} else if cmd.Edit(wire.Object{"data": data}) {
		next()
	}
}

// stage returns the browser's paths for a client's files. If it returns false, the command has been refused.
func (u uploads) stage(cmd *cdpgate.Command, paths []string) ([]string, bool) {
	staged := make([]string, len(paths))
	for i, path := range paths {
		var err error
		if staged[i], err = u.files.Stage(path, cmd.Peer().Read); err != nil {
			fix := "Attach a file that can be read."
			if errors.Is(err, files.ErrOutside) {
				fix = fmt.Sprintf("allow: {uploads: [%q]}", filepath.Dir(path))
			}
			cmd.Refuse(cdpgate.Refusal(policy.ReasonUpload, fmt.Sprintf("%q was not attached: %v.", path, err), fix))
			return nil, false
		}
	}
	notes.Input(u.gate, cmd, map[string]any{"files": paths})
	return staged, true
}
