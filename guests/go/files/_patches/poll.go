package poll

import "syscall"

// Closing a file ends a wait on it, as it does with a poller.
func ignoringEINTRIO(transfer func(fd int, p []byte) (int, error), fd int, p []byte) (int, error) {
	n, err := transfer(fd, p)
	if err == syscall.ECANCELED {
		err = ErrFileClosing
	}
	return n, err
}
