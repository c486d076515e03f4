package probe

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing/iotest"
	"time"

	"github.com/hashicorp/go-cleanhttp"
	"github.com/hashicorp/go-retryablehttp"
)

// request takes a method, a URL, and then options such as "body=text".
func request(ctx context.Context, args []string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, args[0], args[1], nil)
	if err != nil {
		return "", err
	}
	transport := cleanhttp.DefaultPooledTransport()
	transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	client := &http.Client{Transport: transport}
	for _, option := range args[2:] {
		switch key, value, _ := strings.Cut(option, "="); key {
		case "header":
			name, text, _ := strings.Cut(value, ":")
			req.Header.Add(name, text)
		case "body":
			req.Body, req.ContentLength = io.NopCloser(strings.NewReader(value)), int64(len(value))
		case "stream":
			req.Body = io.NopCloser(iotest.HalfReader(strings.NewReader(strings.Repeat(value, 100_000))))
		case "broken":
			req.Body = io.NopCloser(io.MultiReader(strings.NewReader("some"), iotest.ErrReader(errors.New(value))))
		case "timeout":
			client.Timeout, _ = time.ParseDuration(value)
		case "retry":
			retrying := retryablehttp.NewClient()
			retrying.RetryWaitMin, retrying.Logger = time.Millisecond, nil
			client = retrying.StandardClient()
		case "dial":
			// As an SSH tunnel would, or with the URL's own address, as a dialer that only logs.
			transport.DialContext = func(_ context.Context, network, _ string) (net.Conn, error) { return net.Dial(network, value) }
		case "dial-tls":
			transport.DialContext = (&tls.Dialer{}).DialContext
		case "ca":
			transport.TLSClientConfig.RootCAs = x509.NewCertPool()
			transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(value))
		case "identity":
			pair, err := tls.X509KeyPair([]byte(value), []byte(value))
			if err != nil {
				return "", err
			}
			transport.TLSClientConfig.Certificates = []tls.Certificate{pair}
		}
	}
	resp, err := client.Do(req)
	if err != nil {
		return "", classify(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return fmt.Sprintf("%s %q %t %s", resp.Status, resp.Header.Values("X-Reply"), resp.Uncompressed, body), classify(err)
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
