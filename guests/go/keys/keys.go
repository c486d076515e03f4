//go:build wasip1

// Package keys has the host make keys. The patched crypto/rsa reaches it by go:linkname.
package keys

import (
	"context"
	"encoding/asn1"
	"math/big"

	"tfwasm/bridge/task"
	"tfwasm/bridge/wit"
)

// RSA returns the numbers of a new key, or zeros if the guest must make it.
func RSA(bits int) (n, d, p, q []byte, e int) {
	if !task.HasBegun() {
		return
	}
	der, _ := wit.KeysRsa(context.Background(), uint32(bits))
	var wrapped struct {
		Version   int
		Algorithm asn1.RawValue
		Key       []byte
	}
	var key struct {
		Version int
		N       *big.Int
		E       int
		D, P, Q *big.Int
	}
	if der != nil && parses(*der, &wrapped) && parses(wrapped.Key, &key) {
		return key.N.Bytes(), key.D.Bytes(), key.P.Bytes(), key.Q.Bytes(), key.E
	}
	return
}

func parses(der []byte, into any) bool {
	_, err := asn1.Unmarshal(der, into)
	return err == nil
}
