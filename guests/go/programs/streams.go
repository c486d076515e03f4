//go:build wasip1

package programs

import (
	"io"
	"io/fs"
	"os"
	"syscall"
)

// streams are what a program would natively have inherited.
type streams struct {
	input stream // nil for /dev/null
	// There is one if errors go where the output does.
	outputs []stream
}

type stream interface {
	io.ReadWriteCloser
	Stat() (fs.FileInfo, error)
}

// standard is one of the provider's own streams, which stays open.
type standard struct{ *os.File }

func (standard) Close() error { return nil }

// A provider may point the variables of package os elsewhere.
var own = [...]standard{{os.Stdin}, {os.Stdout}, {os.Stderr}}

// inherit makes copies that last when the provider closes its own. Each use of one that is left out fails.
func inherit(given []uintptr, hasInput bool) (s streams, err error) {
	const absent = ^uintptr(0)
	fds := [3]uintptr{absent, absent, absent}
	copy(fds[:], given)
	for i, fd := range fds {
		var copied stream = (*os.File)(nil)
		switch {
		case i == 0 && !hasInput, i == 2 && fd == fds[1]:
			continue
		case fd < 3:
			copied = own[fd]
		case fd != absent:
			number, err := syscall.Dup(int(fd))
			if err != nil {
				s.close()
				return s, err
			}
			copied = os.NewFile(uintptr(number), "")
		}
		if i == 0 {
			s.input = copied
		} else {
			s.outputs = append(s.outputs, copied)
		}
	}
	return s, nil
}

func (s streams) close() {
	for _, each := range append(s.outputs, s.input) {
		if each != nil {
			each.Close()
		}
	}
}
