package syscall

import (
	"structs"
	"unsafe"
)

type optionalString struct {
	_                    structs.HostLayout
	some, address, count uint32
}

//go:wasmimport wasi:cli/environment@0.3.0 get-initial-cwd
func initialCwd(result *optionalString)

// This runs before any package of the provider is initialised.
func init() {
	// The host routes a path under "/" to its grant. Go would match /a/bc to a grant of /a/b.
	for _, open := range preopens {
		if open.name == "/" {
			preopens = []opendir{open}
		}
	}

	var result optionalString
	if initialCwd(&result); result.some&1 != 0 {
		cwd = unsafe.String((*byte)(unsafe.Add(nil, result.address)), result.count)
	}
}
