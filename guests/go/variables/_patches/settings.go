package runtime

import (
	"structs"
	_ "unsafe" // for go:linkname
)

type bridgeOptionalList struct {
	_                   structs.HostLayout
	some, address, size uint32
}

//go:wasmimport tfwasm:host/variables@0.1.0 get
//go:noescape
func bridgeGetVariable(name string, result *bridgeOptionalList)

//go:linkname bridgeLookUp syscall.lookUpOnHost
func bridgeLookUp(name string) (value string, found bool) {
	var result bridgeOptionalList
	if bridgeGetVariable(name, &result); result.some&1 == 0 {
		return "", false
	}
	return bridgeTake(result.address, result.size), true
}

// goenvs asks only for the runtime's own settings, since a scan would make the schema depend on every variable.
func goenvs() {
	bridgeStartArena()
	argslice, envs = []string{}, []string{}
	for _, name := range [...]string{"GODEBUG", "GOGC", "GOMEMLIMIT", "GOTRACEBACK"} {
		if value, found := bridgeLookUp(name); found {
			envs = append(envs, name+"="+value)
		}
	}
}
