// A server with TLS that Go has and the host has not. It takes "cbc" or "p521", and prints its address.
package main

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
)

func main() {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "reached") }))
	server.TLS = map[string]*tls.Config{
		"cbc":  {MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA}},
		"p521": {CurvePreferences: []tls.CurveID{tls.CurveP521}},
	}[os.Args[1]]
	server.StartTLS()
	fmt.Println(server.Listener.Addr())
	select {}
}
