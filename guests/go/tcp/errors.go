//go:build wasip1

package tcp

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"syscall"

	"tfwasm/bridge/wit"
)

var errnos = map[string]syscall.Errno{
	"refused":             syscall.ECONNREFUSED,
	"reset":               syscall.ECONNRESET,
	"aborted":             syscall.ECONNABORTED,
	"broken-pipe":         syscall.EPIPE,
	"timed-out":           syscall.ETIMEDOUT,
	"host-unreachable":    syscall.EHOSTUNREACH,
	"network-unreachable": syscall.ENETUNREACH,
	"address-unavailable": syscall.EADDRNOTAVAIL,
	"not-found":           syscall.ENOENT,
	"forbidden":           syscall.EACCES,
	"too-many":            syscall.EMFILE,
}

// Alert is one that a TLS server sent.
type Alert uint8

func (Alert) Error() string { return "tls: alert" }

type denial string

func (d denial) Error() string { return string(d) }
func (denial) Unwrap() error   { return syscall.EACCES }

// Explain returns the error that Go gives natively for the same failure of op, since retry logic looks at its type.
func Explain(op string, failure wit.NetworkFailure) error {
	if errno, known := errnos[failure.Kind]; known {
		return os.NewSyscallError(op, errno)
	}
	switch failure.Kind {
	case "denied":
		return denial(failure.Detail)
	case "cut-short":
		return io.ErrUnexpectedEOF
	case "alert":
		return Alert(failure.Detail[0])
	}
	return errors.New(string(failure.Detail))
}

func lookupError(name string, interruption error, failure wit.NetworkFailure) error {
	if interruption != nil {
		isLate := errors.Is(interruption, context.DeadlineExceeded)
		return &net.DNSError{UnwrapErr: interruption, Err: interruption.Error(), Name: name, IsTimeout: isLate, IsTemporary: isLate}
	}
	switch failure.Kind {
	case "name-not-found":
		return &net.DNSError{Name: name, Err: "no such host", IsNotFound: true}
	case "timed-out":
		return &net.DNSError{Name: name, Err: "i/o timeout", IsTimeout: true, IsTemporary: true}
	case "name-unavailable":
		return &net.DNSError{Name: name, Err: "server misbehaving", IsTemporary: true}
	}
	return &net.DNSError{Name: name, Err: string(failure.Detail)}
}
