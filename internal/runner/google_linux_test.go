package runner

import (
	"net"
	"testing"
)

func TestAPortIsKeptForItsFunction(t *testing.T) {
	reserved := map[string]bool{}
	for range 100 {
		reserved[net.JoinHostPort(loopback, must(reservePort()))] = true
	}
	for range 1000 {
		other := must(net.Listen("tcp", loopback+":0"))
		if other.Close(); reserved[other.Addr().String()] {
			t.Fatalf("another program was given %s", other.Addr())
		}
	}
	for addr := range reserved {
		must(net.Listen("tcp", addr)).Close()
	}
}
