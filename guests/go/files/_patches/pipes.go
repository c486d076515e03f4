package syscall

import (
	"sync"
	"sync/atomic"
)

// Pipes lie within the provider, so that a wait on one holds up only its goroutine.
type pipe struct {
	lock             sync.Mutex
	changed          sync.Cond
	bytes            []byte
	readers, writers int
}

type pipeEnd struct {
	*pipe
	writes, isEvicted bool
}

const (
	// firstPipe is past any descriptor of the host's.
	firstPipe = 1 << 20
	pipeSize  = 64 << 10
)

var (
	pipeEnds     table[*pipeEnd]
	pipeEndsMade atomic.Int32
)

func sysPipe(fds *[2]int32, flags int) Errno {
	if flags&^O_CLOEXEC != 0 {
		return ENOSYS
	}
	p := new(pipe)
	p.changed.L = &p.lock
	fds[0], fds[1] = int32(p.open(false)), int32(p.open(true))
	return 0
}

func (p *pipe) open(writes bool) int {
	fd, end := firstPipe+int(pipeEndsMade.Add(1)), &pipeEnd{pipe: p, writes: writes}
	end.change(func() { *end.count()++ })
	pipeEnds.set(fd, end)
	return fd
}

func (e *pipeEnd) count() *int {
	if e.writes {
		return &e.writers
	}
	return &e.readers
}

func (p *pipe) change(change func()) {
	p.lock.Lock()
	defer p.lock.Unlock()
	change()
	p.changed.Broadcast()
}

// Evict ends each wait on a descriptor that is being closed.
func Evict(fd int) {
	if end, ok := pipeEnds.get(fd); ok {
		end.change(func() { end.isEvicted = true })
	}
}

func (e *pipeEnd) close() Errno {
	e.change(func() { *e.count()--; e.isEvicted = true })
	return 0
}

// transfer waits until ready holds, and then does move.
func (e *pipeEnd) transfer(writes bool, offset int64, ready func() bool, move func() Errno) (err Errno) {
	if offset != ownPosition {
		return ESPIPE
	} else if e.writes != writes {
		return EBADF
	}
	e.change(func() {
		for !e.isEvicted && !ready() {
			e.changed.Wait()
		}
		if err = ECANCELED; !e.isEvicted {
			err = move()
		}
	})
	return err
}

func (e *pipeEnd) read(b []byte, offset int64) (n int, err Errno) {
	err = e.transfer(false, offset, func() bool { return len(e.bytes) > 0 || e.writers == 0 }, func() Errno {
		n = copy(b, e.bytes)
		e.bytes = e.bytes[n:]
		return 0
	})
	return n, err
}

func (e *pipeEnd) write(b []byte, offset int64) (n int, err Errno) {
	hasRoom := func() bool { return len(e.bytes)+min(len(b), linuxPageSize) <= pipeSize || e.readers == 0 }
	err = e.transfer(true, offset, hasRoom, func() Errno {
		if e.readers == 0 {
			return EPIPE
		}
		n = min(len(b), pipeSize-len(e.bytes))
		e.bytes = append(e.bytes, b[:n]...)
		return 0
	})
	return n, err
}
