//go:build wasip1

package tcp

import (
	"context"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"tfwasm/bridge/abi"
	"tfwasm/bridge/wit"
)

// Stream must stay identical to hostStream in _patches/net.go.
type Stream = interface {
	Read(p []byte, expired <-chan struct{}) (int, error)
	Write(p []byte, expired <-chan struct{}) (int, error)
	ReadNow(p []byte, keeps bool) (int, syscall.Errno)
	WaitToRead(expired <-chan struct{}) error
	CloseRead()
	CloseWrite()
	Close()
}

// Connection is one that the host holds.
type Connection struct {
	ID uint32

	reading, writing     sync.Mutex
	unread               []byte
	deadline             <-chan struct{} // of the latest probe
	isClosed, isReadShut atomic.Bool
}

// probes holds, for each empty write of [Behind], the connection that it arrived at.
var probes sync.Map

// Behind returns the host's connection that conn is, or hands its bytes to unchanged. Wrappers hide it from a type
// assertion, but pass on a write of nothing.
func Behind(conn net.Conn) *Connection {
	probe := make([]byte, 0, 1)
	probes.Store(unsafe.SliceData(probe), nil)
	conn.Write(probe)
	found, _ := probes.LoadAndDelete(unsafe.SliceData(probe))
	connection, _ := found.(*Connection)
	return connection
}

func (c *Connection) Read(p []byte, expired <-chan struct{}) (int, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	for {
		if err := c.check(expired); err != nil || len(p) == 0 {
			return 0, err
		}
		if len(c.unread) > 0 {
			n := copy(p, c.unread)
			c.unread = c.unread[n:]
			return n, nil
		}
		switch result := wit.NetworkRead(c.ID); {
		case result.Case == abi.Err:
			return 0, Explain("read", result.Err)
		case result.Ok == nil && !c.isReadShut.Load():
			c.WaitToRead(expired)
		case result.Ok == nil || len(*result.Ok) == 0:
			return 0, io.EOF
		default:
			c.unread = *result.Ok
		}
	}
}

func (c *Connection) WaitToRead(expired <-chan struct{}) error {
	wit.NetworkWaitToRead(until{context.Background(), expired}, c.ID)
	return c.check(expired)
}

// ReadNow is a read of a socket that does not block. With keeps, the bytes stay to be read again.
func (c *Connection) ReadNow(p []byte, keeps bool) (int, syscall.Errno) {
	if !c.reading.TryLock() {
		return 0, syscall.EAGAIN
	}
	defer c.reading.Unlock()
	if len(c.unread) == 0 && c.isClosed.Load() {
		return 0, syscall.EAGAIN // the wait that follows tells why
	} else if len(c.unread) == 0 {
		result := wit.NetworkRead(c.ID)
		if result.Case == abi.Err {
			return 0, syscall.ECONNRESET
		} else if result.Ok == nil {
			return 0, syscall.EAGAIN
		}
		c.unread = *result.Ok
	}
	n := copy(p, c.unread)
	if !keeps {
		c.unread = c.unread[n:]
	}
	return n, 0
}

func (c *Connection) Write(p []byte, expired <-chan struct{}) (written int, err error) {
	if len(p) == 0 && probes.CompareAndSwap(unsafe.SliceData(p), nil, c) {
		c.deadline = expired
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	for {
		if err := c.check(expired); err != nil || written == len(p) {
			return written, err
		}
		result := wit.NetworkWrite(c.ID, p[written:])
		if result.Case == abi.Err {
			return written, Explain("write", result.Err)
		}
		if written += int(result.Ok); written == len(p) {
			return written, nil
		}
		if result.Ok == 0 {
			wit.NetworkWaitToWrite(until{context.Background(), expired}, c.ID)
		}
	}
}

// Await returns the context for a wait that neither reads nor writes, and the error if that has been cut short.
func (c *Connection) Await() (context.Context, func() error) {
	return until{context.Background(), c.deadline}, func() error { return c.check(c.deadline) }
}

func (c *Connection) CloseRead()  { c.isReadShut.Store(true) }
func (c *Connection) CloseWrite() { wit.NetworkEndWriting(c.ID) }

// Close also ends each wait.
func (c *Connection) Close() {
	if !c.isClosed.Swap(true) {
		wit.NetworkClose(c.ID)
	}
}

func (c *Connection) check(expired <-chan struct{}) error {
	if c.isClosed.Load() {
		return net.ErrClosed
	}
	select {
	case <-expired:
		return os.ErrDeadlineExceeded
	default:
		return nil
	}
}

// until ends a wait at a deadline.
type until struct {
	context.Context
	expired <-chan struct{}
}

func (u until) Done() <-chan struct{} { return u.expired }
