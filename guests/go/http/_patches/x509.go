package x509

import _ "unsafe" // for go:linkname

// lastOf returns the certificates that were added last, since a provider's own come after the system's.
// One with a constraint is for Go alone to judge by.
//
//go:linkname lastOf
func lastOf(pool *CertPool, count int) (found [][]byte) {
	for i := max(pool.len()-count, 0); i < pool.len(); i++ {
		if certificate, err := pool.lazyCerts[i].getCert(); err == nil && pool.lazyCerts[i].constraint == nil {
			found = append(found, certificate.Raw)
		}
	}
	return found
}
