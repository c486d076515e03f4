//go:build wasip1

package http

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"syscall"

	"tfwasm/bridge/abi"
	"tfwasm/bridge/tcp"
	"tfwasm/bridge/wit"
)

var (
	errDenied        = tcp.Error{Errno: syscall.EACCES, Text: "denied by the sandbox: this needs `tfwasm grant --http`"}
	errHeaderTimeout = tcp.Error{Errno: syscall.ETIMEDOUT, Text: "net/http: timeout awaiting response headers"}
)

// explain returns the error that Go's own client gives for the same failure, since retry logic looks at its type.
func explain(req *http.Request, code wit.HttpErrorCode) error {
	dial := func(err error) error {
		return &net.OpError{Op: "dial", Net: "tcp", Addr: address(req.URL.Host), Err: err}
	}
	switch code.Case {
	case wit.HttpErrorCodeHTTPRequestDenied, wit.HttpErrorCodeDestinationIPProhibited:
		return errDenied
	case wit.HttpErrorCodeDNSError, wit.HttpErrorCodeDestinationNotFound:
		return dial(&net.DNSError{Name: req.URL.Hostname(), Err: "no such host", IsNotFound: true})
	case wit.HttpErrorCodeDNSTimeout:
		return dial(&net.DNSError{Name: req.URL.Hostname(), Err: "i/o timeout", IsTimeout: true})
	case wit.HttpErrorCodeConnectionRefused:
		return dial(os.NewSyscallError("connect", tcp.ErrRefused))
	case wit.HttpErrorCodeDestinationUnavailable, wit.HttpErrorCodeDestinationIPUnroutable:
		return dial(os.NewSyscallError("connect", tcp.ErrUnreachable))
	case wit.HttpErrorCodeConnectionTimeout:
		return dial(tcp.ErrTimeout)
	case wit.HttpErrorCodeConnectionReadTimeout, wit.HttpErrorCodeConnectionWriteTimeout, wit.HttpErrorCodeHTTPResponseTimeout:
		return &net.OpError{Op: "read", Net: "tcp", Err: tcp.ErrTimeout}
	case wit.HttpErrorCodeConnectionTerminated:
		return &net.OpError{Op: "read", Net: "tcp", Err: os.NewSyscallError("read", tcp.ErrReset)}
	case wit.HttpErrorCodeHTTPResponseIncomplete:
		return io.ErrUnexpectedEOF
	case wit.HttpErrorCodeTLSCertificateError:
		return &tls.CertificateVerificationError{Err: errors.New("x509: certificate is not trusted")}
	}
	if code.InternalError != nil {
		return errors.New(*code.InternalError)
	}
	return fmt.Errorf("wasi:http: %s", abi.CaseName(code))
}

// explainBody is explain for a failure in the middle of a response.
func explainBody(req *http.Request, code wit.HttpErrorCode) error {
	if code.Case == wit.HttpErrorCodeHTTPProtocolError {
		return io.ErrUnexpectedEOF
	}
	return explain(req, code)
}

type address string

func (address) Network() string  { return "tcp" }
func (a address) String() string { return string(a) }
