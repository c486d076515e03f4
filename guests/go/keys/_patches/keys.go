package rsa

import (
	"crypto/internal/fips140/drbg"
	"crypto/internal/fips140/rsa"
	"io"
	_ "unsafe" // for go:linkname
)

//go:linkname hostKey tfwasm/bridge/keys.RSA
func hostKey(bits int) (n, d, p, q []byte, e int)

// A key that is to come from the caller's own source of bytes is made here.
func generateOnHost(random io.Reader, bits int) (*rsa.PrivateKey, error) {
	if _, isDefault := random.(drbg.DefaultReader); isDefault {
		if n, d, p, q, e := hostKey(bits); e != 0 {
			return rsa.NewPrivateKey(n, e, d, p, q)
		}
	}
	return rsa.GenerateKey(random, bits)
}
