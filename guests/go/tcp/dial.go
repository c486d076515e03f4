//go:build wasip1

// Package tcp gives package net real connections and name lookup, through tfwasm:host/network.
//
// The patched package net reaches it by go:linkname, so a provider that never dials links none of it.
package tcp

import (
	"context"
	"net"
	"net/netip"
	"strconv"
	"sync"
	_ "unsafe" // for go:linkname

	"tfwasm/bridge/abi"
	"tfwasm/bridge/wit"
)

// targetKey holds what a dialer was asked for, since it has only an address by the time that it connects.
type targetKey struct{}

// expected holds the target that each goroutine is dialling for net/http. A provider's dialer may drop the context.
var expected sync.Map

// Expect says that until done is called, this goroutine dials address for an HTTP request.
func Expect(address string, purpose wit.NetworkPurpose) (done func()) {
	target, goroutine := targetOf(address), goroutineID()
	target.Purpose = &purpose
	expected.Store(goroutine, target)
	return func() { expected.Delete(goroutine) }
}

// Dialing returns the context for the lookups and connections of one dial.
func Dialing(ctx context.Context, address string) context.Context {
	target := targetOf(address)
	// Another port is a tunnel's. Another host may be the address that the dialer looked up.
	if request := expectation(); request.Port == target.Port {
		target.Purpose = request.Purpose
	}
	return context.WithValue(ctx, targetKey{}, target)
}

// Lookup returns the addresses of a name.
func Lookup(ctx context.Context, name string) ([]netip.Addr, error) {
	target, isDialing := ctx.Value(targetKey{}).(wit.NetworkTarget)
	if !isDialing {
		target = expectation()
	}
	if target.Host != name {
		target = wit.NetworkTarget{Host: name}
	}
	result, err := wit.NetworkLookUp(ctx, target)
	if err != nil || result.Case == abi.Err {
		return nil, lookupError(name, err, result.Err)
	}
	addresses := make([]netip.Addr, len(result.Ok))
	for i, address := range result.Ok {
		addresses[i], _ = netip.ParseAddr(address)
	}
	return addresses, nil
}

// LookupRecords returns a DNS message with a name's records of one type.
func LookupRecords(ctx context.Context, name string, kind uint16) ([]byte, error) {
	result, err := wit.NetworkLookUpRecords(ctx, name, kind)
	if err != nil || result.Case == abi.Err {
		return nil, lookupError(name, err, result.Err)
	}
	return result.Ok, nil
}

// Connect opens a connection, and returns it with its local address.
func Connect(ctx context.Context, remote netip.AddrPort) (Stream, netip.AddrPort, error) {
	address := remote.Addr().Unmap().WithZone("").String()
	target, _ := ctx.Value(targetKey{}).(wit.NetworkTarget)
	if _, err := netip.ParseAddr(target.Host); err == nil || target.Host == "" {
		target.Host = address
	}
	target.Port = remote.Port()
	result, err := wit.NetworkConnect(ctx, target, address)
	if err == nil && result.Case == abi.Err {
		err = Explain("connect", result.Err)
	}
	if err != nil {
		return nil, netip.AddrPort{}, err
	}
	local, _ := netip.ParseAddrPort(result.Ok.Second)
	return &Connection{ID: result.Ok.First}, local, nil
}

// ConnectUnix opens a connection to a Unix socket.
func ConnectUnix(ctx context.Context, path string) (Stream, error) {
	result, err := wit.NetworkConnectUnix(ctx, []byte(path))
	if err == nil && result.Case == abi.Err {
		err = Explain("connect", result.Err)
	}
	if err != nil {
		return nil, err
	}
	return &Connection{ID: result.Ok}, nil
}

// NoteListener has the operator told of a socket that nobody else can reach.
func NoteListener(address string) {
	wit.NetworkNoteListener(address)
}

// NoteDatagrams has the operator told of a socket that was refused.
func NoteDatagrams() {
	wit.NetworkNoteDatagrams()
}

func targetOf(address string) wit.NetworkTarget {
	host, port, _ := net.SplitHostPort(address)
	number, _ := strconv.ParseUint(port, 10, 16)
	return wit.NetworkTarget{Host: host, Port: uint16(number)}
}

func expectation() wit.NetworkTarget {
	found, _ := expected.Load(goroutineID())
	target, _ := found.(wit.NetworkTarget)
	return target
}

//go:linkname goroutineID runtime.bridgeGoroutineID
func goroutineID() uint64
