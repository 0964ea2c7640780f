package rawsite

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"os/exec"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

// frontMark begins the line with which the front opens a connection: the server name and the protocol.
const frontMark = 0

const frontScript = `
const [, port, cert, key] = process.argv;
process.stdin.on("end", process.exit).resume(); // so that it does not outlive a test that is killed
const ALPNCallback = ({servername}) => servername.startsWith("http1-") ? "http/1.1" : "h2";
const front = require("tls").createServer({cert, key, ALPNCallback}, (client) => {
  const site = require("net").connect(port, "127.0.0.1");
  site.write("\0" + client.servername + " " + client.alpnProtocol + "\n");
  require("stream").pipeline(client, site, client, () => {});
}).listen(0, "127.0.0.1", () => console.log("front on 127.0.0.1:" + front.address().port));`

// Front returns a second address, at which Node ends TLS with leaf. Unlike Go, it takes a server name that ends in a dot.
// It speaks HTTP/2, unless the name begins with "http1-".
func (s *Server) Front(t testing.TB, leaf *Certificate) string {
	t.Helper()
	key, err := x509.MarshalPKCS8PrivateKey(leaf.Key)
	testenv.Check(t, err)
	_, port, _ := strings.Cut(s.Addr, ":")
	node := exec.Command("node", "--eval", frontScript, "--", port, leaf.PEM(), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return testenv.Start(t, node).Output.After(t, "front on ")
}

func (c *connection) serveFront(reader *bufio.Reader) {
	if line, err := reader.ReadString('\n'); err == nil {
		var protocol string
		c.hello.ServerName, protocol, _ = strings.Cut(line[1:len(line)-1], " ")
		c.speak(protocol)
	}
}
