package payload

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Message is the method of a message that a page sends on a WebSocket. Its address is the socket's.
const Message = "MESSAGE"

const (
	jupyterProtocol = "v1.kernel.websocket.jupyter.org"
	packetField     = "(packet)"

	maxSearchedForText = 1 << 20
	minFoundText       = 3 // characters in a row
)

// socketIOPacket has the packet's type, its namespace, and its data after the number of any acknowledgement.
var socketIOPacket = regexp.MustCompile(`(?s)^(4[0-3])(/[^,]*,)?\d*([\[{].*)?$`)

func isEngineIO(u *url.URL) bool { return u != nil && u.Query().Has("EIO") }

// ViteProtocol is the subprotocol of Vite's hot-reload socket.
const ViteProtocol = "vite-hmr"

// IsKeepAlive is true for the fixed bytes that a protocol sends in place of control frames:
// Engine.IO's ping, pong and upgrade, and Vite's ping. The head names the subprotocol that the server chose.
func IsKeepAlive(socket Head, message []byte) bool {
	return len(message) <= len("2probe") && slices.Contains([]string{"2", "3", "2probe", "5"}, string(message)) && isEngineIO(socket.URL) ||
		string(message) == `{"type":"ping"}` && socket.Header.Get("Sec-Websocket-Protocol") == ViteProtocol
}

// readFraming takes the protocols that wrap JSON in bytes of their own, and says whether the text was one of them.
func (p *Payload) readFraming(text string) bool {
	if packet := socketIOPacket.FindStringSubmatch(text); p.engineIO && packet != nil && (packet[3] == "" || IsJSON(packet[3])) {
		p.format = jsonText
		if p.add(packetField, packet[1]+packet[2]); packet[3] != "" {
			p.readJSON(packet[3])
		}
		if packet[1] == "42" && len(p.body) > 1 && p.body[1].Name == "[0]" {
			p.body[1].Name = "event"
		}
		return true
	}
	if p.method != Message {
		return false
	}
	inner, framed := strings.CutSuffix(text, "\x1e") // SignalR
	if p.header.Get("Sec-Websocket-Protocol") == jupyterProtocol {
		inner, framed = jupyterMessage([]byte(text))
	}
	if framed = framed && IsJSON(inner); framed {
		p.readJSON(inner)
	}
	return framed
}

// jupyterMessage rewrites a kernel message that has no buffers as the JSON of Jupyter's older protocol.
func jupyterMessage(data []byte) (string, bool) {
	const offsets, start = 6, 8 * 7
	if len(data) < start || binary.LittleEndian.Uint64(data) != offsets {
		return "", false
	}
	var parts []any
	at := uint64(start)
	for i := range offsets - 1 {
		from, to := binary.LittleEndian.Uint64(data[8+8*i:]), binary.LittleEndian.Uint64(data[16+8*i:])
		if from != at || to < from || to > uint64(len(data)) || i > 0 && !json.Valid(data[from:to]) {
			return "", false
		}
		parts, at = append(parts, data[from:to]), to
	}
	parts[0], _ = json.Marshal(fmt.Sprintf("%s", parts[0])) // a string always encodes
	return fmt.Sprintf(`{"channel":%s,"header":%s,"parent_header":%s,"metadata":%s,"content":%s}`, parts...), at == uint64(len(data))
}

// findText lists the runs of printable characters at the start of a body, a line each.
func findText(body *io.SectionReader) string {
	data, _ := io.ReadAll(io.LimitReader(fromStart(body), maxSearchedForText)) // What was read will do.
	runs := strings.FieldsFunc(string(data), func(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) })
	return strings.Join(slices.DeleteFunc(runs, func(run string) bool { return utf8.RuneCountInString(run) < minFoundText }), "\n")
}
