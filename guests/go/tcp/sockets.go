//go:build wasip1

// Package tcp gives package net real TCP connections and name lookup, through wasi:sockets.
//
// The patched package net reaches it by go:linkname, so a provider that never dials links none of it.
package tcp

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"

	"tfwasm/bridge/abi"
	"tfwasm/bridge/task"
	"tfwasm/bridge/wit"
)

// Stream must stay identical to hostStream in _patches/net.go.
type Stream = interface {
	Read(p []byte, expired <-chan struct{}) (int, error)
	Write(p []byte, expired <-chan struct{}) (int, error)
	CloseRead()
	CloseWrite()
	Close()
}

// Lookup returns the addresses of a name.
func Lookup(ctx context.Context, name string) ([]netip.Addr, error) {
	result, err := wit.SocketsIpNameLookupResolveAddresses(ctx, name)
	if err != nil {
		return nil, &net.DNSError{UnwrapErr: err, Err: err.Error(), Name: name}
	}
	if result.Case == abi.Err {
		return nil, lookupError(name, result.Err)
	}
	addresses := make([]netip.Addr, len(result.Ok))
	for i, address := range result.Ok {
		if address.Case == wit.SocketsIpAddressIpv4 {
			addresses[i] = netip.AddrFrom4(address.Ipv4)
		} else {
			addresses[i] = fromSegments(address.Ipv6)
		}
	}
	return addresses, nil
}

// Connect opens a connection, and returns it with its local address.
func Connect(ctx context.Context, remote netip.AddrPort) (Stream, netip.AddrPort, error) {
	family, address := toWIT(remote)
	created := wit.SocketsTcpSocketCreate(family)
	if created.Case == abi.Err {
		return nil, netip.AddrPort{}, socketError("socket", created.Err)
	}
	socket := created.Ok
	socket.SetKeepAliveEnabled(true) // as Go's dialer does
	connected, err := socket.Connect(ctx, address)
	if err == nil && connected.Case == abi.Err {
		err = socketError("connect", connected.Err)
	}
	if err != nil {
		socket.Drop()
		return nil, netip.AddrPort{}, err
	}

	out, readable := wit.SocketsTcpSocketSendStream0.Create()
	sent := socket.Send(readable)
	received := socket.Receive()
	c := &connection{
		socket: socket,
		in:     half{Stream: wit.SocketsTcpSocketReceiveStream0.Reader(received.First)},
		out:    half{Stream: out},
	}
	c.in.outcome = outcome("read", &wit.SocketsTcpSocketReceiveFuture1, received.Second)
	c.out.outcome = outcome("write", &wit.SocketsTcpSocketSendFuture1, sent)
	return c, fromWIT(socket.GetLocalAddress().Ok), nil
}

type connection struct {
	socket  wit.SocketsTcpSocket
	in, out half
	closing sync.Once
}

// A half is one direction of a connection.
type half struct {
	*task.Stream
	outcome func() error // waits until the host says why the stream ended
}

func outcome(op string, t *task.FutureType[abi.Result[struct{}, wit.SocketsErrorCode]], future uint32) func() error {
	return sync.OnceValue(func() error {
		if result, _ := t.Await(context.Background(), future); result.Case == abi.Err {
			return socketError(op, result.Err)
		}
		return nil
	})
}

// explain turns a stream's error into the one that a net.Conn gives. A clean end gives ended.
func (h half) explain(err, ended error) error {
	switch {
	case errors.Is(err, task.ErrAborted):
		return os.ErrDeadlineExceeded
	case errors.Is(err, task.ErrClosed):
		return net.ErrClosed
	case err == io.EOF:
		if err := h.outcome(); err != nil {
			return err
		}
		return ended
	}
	return err
}

func (c *connection) Read(p []byte, expired <-chan struct{}) (int, error) {
	n, err := c.in.Read(p, expired)
	return n, c.in.explain(err, io.EOF)
}

func (c *connection) Write(p []byte, expired <-chan struct{}) (int, error) {
	if task.IsStopped() {
		return 0, ErrStopped
	}
	n, err := c.out.Write(p, expired)
	return n, c.out.explain(err, errBrokenPipe)
}

func (c *connection) CloseRead()  { c.in.Close() }
func (c *connection) CloseWrite() { c.out.Close() }

func (c *connection) Close() {
	c.closing.Do(func() {
		c.in.Close()
		c.out.Close()
		go func() {
			// Awaiting each future also drops it.
			_, _ = c.out.outcome(), c.in.outcome()
			c.socket.Drop()
		}()
	})
}

func toWIT(from netip.AddrPort) (wit.SocketsIpAddressFamily, wit.SocketsIpSocketAddress) {
	if ip := from.Addr().Unmap(); ip.Is4() {
		address := wit.SocketsIpv4SocketAddress{Port: from.Port(), Address: ip.As4()}
		return wit.SocketsIpAddressFamilyIpv4, wit.SocketsIpSocketAddress{Ipv4: address}
	}
	address, ip := wit.SocketsIpv6SocketAddress{Port: from.Port()}, from.Addr().As16()
	for i := range address.Address {
		address.Address[i] = binary.BigEndian.Uint16(ip[2*i:])
	}
	return wit.SocketsIpAddressFamilyIpv6, wit.SocketsIpSocketAddress{Case: wit.SocketsIpSocketAddressIpv6, Ipv6: address}
}

func fromWIT(from wit.SocketsIpSocketAddress) netip.AddrPort {
	if from.Case == wit.SocketsIpSocketAddressIpv4 {
		return netip.AddrPortFrom(netip.AddrFrom4(from.Ipv4.Address), from.Ipv4.Port)
	}
	return netip.AddrPortFrom(fromSegments(from.Ipv6.Address), from.Ipv6.Port)
}

func fromSegments(segments [8]uint16) netip.Addr {
	var ip [16]byte
	for i, segment := range segments {
		binary.BigEndian.PutUint16(ip[2*i:], segment)
	}
	return netip.AddrFrom16(ip)
}
