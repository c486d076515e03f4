package http

import (
	"cmp"
	_ "unsafe" // for go:linkname
)

//go:linkname hostExpect tfwasm/bridge/http.Expect
func hostExpect(scheme, address, method, path string) (done func())

//go:linkname hostWorkFor runtime.bridgeWorkFor
func hostWorkFor(call uint32) (before uint32)

// purposeOf returns the method and path by which the host can name the request that a dial was refused for.
func purposeOf(req *Request, cm connectMethod) [2]string {
	if cm.proxyURL != nil {
		return [2]string{}
	}
	return [2]string{cmp.Or(req.Method, MethodGet), cmp.Or(req.URL.EscapedPath(), "/")}
}

func (t *Transport) dialConnFor(w *wantConn) {
	defer hostExpect(w.cm.scheme(), w.cm.addr(), w.purpose[0], w.purpose[1])()
	t.stockDialConnFor(w)
}

func currentCall() uint32 {
	call := hostWorkFor(0)
	hostWorkFor(call)
	return call
}
