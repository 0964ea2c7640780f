package cdpgate

import (
	"io"

	"sallyport/cdpgate/files"
)

// Download is an allowed download that is complete.
type Download struct {
	Folder string // as the client named it
	Name   string // as the page suggested it, so not yet safe
	Size   int64
}

// Upload is one file or folder of what a client attaches. Its Path is relative to that, which itself is ".".
type Upload = files.Entry

// ErrOutsideUploads refuses a path that allow.uploads does not cover.
var ErrOutsideUploads = files.ErrOutside

// Disk is this machine's files under the gate's rules, for the far end of a Client's functions.
type Disk struct {
	// Protected and Permits are as in Config.
	Protected []string
	Permits   func(path string, write bool) bool
	// Uploads are the folders of allow.uploads.
	Uploads []string
}

// Save writes a download, never over another file, and returns its path.
func (k Disk) Save(d Download, content io.Reader) (string, error) {
	saved := files.Downloads{Protected: k.Protected, Permits: k.Permits}
	if err := saved.Check(d.Folder); err != nil {
		return "", err
	}
	return saved.Save(d.Folder, d.Name, content, d.Size)
}

// Read visits a file that may be uploaded, or such a folder and then all that it holds.
func (k Disk) Read(path string, visit func(e Upload, content io.Reader) error) error {
	return files.Source{Allowed: k.Uploads, Protected: k.Protected, Permits: k.Permits}.Read(path, visit)
}
