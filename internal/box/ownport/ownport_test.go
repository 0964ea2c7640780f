package ownport

import (
	"net"
	"net/netip"
	"testing"

	"sallyport/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestAMarkedPortIsOwnAtEveryAddressOfThisMachineUntilItCloses(t *testing.T) {
	plain, err := net.Listen("tcp", "127.0.0.1:9222")
	testenv.Check(t, err)
	l := Marked(plain)
	for address, want := range map[string]bool{
		"127.0.0.1:9222": true, "127.9.9.9:9222": true, "[::1]:9222": true, "[::ffff:127.0.0.1]:9222": true, "0.0.0.0:9222": true, "[::]:9222": true,
		"127.0.0.1:9223": false, "192.0.2.1:9222": false,
	} {
		if At(netip.MustParseAddrPort(address)) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
	if testenv.Check(t, l.Close()); At(netip.MustParseAddrPort("127.0.0.1:9222")) {
		t.Error("the mark outlived its listener")
	}
}

func TestAnotherProcessesMarkCountsAndOursOutlastsIt(t *testing.T) {
	at := netip.MustParseAddrPort("127.0.0.1:9333")
	theirs, err := net.ListenUnixgram("unixgram", markOf(9333))
	if testenv.Check(t, err); !At(at) {
		t.Error("their mark was not seen")
	}
	defer Mark(9333)()
	if testenv.Check(t, theirs.Close()); !At(at) {
		t.Error("our mark went with theirs")
	}
}
