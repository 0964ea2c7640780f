package connect

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync"
)

const maxNamed = 100_000 // paths of one kind that are remembered for certain

// namedPaths holds the paths in the agent's own commands. The service is served no other.
type namedPaths struct{ folders, uploads pathSet }

// namesPaths spares most commands a decoding.
var namesPaths = [][]byte{[]byte(".setDownloadBehavior"), []byte("DOM.setFileInputFiles"), []byte("Input.dispatchDragEvent")}

// notice reads a command on its way to the service. localFiles is as in cdpgate.Client.
func (n *namedPaths) notice(message []byte, localFiles bool) {
	if !slices.ContainsFunc(namesPaths, func(method []byte) bool { return bytes.Contains(message, method) }) {
		return
	}
	var command struct {
		Method string
		Params struct {
			Behavior, DownloadPath string
			Files                  []string
			Data                   struct{ Files []string }
		}
	}
	if json.Unmarshal(message, &command) != nil {
		return
	}
	switch p := command.Params; command.Method {
	case "DOM.setFileInputFiles":
		n.uploads.add(p.Files...)
	case "Input.dispatchDragEvent":
		n.uploads.add(p.Data.Files...)
	case "Browser.setDownloadBehavior", "Page.setDownloadBehavior":
		if localFiles && p.Behavior != "deny" {
			n.folders.add(p.DownloadPath)
		}
	}
}

// pathSet stays bounded by forgetting its older half.
type pathSet struct {
	mu           sync.Mutex
	newer, older map[[sha256.Size]byte]bool
}

func (s *pathSet) add(paths ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range paths {
		if s.newer == nil || len(s.newer) >= maxNamed {
			s.newer, s.older = map[[sha256.Size]byte]bool{}, s.newer
		}
		s.newer[sha256.Sum256([]byte(path))] = true
	}
}

func (s *pathSet) has(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := sha256.Sum256([]byte(path))
	return s.newer[key] || s.older[key]
}
