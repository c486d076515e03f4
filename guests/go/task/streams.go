//go:build wasip1

package task

import (
	"context"
	"errors"
	"io"
	"sync"

	"tfwasm/bridge/abi"
)

// How a read or write stands.
const (
	copyBlocked   = 0xffff_ffff
	copyCompleted = 0
	copyDropped   = 1
)

// maxCopy keeps a count within the 28 bits that a status has for it.
const maxCopy = 1 << 24

var (
	// ErrAborted says that the channel passed to a read or write was closed.
	ErrAborted = errors.New("operation aborted")
	// ErrClosed says that this end of the stream was closed.
	ErrClosed = errors.New("use of a closed stream")
)

// StreamType holds the built-ins of one stream<u8> in the WIT.
type StreamType struct {
	New                        func() uint64
	Read, Write                func(stream, address, count uint32) uint32
	CancelRead, CancelWrite    func(stream uint32) uint32
	DropReadable, DropWritable func(stream uint32)
}

// Create returns a new stream's writing end, and the reading end to hand to the host.
func (t *StreamType) Create() (writer *Stream, readable uint32) {
	ends := t.New()
	return newStream(uint32(ends>>32), t.Write, t.CancelWrite, t.DropWritable), uint32(ends)
}

// Reader wraps a reading end that came from the host.
func (t *StreamType) Reader(readable uint32) *Stream {
	return newStream(readable, t.Read, t.CancelRead, t.DropReadable)
}

// Stream is one end of a stream of bytes.
type Stream struct {
	handle uint32
	copy   func(stream, address, count uint32) uint32
	cancel func(stream uint32) uint32
	closed chan struct{}
	// Close ends a read or write that is waiting, and drops this end. It may be repeated.
	Close func()

	busy  sync.Mutex // an end takes one operation at a time
	ended bool       // the other end was dropped
}

func newStream(handle uint32, copy func(_, _, _ uint32) uint32, cancel func(uint32) uint32, drop func(uint32)) *Stream {
	s := &Stream{handle: handle, copy: copy, cancel: cancel, closed: make(chan struct{})}
	s.Close = sync.OnceFunc(func() {
		close(s.closed)
		s.busy.Lock()
		defer s.busy.Unlock()
		drop(handle)
	})
	return s
}

// Read waits for some bytes, the end of the stream (io.EOF), or abort.
func (s *Stream) Read(p []byte, abort <-chan struct{}) (int, error) {
	s.busy.Lock()
	defer s.busy.Unlock()
	return s.transfer(p, abort)
}

// Write waits until the host has taken all of p, has dropped its end (io.EOF), or abort.
func (s *Stream) Write(p []byte, abort <-chan struct{}) (written int, err error) {
	s.busy.Lock()
	defer s.busy.Unlock()
	for written < len(p) && err == nil {
		var n int
		n, err = s.transfer(p[written:], abort)
		written += n
	}
	return written, err
}

// transfer moves at least one byte, unless p is empty or it fails.
func (s *Stream) transfer(p []byte, abort <-chan struct{}) (int, error) {
	m := new(abi.Linear)
	defer m.Release()
	for {
		switch {
		case isClosed(s.closed):
			return 0, ErrClosed
		case isClosed(abort):
			return 0, ErrAborted
		case s.ended:
			return 0, io.EOF
		case len(p) == 0:
			return 0, nil
		}
		status := s.copy(s.handle, m.Lend(p), uint32(min(len(p), maxCopy)))
		if status == copyBlocked {
			status = await(s.handle, s.cancel, abort, s.closed)
		}
		s.ended = status&statusMask == copyDropped
		if n := int(status >> 4); n > 0 {
			return n, nil
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// FutureType holds the built-ins of one future<T> in the WIT.
type FutureType[T any] struct {
	New                        func() uint64
	Read, Write                func(future, address uint32) uint32
	CancelRead, CancelWrite    func(future uint32) uint32
	DropReadable, DropWritable func(future uint32)
}

// Create returns a new future's reading end, to hand to the host, and a function to call exactly once with its value.
// That function does not wait for the host to read it.
func (t *FutureType[T]) Create() (readable uint32, resolve func(T)) {
	ends := t.New()
	writable := uint32(ends >> 32)
	return uint32(ends), func(value T) {
		m := new(abi.Linear)
		status := t.Write(writable, uint32(abi.Lower(m, &value, 0)[0]))
		go func() {
			if status == copyBlocked {
				await(writable, t.CancelWrite, nil, nil)
			}
			m.Release()
			t.DropWritable(writable)
		}()
	}
}

// Await returns the value of a future that came from the host, and drops it. It fails when ctx ends first.
func (t *FutureType[T]) Await(ctx context.Context, readable uint32) (value T, err error) {
	defer t.DropReadable(readable)
	m := new(abi.Linear)
	defer m.Release()
	address, read := abi.Reserve(m, &value)
	status := t.Read(readable, address)
	if status == copyBlocked {
		status = await(readable, t.CancelRead, ctx.Done(), nil)
	}
	if status != copyCompleted {
		return value, context.Cause(ctx)
	}
	read()
	return value, nil
}
