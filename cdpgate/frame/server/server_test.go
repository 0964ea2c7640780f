package server

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
)

func TestSocketReadsEachMessageWhole(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := Accept(w, r)
		if err != nil {
			return
		}
		defer func() { _ = conn.Close() }()
		for message, err := conn.Read(); err == nil; message, err = conn.Read() {
			_ = conn.Write(message)
		}
	}))
	defer server.Close()
	client, _, err := websocket.Dial(t.Context(), server.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.CloseNow() }()
	client.SetReadLimit(-1)
	text := bytes.Repeat([]byte("0123456"), largestPiece/2)
	for _, size := range []int{0, 1, firstPiece - 1, firstPiece, firstPiece + 1, 3 * firstPiece, len(text)} {
		if err := client.Write(t.Context(), websocket.MessageText, text[:size]); err != nil {
			t.Fatal(err)
		}
		if _, echo, err := client.Read(t.Context()); err != nil || !bytes.Equal(echo, text[:size]) {
			t.Fatalf("%d bytes came back as %d: %v", size, len(echo), err)
		}
	}
}
