//go:build wasip1

// Package http lets the host see the requests of Go's own clients. It does their TLS, and is told what each dial is for.
//
// The patched packages net/http and crypto/tls reach it by go:linkname.
package http

import (
	"tfwasm/bridge/tcp"
	"tfwasm/bridge/wit"
)

// Expect says that until done is called, this goroutine dials address for a request. A proxy's has no method.
func Expect(scheme, address, method, path string) (done func()) {
	if scheme != "http" && scheme != "https" {
		return func() {}
	}
	return tcp.Expect(address, wit.NetworkPurpose{IsSecure: scheme == "https", Method: method, Path: path})
}
