// Package shim stands in for Chromium's executable. The agent's client starts it, and
// it hands the client's pipe or port to the supervisor, which starts the real browser.
// It relays nothing: it only lives exactly as long as that browser.
package shim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"sallyport/internal/box/linux"
	"sallyport/internal/box/ownport"
	"sallyport/internal/text/plaintext"
)

const subcommand = "__shim"

// Script is the executable that clients start in place of Chromium. It needs no environment.
func Script(executable, socket string) string {
	return fmt.Sprintf("#!/bin/sh\nexec %s %s %s \"$@\"\n", plaintext.ShellQuote(executable), subcommand, plaintext.ShellQuote(socket))
}

// Init becomes the shim when Script started this process, and returns otherwise.
func Init() {
	if len(os.Args) < 3 || os.Args[1] != subcommand {
		return
	}
	// Ctrl+C reaches a shim in the agent's process group, but is meant for the agent,
	// which may still need its browser. A client may also have closed our stderr.
	signal.Ignore(syscall.SIGINT, syscall.SIGPIPE)
	if err := actAsBrowser(os.Args[2], os.Args[3:]); err != nil {
		_, _ = fmt.Fprintln(os.Stderr, "sallyport:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func actAsBrowser(socket string, args []string) error {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)

	req, files, port := prepare(args)
	conn, err := dial(socket)
	if err != nil {
		return fmt.Errorf("the run that this browser belongs to has ended, or is another user's: %w", err)
	}
	if err := send(conn, req, files); err != nil {
		return fmt.Errorf("cannot reach the supervisor: %w", err)
	}
	for _, file := range files {
		_ = file.Close() // The client must see its pipe close when the supervisor closes it.
	}
	go func() {
		<-stop
		_ = conn.CloseWrite()
	}()

	replies := json.NewDecoder(conn)
	first, err := receiveReply(replies)
	if err != nil || first.Ended {
		return err
	}
	if req.WantsVersion {
		_, err := fmt.Println(first.Version)
		return err
	}
	if req.HasListener {
		defer announcePort(req.Profile, port, first.Path)()
		_, _ = fmt.Fprintf(os.Stderr, "\nDevTools listening on ws://127.0.0.1:%d%s\n", port, first.Path)
	}
	_, err = receiveReply(replies)
	return err
}

func receiveReply(replies *json.Decoder) (reply, error) {
	var r reply
	if err := replies.Decode(&r); err != nil {
		return r, errors.New("the supervisor has gone, and the browser with it")
	}
	if r.Error != "" {
		return r, errors.New(r.Error)
	}
	return r, nil
}

// prepare reads a Chromium command line and opens what it names. A problem travels
// in the request, because most clients hide a browser's stderr.
func prepare(args []string) (req request, files []*os.File, port int) {
	req = request{Protocol: protocolVersion, Args: args, Env: os.Environ()}
	for _, name := range []string{"version", "product-version"} {
		if _, ok := Flag(args, name); ok {
			req.WantsVersion = true
			return req, nil, 0
		}
	}
	problem := func(format string, a ...any) (request, []*os.File, int) {
		return request{Protocol: protocolVersion, Problem: fmt.Sprintf(format, a...)}, nil, 0
	}
	if dir, _ := Flag(args, "user-data-dir"); dir != "" {
		var err error
		if req.Profile, err = filepath.Abs(dir); err != nil {
			return problem("cannot place --user-data-dir: %v", err)
		}
	}
	if mode, ok := Flag(args, "remote-debugging-pipe"); ok {
		if strings.EqualFold(mode, "cbor") {
			return problem("the pipe speaks only JSON; drop =cbor from --remote-debugging-pipe")
		}
		if !linux.IsInherited(3) || !linux.IsInherited(4) {
			return problem("--remote-debugging-pipe needs descriptors 3 and 4 open")
		}
		req.HasPipe, files = true, []*os.File{os.NewFile(3, "commands"), os.NewFile(4, "replies")}
	}
	if value, ok := Flag(args, "remote-debugging-port"); ok {
		if req.Profile != "" && clientOwnsPortFile() && !canWriteIn(req.Profile) {
			return problem("this client must write to its profile folder, which is read-only for it; give --agent-write %q", req.Profile)
		}
		file, bound, err := bind(value)
		if err != nil {
			return problem("cannot open the debugging port: %v; ask for a free one, or for port 0", err)
		}
		req.HasListener, files, port = true, append(files, file), bound
	}
	if len(files) == 0 {
		return problem("a browser was started with nothing to drive it; add --remote-debugging-pipe or --remote-debugging-port")
	}
	if req.Profile != "" {
		file, err := offerFolder(req.Profile)
		if err != nil {
			return problem("cannot offer --user-data-dir to the supervisor: %v", err)
		}
		files = append(files, file)
	}
	return req, files, port
}

// Flag finds a Chromium switch. As in Chromium, one dash will do and the last one counts.
func Flag(args []string, name string) (value string, found bool) {
	for _, arg := range args {
		key, v, _ := strings.Cut(arg, "=")
		if key == "--"+name || key == "-"+name {
			value, found = v, true
		}
	}
	return value, found
}

// bind listens at once, so that a client that polls the port waits instead of failing.
func bind(value string) (*os.File, int, error) {
	port, err := strconv.ParseUint(value, 10, 16)
	if err != nil {
		return nil, 0, fmt.Errorf("%q is not a port", value)
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = listener.Close() }()
	bound := listener.Addr().(*net.TCPAddr).Port
	ownport.Mark(bound) // for as long as this process stands in for the browser
	file, err := listener.File()
	return file, bound, err
}
