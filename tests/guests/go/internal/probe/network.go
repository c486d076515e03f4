package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"time"
)

// wire takes an address, options for TLS if it is wanted, and then texts. It sends each after any answer to the last.
func wire(ctx context.Context, args []string) (string, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", args[0])
	if err != nil {
		return "", err
	}
	defer conn.Close()
	var heard strings.Builder
	config := &tls.Config{ServerName: args[0][:strings.LastIndex(args[0], ":")]}
	for _, arg := range args[1:] {
		switch key, value, _ := strings.Cut(arg, "="); key {
		case "tls":
			// Wrapped, as client-go and gRPC have it.
			conn = tls.Client(struct{ net.Conn }{conn}, config)
			if err = conn.(*tls.Conn).Handshake(); err == nil {
				heard.WriteString(describeTLS(conn.(*tls.Conn).ConnectionState()))
			}
		case "send":
			_, err = io.WriteString(conn, expand(value))
		case "until":
			for err == nil && (value == "" || !strings.HasSuffix(heard.String(), value)) {
				_, err = io.CopyN(&heard, conn, 1)
			}
		default:
			setTLS(config, key, value)
		}
		if err != nil {
			break
		}
	}
	return heard.String(), err
}

// converse takes the address of a server that echoes, and ends when its client does.
func converse(_ context.Context, args []string) (string, error) {
	conn, err := net.DialTimeout("tcp", args[0], time.Minute)
	if err != nil {
		return "", classify(err)
	}
	defer conn.Close()
	tcp := conn.(*net.TCPConn)
	if err := errors.Join(tcp.SetKeepAlive(true), tcp.SetNoDelay(true)); err != nil {
		return "", err
	}

	conn.SetReadDeadline(time.Now().Add(10 * time.Millisecond))
	_, early := conn.Read(make([]byte, 1))
	conn.SetReadDeadline(time.Time{})

	sent := strings.Repeat("0123456789", 300_000)
	go func() {
		io.WriteString(conn, sent)
		tcp.CloseWrite()
	}()
	echoed, err := io.ReadAll(conn)
	return fmt.Sprint(errors.Is(early, os.ErrDeadlineExceeded), string(echoed) == sent, " ", conn.RemoteAddr()), err
}

// listen connects to a listener of its own, and then asks for datagrams.
func listen() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, dialed := net.Dial("tcp", listener.Addr().String())
	_, datagrams := net.ListenPacket("udp", "127.0.0.1:0")
	return fmt.Sprint(dialed, " ", datagrams), nil
}

// classify keeps what retry logic would look at.
func classify(err error) error {
	var timeout net.Error
	var certificate *tls.CertificateVerificationError
	switch {
	case errors.Is(err, syscall.ECONNREFUSED) && strings.Contains(err.Error(), "connection refused"):
		return errors.New("refused")
	case errors.As(err, &timeout) && timeout.Timeout():
		return errors.New("timeout")
	case errors.As(err, &certificate):
		return errors.New("untrusted")
	}
	return err
}
