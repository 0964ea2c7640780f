package shim

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	protocolVersion = 2
	maxRequestBytes = 4 << 20 // above what exec accepts by default
	maxFiles        = 4       // the pipe's two ends, a listener and a Folder's
)

// request follows one byte that carries the descriptors: the pipe's, the listener's, then the folder's.
type request struct {
	Protocol     int
	Args         []string
	Env          []string
	Profile      string
	Problem      string
	WantsVersion bool
	HasPipe      bool
	HasListener  bool
}

// reply is sent when the browser is ready, and again when it has ended.
type reply struct {
	Version string `json:",omitempty"`
	Path    string `json:",omitempty"`
	Error   string `json:",omitempty"`
	Ended   bool   `json:",omitempty"`
}

// shortAddress names a socket through its open folder, since an address holds only 107 bytes.
func shortAddress(socket string, use func(*net.UnixAddr) error) error {
	dir, err := os.Open(filepath.Dir(socket))
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	return use(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(socket))})
}

func dial(socket string) (conn *net.UnixConn, err error) {
	err = shortAddress(socket, func(address *net.UnixAddr) error {
		conn, err = net.DialUnix("unix", nil, address)
		return err
	})
	return conn, err
}

func send(conn *net.UnixConn, req request, files []*os.File) error {
	var rights []byte
	if len(files) > 0 {
		var fds []int
		for _, file := range files {
			fds = append(fds, int(file.Fd()))
		}
		rights = unix.UnixRights(fds...)
	}
	if _, _, err := conn.WriteMsgUnix([]byte{0}, rights, nil); err != nil {
		return err
	}
	return json.NewEncoder(conn).Encode(req)
}

// receive returns the files that arrived even with an error, for the caller to close.
func receive(conn *net.UnixConn) (req request, files []*os.File, err error) {
	control := make([]byte, unix.CmsgSpace(4*maxFiles))
	_, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return req, nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	for _, message := range messages {
		fds, parseErr := unix.ParseUnixRights(&message)
		err = errors.Join(err, parseErr)
		for _, fd := range fds {
			// Without this, closing the file would not end a read.
			err = errors.Join(err, unix.SetNonblock(fd, true))
			files = append(files, os.NewFile(uintptr(fd), "client"))
		}
	}
	if err != nil {
		return req, files, err
	}
	if err := json.NewDecoder(io.LimitReader(conn, maxRequestBytes)).Decode(&req); err != nil {
		return req, files, err
	}
	want := 0
	if req.HasPipe {
		want += 2
	}
	if req.HasListener {
		want++
	}
	if req.Profile != "" {
		want++
	}
	if req.Protocol != protocolVersion || len(files) != want {
		return req, files, errors.New("the sallyport binary has changed since the run began; start the run again")
	}
	return req, files, nil
}
