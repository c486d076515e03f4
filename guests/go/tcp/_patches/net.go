package net

import (
	"context"
	"errors"
	"net/netip"
	"runtime"
	_ "unsafe" // for go:linkname
)

// hostStream must stay identical to Stream in package tcp.
type hostStream = interface {
	Read(p []byte, expired <-chan struct{}) (int, error)
	Write(p []byte, expired <-chan struct{}) (int, error)
	CloseRead()
	CloseWrite()
	Close()
}

//go:linkname hostConnect tfwasm/bridge/tcp.Connect
func hostConnect(ctx context.Context, remote netip.AddrPort) (hostStream, netip.AddrPort, error)

//go:linkname hostLookup tfwasm/bridge/tcp.Lookup
func hostLookup(ctx context.Context, name string) ([]netip.Addr, error)

//go:linkname hostIntercepted tfwasm/bridge/tcp.Intercepted
func hostIntercepted(network, address string) bool

// connect reaches a listener of this same program if there is one, and otherwise the host.
func connect(ctx context.Context, fd *netFD, laddr, raddr sockaddr) error {
	if _, listening := sockets.Load(fakeAddr(matchIPFamily(fd.family, raddr))); listening {
		return fakeConnect(ctx, fd, laddr, raddr)
	}
	remote, ok := raddr.(*TCPAddr)
	if !ok {
		return errors.New("the sandbox offers only TCP")
	}
	if remote.IP == nil {
		remote = &TCPAddr{IP: IPv4(127, 0, 0, 1), Port: remote.Port}
	}
	stream, local, err := hostConnect(ctx, remote.AddrPort())
	if err != nil {
		return mapErr(err)
	}
	fd.host, fd.isConnected = stream, true
	fd.laddr, fd.raddr = TCPAddrFromAddrPort(local), remote
	runtime.AddCleanup(fd, hostStream.Close, stream)
	return nil
}

// A hostFD hides the methods of the in-process socket when it has a real connection. It keeps their deadlines.
type hostFD struct{ *fakeNetFD }

func (fd hostFD) Read(p []byte) (int, error) {
	if fd.host == nil {
		return fd.fakeNetFD.Read(p)
	}
	defer runtime.KeepAlive(fd.fd)
	return fd.host.Read(p, fd.readDeadline.Load().expired)
}

func (fd hostFD) Write(p []byte) (int, error) {
	if fd.host == nil {
		return fd.fakeNetFD.Write(p)
	}
	defer runtime.KeepAlive(fd.fd)
	return fd.host.Write(p, fd.writeDeadline.Load().expired)
}

func (fd hostFD) Close() error {
	if fd.host != nil {
		fd.host.Close()
	}
	return fd.fakeNetFD.Close()
}

func (fd hostFD) closeRead() error {
	if fd.host == nil {
		return fd.fakeNetFD.closeRead()
	}
	fd.host.CloseRead()
	return nil
}

func (fd hostFD) closeWrite() error {
	if fd.host == nil {
		return fd.fakeNetFD.closeWrite()
	}
	fd.host.CloseWrite()
	return nil
}

// Buffer sizes and lingering are hints, and the host chooses its own.
func (hostFD) setReadBuffer(int) error  { return nil }
func (hostFD) setWriteBuffer(int) error { return nil }
func (hostFD) setLinger(int) error      { return nil }

// ignored stands in for the error of a socket option, which some drivers would take as fatal.
func ignored(error) error { return nil }

func (r *Resolver) lookupIP(ctx context.Context, network, host string) (found []IPAddr, err error) {
	addresses, err := hostLookup(ctx, host)
	for _, address := range addresses {
		if version := ipVersion(network); version == 0 || address.Is4() == (version == '4') {
			found = append(found, IPAddr{IP: address.AsSlice()})
		}
	}
	if err == nil && found == nil {
		err = newDNSError(errNoSuchHost, host, "")
	}
	return found, err
}

func (r *Resolver) lookupHost(ctx context.Context, host string) (found []string, err error) {
	addresses, err := hostLookup(ctx, host)
	for _, address := range addresses {
		found = append(found, address.String())
	}
	return found, err
}

// unconnected is what an intercepted dial returns. A dialer may set its options and close it.
func unconnected() Conn {
	fd := &netFD{net: "tcp", laddr: &TCPAddr{}, raddr: &TCPAddr{}}
	fd.fakeNetFD = newFakeNetFD(fd)
	fd.queue = newPacketQueue(0)
	fd.queue.closeWrite()
	return &TCPConn{conn{fd}}
}
