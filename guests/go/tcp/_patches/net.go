package net

import (
	"context"
	"errors"
	"net/netip"
	"runtime"
	"syscall"
	_ "unsafe" // for go:linkname
)

// hostStream must stay identical to Stream in package tcp.
type hostStream = interface {
	Read(p []byte, expired <-chan struct{}) (int, error)
	Write(p []byte, expired <-chan struct{}) (int, error)
	ReadNow(p []byte, keeps bool) (int, syscall.Errno)
	WaitToRead(expired <-chan struct{}) error
	CloseRead()
	CloseWrite()
	Close()
}

//go:linkname hostConnect tfwasm/bridge/tcp.Connect
func hostConnect(ctx context.Context, remote netip.AddrPort) (hostStream, netip.AddrPort, error)

//go:linkname hostConnectUnix tfwasm/bridge/tcp.ConnectUnix
func hostConnectUnix(ctx context.Context, path string) (hostStream, error)

//go:linkname hostDialing tfwasm/bridge/tcp.Dialing
func hostDialing(ctx context.Context, address string) context.Context

//go:linkname hostNoteListener tfwasm/bridge/tcp.NoteListener
func hostNoteListener(address string)

//go:linkname hostNoteDatagrams tfwasm/bridge/tcp.NoteDatagrams
func hostNoteDatagrams()

// listen refuses datagrams, which the in-process network would drop with no error.
func listen(fd *netFD, laddr sockaddr) error {
	if fd.sotype != syscall.SOCK_STREAM {
		hostNoteDatagrams()
		return errOnlyTCP
	}
	err := fakeListen(fd, laddr)
	if err == nil {
		hostNoteListener(fd.laddr.String())
	}
	return err
}

// connect reaches a listener of this same program if there is one, and otherwise the host.
func connect(ctx context.Context, fd *netFD, laddr, raddr sockaddr, control func(context.Context, string, string, syscall.RawConn) error) error {
	if _, listening := sockets.Load(fakeAddr(matchIPFamily(fd.family, raddr))); listening {
		return fakeConnect(ctx, fd, laddr, raddr)
	}
	if control != nil && fd.sotype == syscall.SOCK_STREAM {
		network := map[int]string{syscall.AF_INET: "tcp4", syscall.AF_INET6: "tcp6", syscall.AF_UNIX: "unix"}[fd.family]
		if err := control(ctx, network, raddr.String(), noSocket{}); err != nil {
			return err
		}
	}
	if socket, ok := raddr.(*UnixAddr); ok && fd.sotype == syscall.SOCK_STREAM {
		path := socket.Name
		if path != "" && path[0] != '@' {
			path = syscall.FromCwd(path)
		}
		stream, err := hostConnectUnix(ctx, path)
		return adopt(fd, stream, &UnixAddr{Name: "@", Net: socket.Net}, socket, err)
	}
	remote, ok := raddr.(*TCPAddr)
	if raddr.String() == offered {
		return errOnlyTCP
	}
	if !ok {
		hostNoteDatagrams()
		return errOnlyTCP
	}
	if local, _ := laddr.(*TCPAddr); local != nil && (local.Port != 0 || !local.isWildcard()) {
		return errors.New("the sandbox chooses a connection's local address itself")
	}
	if remote.IP == nil {
		remote = &TCPAddr{IP: IPv4(127, 0, 0, 1), Port: remote.Port}
	}
	stream, local, err := hostConnect(ctx, remote.AddrPort())
	return adopt(fd, stream, TCPAddrFromAddrPort(local), remote, err)
}

func adopt(fd *netFD, stream hostStream, local, remote Addr, err error) error {
	if err != nil {
		return mapErr(err)
	}
	fd.host, fd.isConnected, fd.pfd.Sysfd = stream, true, syscall.AddSocket(stream.ReadNow)
	fd.laddr, fd.raddr = local, remote
	runtime.AddCleanup(fd, hostStream.Close, stream)
	runtime.AddCleanup(fd, syscall.RemoveSocket, fd.pfd.Sysfd)
	return nil
}

var errOnlyTCP = errors.New("the sandbox offers only TCP and Unix streams")

// Go would say that the machine has none.
func interfaceTable(int) ([]Interface, error) {
	return nil, syscall.Impossible("net.Interfaces", false)
}
func interfaceAddrTable(*Interface) ([]Addr, error) {
	return nil, syscall.Impossible("net.InterfaceAddrs", false)
}

// noSocket lets a dialer's Control judge the address, and set options.
type noSocket struct{}

func (noSocket) Control(f func(uintptr)) error  { f(syscall.UnconnectedSocket); return nil }
func (noSocket) Read(func(uintptr) bool) error  { return errors.ErrUnsupported }
func (noSocket) Write(func(uintptr) bool) error { return errors.ErrUnsupported }

// rawRead is for gRPC and others that read by themselves once there is something.
func rawRead(fd *netFD, read func(uintptr) bool) error {
	if fd.host == nil {
		return syscall.ENOSYS
	}
	for !read(uintptr(fd.pfd.Sysfd)) {
		if err := fd.host.WaitToRead(fd.readDeadline.Load().expired); err != nil {
			return err
		}
	}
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
	if len(p) == 0 {
		// It may be the probe before a handshake, which then waits as a read would.
		return fd.host.Write(p, fd.readDeadline.Load().expired)
	}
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
