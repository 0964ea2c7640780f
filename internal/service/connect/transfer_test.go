package connect

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/files"
)

// remoteFilesOf returns a service's RemoteFiles whose transfers are done by client.
func remoteFilesOf(t *testing.T, client func(Transfer, *transferStream)) *RemoteFiles {
	var c *RemoteFiles
	var clients sync.WaitGroup
	t.Cleanup(clients.Wait) // A client may still be clearing a broken download away.
	c = NewRemoteFiles(t.Context(), func(m Down) {
		near, far := net.Pipe()
		c.Accept(m.Transfer.Number, near)
		clients.Go(func() {
			stream := newTransferStream(t.Context(), far, maxStall)
			defer stream.close()
			client(*m.Transfer, stream)
		})
	})
	return c
}

func TestTheClientServesOnlyPathsThatItsAgentNamed(t *testing.T) {
	dir, n := t.TempDir(), &namedPaths{}
	c := remoteFilesOf(t, func(e Transfer, stream *transferStream) { n.serve(e, files.Disk{Uploads: []string{dir}}, stream) })
	save := func(content string) error {
		_, err := c.Save(cdpgate.Download{Folder: dir, Name: "../.a.txt", Size: 3}, strings.NewReader(content))
		return err
	}
	var got []byte
	file := filepath.Join(dir, "a.txt")
	read := func() error {
		return c.Read(file, func(_ cdpgate.Upload, content io.Reader) (err error) {
			got, err = io.ReadAll(content)
			return err
		})
	}
	wish := fmt.Appendf(nil, `{"method":"Browser.setDownloadBehavior","params":{"behavior":"allow","downloadPath":%q}}`, dir)

	n.notice(wish, false)
	n.notice(fmt.Appendf(nil, `{"method":"DOM.setFileInputFiles","params":{"files":[%q]}}`, dir), true)
	err := save("tea")
	if left, _ := os.ReadDir(dir); err == nil || len(left) > 0 {
		t.Fatalf("a folder that was not named for downloads got %v, with %v", left, err)
	}
	n.notice(wish, true)
	if err := save("tea"); err != nil {
		t.Fatal(err)
	}
	if err := read(); err == nil || got != nil {
		t.Fatalf("a file that was not attached gave %q, %v", got, err)
	}
	n.notice(fmt.Appendf(nil, `{"method":"Input.dispatchDragEvent","params":{"data":{"files":[%q]}}}`, file), false)
	if err := read(); err != nil || string(got) != "tea" {
		t.Fatalf("read %q, %v", got, err)
	}
	if save("t") == nil {
		t.Error("a download that broke off was called saved")
	}
}

func TestATransferDoesNotWaitForEver(t *testing.T) {
	silent := remoteFilesOf(t, func(Transfer, *transferStream) { <-t.Context().Done() })
	for _, c := range []*RemoteFiles{silent, NewRemoteFiles(t.Context(), func(Down) {})} {
		c.stall = 10 * time.Millisecond
		if _, err := c.Save(cdpgate.Download{Size: 3}, strings.NewReader("tea")); err == nil || c.Read("/a", nil) == nil {
			t.Error("a transfer that nobody did was called done")
		}
	}
}
