package tunnel

import (
	"strings"
	"testing"
)

func TestAHeadIsReadWhateverItsPath(t *testing.T) {
	for _, start := range []string{"GET /sale/50%-off", "GET http://localhost:3000/%zz?%", "CONNECT localhost:3000"} {
		sent := start + " HTTP/1.1\r\nHost: localhost:3000\r\n\r\nmore"
		request, read, after, err := readRequest(strings.NewReader(sent))
		if err != nil || request.Host != "localhost:3000" || string(read) != sent || string(after) != "more" {
			t.Errorf("%s: read %q, then %q: %v", start, read, after, err)
		}
	}
}
