//go:build wasip1

package tcp

import (
	"errors"
	"net"
	"os"
	"syscall"

	"tfwasm/bridge/abi"
	"tfwasm/bridge/wit"
)

// Error is an errno under the text that Linux gives it, because retry logic often matches on that.
type Error struct {
	Errno syscall.Errno
	Text  string
}

func (e Error) Error() string   { return e.Text }
func (e Error) Unwrap() error   { return e.Errno }
func (e Error) Timeout() bool   { return e.Errno.Timeout() }
func (e Error) Temporary() bool { return e.Errno.Temporary() }

// The errors that wasi:http has too.
var (
	ErrRefused     = Error{syscall.ECONNREFUSED, "connection refused"}
	ErrReset       = Error{syscall.ECONNRESET, "connection reset by peer"}
	ErrTimeout     = Error{syscall.ETIMEDOUT, "i/o timeout"}
	ErrUnreachable = Error{syscall.EHOSTUNREACH, "no route to host"}
	ErrStopped     = Error{syscall.EACCES, "denied by the sandbox, because this call looked up a variable that is not granted"}
)

var (
	errBrokenPipe = Error{syscall.EPIPE, "broken pipe"}
	errDenied     = Error{syscall.EACCES, "denied by the sandbox: this needs `tfwasm grant --tcp`"}
)

func socketError(op string, code wit.SocketsErrorCode) error {
	var err error
	switch code.Case {
	case wit.SocketsErrorCodeAccessDenied:
		err = errDenied
	case wit.SocketsErrorCodeConnectionRefused:
		err = ErrRefused
	case wit.SocketsErrorCodeConnectionReset, wit.SocketsErrorCodeConnectionAborted:
		err = ErrReset
	case wit.SocketsErrorCodeConnectionBroken:
		err = errBrokenPipe
	case wit.SocketsErrorCodeTimeout:
		err = ErrTimeout
	case wit.SocketsErrorCodeRemoteUnreachable:
		err = ErrUnreachable
	default:
		err = errors.New(abi.CaseName(code))
		if code.Other != nil {
			err = errors.New(*code.Other)
		}
	}
	return os.NewSyscallError(op, err)
}

func lookupError(name string, code wit.SocketsIpNameLookupErrorCode) error {
	switch code.Case {
	case wit.SocketsIpNameLookupErrorCodeAccessDenied:
		return &net.DNSError{Name: name, Err: errDenied.Text}
	case wit.SocketsIpNameLookupErrorCodeTemporaryResolverFailure:
		return &net.DNSError{Name: name, Err: "server misbehaving", IsTemporary: true}
	default:
		return &net.DNSError{Name: name, Err: "no such host", IsNotFound: true}
	}
}
