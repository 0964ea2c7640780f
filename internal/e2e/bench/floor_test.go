package bench

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// relayVariable holds a browser's path and an origin's address, with a space between them.
const relayVariable = "SALLYPORT_BENCH_RELAY"

// relayMain stands in for a browser, and gives the floor for any guard in its position. It copies the bytes of the
// DevTools pipe and of each connection, and decrypts, parses and records nothing.
func relayMain(setting string) error {
	binary, origin, _ := strings.Cut(setting, " ")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go tunnelAll(listener, origin)
	theirCommands, commands, err := os.Pipe()
	if err != nil {
		return err
	}
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		return err
	}
	if err := errors.Join(syscall.SetNonblock(3, true), syscall.SetNonblock(4, true)); err != nil {
		return err
	}
	browser := exec.Command(binary, append(os.Args[1:], "--proxy-server="+listener.Addr().String())...)
	browser.ExtraFiles, browser.Stderr = []*os.File{theirCommands, theirReplies}, os.Stderr
	go copyBytes(commands, os.NewFile(3, "commands"))
	go copyBytes(os.NewFile(4, "replies"), replies)
	return browser.Run()
}

// tunnelAll leads each CONNECT to the origin.
func tunnelAll(listener net.Listener, origin string) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = near.Close() }()
			if r, err := http.ReadRequest(bufio.NewReader(near)); err != nil || r.Method != http.MethodConnect {
				return
			}
			far, err := net.Dial("tcp", origin)
			if err != nil {
				return
			}
			_, _ = fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
			go copyBytes(far, near)
			copyBytes(near, far)
		}()
	}
}

// copyBytes reads and writes, as a guard must, where io.Copy would splice.
func copyBytes(to io.WriteCloser, from io.Reader) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 64<<10))
	_ = to.Close()
}
