package files

import (
	"io"

	"sallyport/cdpgate"
)

// Folder is one folder as the supervisor and as the boxed browser see it.
type Folder struct{ Host, Box string }

// Disk is this machine's files under the gate's rules, for the far end of a Client's functions.
type Disk struct {
	// Protected lists folders that no client may download to or upload from.
	Protected []string
	Permits   Permits
	// Uploads are the folders of allow.uploads.
	Uploads []string
}

// Save writes a download, never over another file, and returns its path.
func (k Disk) Save(d cdpgate.Download, content io.Reader) (string, error) {
	saved := Downloads{Protected: k.Protected, Permits: k.Permits}
	if err := saved.Check(d.Folder); err != nil {
		return "", err
	}
	return saved.Save(d.Folder, d.Name, content, d.Size)
}

// Read visits a file that may be uploaded, or such a folder and then all that it holds.
func (k Disk) Read(path string, visit Visit) error {
	return Source{Allowed: k.Uploads, Protected: k.Protected, Permits: k.Permits}.Read(path, visit)
}
