//go:build wasip1

package tcp

import (
	"net"
	"strings"
	"sync"
	_ "unsafe" // for go:linkname
)

type probe struct {
	address string
	seen    bool
}

var probes sync.Map // goroutine id to *probe

// DialsPlainly reports whether dial does no more than ask package net for a TCP connection to address.
// If so, no connection is made. Any other dialer, such as a tunnel, really runs, and its connection is closed.
func DialsPlainly(address string, dial func() (net.Conn, error)) bool {
	p := &probe{address: address}
	probes.Store(goroutineID(), p)
	defer probes.Delete(goroutineID())
	conn, err := dial()
	if !p.seen && err == nil && conn != nil {
		conn.Close()
	}
	// A dialer that goes on to use the connection, say for its own TLS, fails on the stand-in.
	return p.seen && err == nil
}

// Intercepted reports whether a dial comes from [DialsPlainly], and so should not be made.
func Intercepted(network, address string) bool {
	found, ok := probes.Load(goroutineID())
	if !ok || !strings.HasPrefix(network, "tcp") || found.(*probe).address != address {
		return false
	}
	found.(*probe).seen = true
	return true
}

//go:linkname goroutineID runtime.bridgeGoroutineID
func goroutineID() uint64
