//go:build wasip1

package http

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"sync"
	"weak"

	"tfwasm/bridge/tcp"
)

// needsSocket reports whether a request asks for something that wasi:http would
// drop. Go's own client then sends it, over a TCP connection.
func needsSocket(ctx context.Context, t *http.Transport, req *http.Request) bool {
	if req.Method == http.MethodConnect || req.Header.Get("Upgrade") != "" || req.Host != "" && req.Host != req.URL.Host {
		return true
	}
	if req.URL.Scheme == "https" && (t.DialTLS != nil || t.DialTLSContext != nil || ownsTLS(t.TLSClientConfig, req.URL.Hostname())) {
		return true
	}
	if t.Proxy != nil {
		if proxy, err := t.Proxy(req); proxy != nil || err != nil {
			return true
		}
	}
	return dialsElsewhere(ctx, t, req)
}

// ownsTLS reports whether c changes who is trusted, or who the client is.
func ownsTLS(c *tls.Config, host string) bool {
	return c != nil && (c.InsecureSkipVerify ||
		c.RootCAs != nil && !c.RootCAs.Equal(systemRoots()) ||
		len(c.Certificates) > 0 || c.GetClientCertificate != nil ||
		c.VerifyPeerCertificate != nil || c.VerifyConnection != nil ||
		c.ServerName != "" && c.ServerName != host ||
		c.MinVersion > tls.VersionTLS12)
}

var systemRoots = sync.OnceValue(func() *x509.CertPool {
	roots, _ := x509.SystemCertPool()
	return roots
})

// tunnels holds the transports whose dialer was seen to go elsewhere, because finding that out costs a connection.
var tunnels sync.Map

// dialsElsewhere tells a dialer that only sets timeouts, as most do, from one that picks another route.
func dialsElsewhere(ctx context.Context, t *http.Transport, req *http.Request) bool {
	if t.DialContext == nil && t.Dial == nil {
		return false
	}
	if _, known := tunnels.Load(weak.Make(t)); known {
		return true
	}
	defaultPort := "80"
	if req.URL.Scheme == "https" {
		defaultPort = "443"
	}
	address := net.JoinHostPort(req.URL.Hostname(), cmp.Or(req.URL.Port(), defaultPort))
	plain := tcp.DialsPlainly(address, func() (net.Conn, error) {
		if t.DialContext != nil {
			return t.DialContext(ctx, "tcp", address)
		}
		return t.Dial("tcp", address)
	})
	if !plain && ctx.Err() == nil {
		tunnels.Store(weak.Make(t), nil)
	}
	return !plain
}
