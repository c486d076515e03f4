package syscall

import (
	"internal/stringslite"
	"structs"
	"sync"
	"unsafe"
)

// The stock functions keep what the provider has set. Each other lookup goes to the host, which must know whose it is.
var (
	unset   sync.Map
	cleared bool
)

// The runtime's settings are not the provider's own changes.
func init() {
	envs = nil
}

type hostList struct {
	_             structs.HostLayout
	address, size uint32
}

//go:wasmimport tfwasm:host/variables@0.1.0 scan
//go:noescape
func scanHost(result *hostList)

//go:wasmimport tfwasm:host/variables@0.1.0 host-name
//go:noescape
func hostName(result *hostList)

//go:wasmimport tfwasm:host/variables@0.1.0 process-id
func hostProcessID(ofParent bool) uint32

//go:linkname lookUpOnHost
func lookUpOnHost(name string) (value string, found bool)

//go:linkname takeFromHost
func takeFromHost(address, size uint32) string

func isOurs(key string) bool {
	_, isSet := stockGetenv(key)
	_, isUnset := unset.Load(key)
	return isSet || isUnset || cleared || key == ""
}

func Getenv(key string) (value string, found bool) {
	if isOurs(key) {
		return stockGetenv(key)
	}
	return lookUpOnHost(key)
}

func Setenv(key, value string) error {
	if key == "HOME" {
		// This ends a recording, whose postponed work must see the first value.
		lookUpOnHost(key)
	}
	return stockSetenv(key, value)
}

func Unsetenv(key string) error {
	unset.Store(key, true)
	return stockUnsetenv(key)
}

func Clearenv() {
	cleared = true
	stockClearenv()
}

func Environ() (all []string) {
	var scanned hostList
	scanHost(&scanned)
	for rest := takeFromHost(scanned.address, scanned.size); rest != ""; {
		var entry string
		entry, rest, _ = stringslite.Cut(rest, "\x00")
		if key, _, _ := stringslite.Cut(entry, "="); !isOurs(key) {
			all = append(all, entry)
		}
	}
	return append(all, stockEnviron()...)
}

// Stands in a program's list for the variables that only the host has.
const theRest = "TFWASM_INHERITED=1"

// OwnEnviron returns only what the provider has set, which is no scan.
func OwnEnviron() []string {
	if cleared {
		return stockEnviron()
	}
	return append(stockEnviron(), theRest)
}

// asChanges turns a program's list into the form that the host takes.
func asChanges(list []string) []string {
	changes, isWhole := unsetNames(), true
	for _, entry := range list {
		if entry == theRest {
			isWhole = false
		} else {
			changes = append(changes, entry)
		}
	}
	if isWhole {
		return append(changes, "*")
	}
	return changes
}

func unsetNames() (names []string) {
	for name := range unset.Range {
		if _, isSetAgain := stockGetenv(name.(string)); !isSetAgain {
			names = append(names, name.(string))
		}
	}
	return names
}

func sysUname(names *Utsname) Errno {
	var name hostList
	hostName(&name)
	*names = Utsname{}
	set := func(field *[65]int8, text string) {
		copy(unsafe.Slice((*byte)(unsafe.Pointer(field)), len(field)-1), text)
	}
	set(&names.Sysname, "wasip1")
	set(&names.Machine, "wasm")
	set(&names.Nodename, takeFromHost(name.address, name.size))
	return 0
}
