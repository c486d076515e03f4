//go:build wasip1

package programs

import (
	"context"
	"errors"
	"io"
	"sync"
	"syscall"
	"time"

	"tfwasm/bridge/wit"
)

// Process must stay identical to hostProcess in _patches/processes.go.
type Process = interface {
	Wait(blocks bool) (status syscall.WaitStatus, hasEnded bool, lost syscall.Errno)
	Signal(number int, wholeGroup bool) bool
	LeadsGroup() bool
}

// patience is for output that is on its way to a file when the program ends. A daemon may keep the stream open for ever.
const patience = 2 * time.Second

type child struct {
	id         uint32
	leadsGroup bool
	ended      chan struct{}
	status     syscall.WaitStatus
	// lost is why a file did not take its output. Natively the program itself would have been told.
	lost syscall.Errno
}

// attend moves the bytes between the host's pipes and the provider's streams.
func attend(id uint32, streams streams, leadsGroup bool) *child {
	c := &child{id: id, leadsGroup: leadsGroup, ended: make(chan struct{})}
	if streams.input != nil {
		go func() {
			io.Copy(c, streams.input)
			streams.input.Close()
			wit.ProgramsEndInput(id)
		}()
	}
	var all, toFiles sync.WaitGroup
	for i, output := range streams.outputs {
		pass := func() error { return c.pass(wit.ProgramsOutput(i), output) }
		if info, err := output.Stat(); err == nil && info.Mode().IsRegular() {
			toFiles.Go(func() { errors.As(pass(), &c.lost) })
		} else {
			all.Go(func() { pass() })
		}
	}
	go func() {
		status, _ := wit.ProgramsWait(context.Background(), id)
		c.status = syscall.WaitStatus(status)
		end := sync.OnceFunc(func() { close(c.ended) })
		timer := time.AfterFunc(patience, end)
		// Whoever writes to it must not wait for a program that has gone.
		if streams.input != nil {
			streams.input.Close()
		}
		toFiles.Wait()
		timer.Stop()
		end()
		// A group can be signalled for as long as any of it is left.
		if all.Wait(); !leadsGroup {
			wit.ProgramsRelease(id)
		}
	}()
	return c
}

func (c *child) Write(bytes []byte) (int, error) {
	if isTaken, _ := wit.ProgramsWrite(context.Background(), c.id, bytes); !isTaken {
		return 0, syscall.EPIPE
	}
	return len(bytes), nil
}

func (c *child) pass(from wit.ProgramsOutput, to stream) error {
	defer to.Close()
	defer wit.ProgramsEndOutput(c.id, from)
	for {
		bytes, _ := wit.ProgramsRead(context.Background(), c.id, from)
		if len(bytes) == 0 {
			return nil
		} else if _, err := to.Write(bytes); err != nil {
			return err
		}
	}
}

func (c *child) Wait(blocks bool) (syscall.WaitStatus, bool, syscall.Errno) {
	if blocks {
		<-c.ended
	}
	select {
	case <-c.ended:
		return c.status, true, c.lost
	default:
		return 0, false, 0
	}
}

func (c *child) Signal(number int, wholeGroup bool) bool {
	return wit.ProgramsSignal(c.id, uint8(number), wholeGroup)
}

func (c *child) LeadsGroup() bool {
	return c.leadsGroup
}
