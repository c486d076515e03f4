package probe

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing/iotest"
	"time"

	"github.com/hashicorp/go-cleanhttp"
	"github.com/hashicorp/go-retryablehttp"
)

// A session is one client, and what it has seen.
type session struct {
	client    *http.Client
	transport *http.Transport
	seen      strings.Builder
	// read takes what is wanted of a body.
	read func(io.ReadCloser) ([]byte, error)
	// kept is the part of an earlier body that {kept} stands for, and keep is how to find it.
	kept string
	keep *regexp.Regexp
}

func newSession() *session {
	transport := cleanhttp.DefaultPooledTransport()
	transport.TLSClientConfig = &tls.Config{}
	readAll := func(body io.ReadCloser) ([]byte, error) { return io.ReadAll(body) }
	return &session{client: &http.Client{Transport: transport}, transport: transport, read: readAll}
}

// request takes a method, a URL, and then options such as "body=text". It tells what most providers look at.
func request(ctx context.Context, args []string) (string, error) {
	resp, err := newSession().do(ctx, args)
	if err != nil {
		return "", classify(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return fmt.Sprintf("%s %q %t %s", resp.Status, resp.Header.Values("X-Reply"), resp.Uncompressed, body), classify(err)
}

// exchange takes requests with "then" between them, for one client. It tells all that a provider could see.
func exchange(ctx context.Context, args []string) (string, error) {
	s := newSession()
	for len(args) > 0 {
		end := slices.Index(append(slices.Clip(args), "then"), "then")
		resp, err := s.do(ctx, args[:end])
		if err == nil {
			err = s.describe(resp)
		}
		for cause := err; cause != nil; cause = errors.Unwrap(cause) {
			fmt.Fprintf(&s.seen, "%T: %v\n", cause, cause)
		}
		args = args[min(end+1, len(args)):]
	}
	return s.seen.String(), nil
}

func (s *session) describe(resp *http.Response) error {
	defer resp.Body.Close()
	fmt.Fprintln(&s.seen, resp.Proto, resp.Status, resp.Header, resp.ContentLength, resp.TransferEncoding, resp.Close, resp.Uncompressed)
	if resp.TLS != nil {
		s.seen.WriteString(describeTLS(*resp.TLS))
	}
	body, err := s.read(resp.Body)
	fmt.Fprintf(&s.seen, "%d bytes: %.2000s\ntrailers: %v\n", len(body), body, resp.Trailer)
	if s.keep != nil && s.keep.Match(body) {
		s.kept = string(s.keep.FindSubmatch(body)[1])
	}
	return err
}

func (s *session) do(ctx context.Context, args []string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, args[0], expand(args[1]), nil)
	if err != nil {
		return nil, err
	}
	for _, option := range args[2:] {
		key, value, _ := strings.Cut(strings.ReplaceAll(expand(option), "{kept}", s.kept), "=")
		if !s.setRequest(req, key, value) && !s.setClient(key, value) {
			setTLS(s.transport.TLSClientConfig, key, value)
		}
	}
	return s.client.Do(req)
}

func (s *session) setRequest(req *http.Request, key, value string) bool {
	name, text, _ := strings.Cut(value, ":")
	switch key {
	case "header":
		req.Header[name] = append(req.Header[name], text)
	case "basic":
		req.SetBasicAuth(name, text)
	case "host":
		req.Host = value
	case "opaque":
		req.URL.Opaque = value
	case "close":
		req.Close = true
	case "trailer":
		req.Trailer = http.Header{name: {text}}
	case "zeros":
		count, _ := strconv.Atoi(name)
		value = strings.Repeat("0", count) + text
		fallthrough
	case "body":
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(value)), nil }
		req.Body, req.ContentLength = io.NopCloser(strings.NewReader(value)), int64(len(value))
	case "unsized":
		req.Body = io.NopCloser(strings.NewReader(value))
	case "stream":
		req.Body = io.NopCloser(iotest.HalfReader(strings.NewReader(strings.Repeat(value, 100_000))))
	case "broken":
		req.Body = io.NopCloser(io.MultiReader(strings.NewReader("some"), iotest.ErrReader(errors.New(value))))
	case "trace":
		*req = *req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
			GotConn: func(info httptrace.GotConnInfo) {
				fmt.Fprintln(&s.seen, "reused:", info.Reused, info.Conn.RemoteAddr())
			},
			TLSHandshakeDone: func(state tls.ConnectionState, _ error) { s.seen.WriteString(describeTLS(state)) },
			Got1xxResponse: func(code int, header textproto.MIMEHeader) error {
				fmt.Fprintln(&s.seen, "early:", code, header)
				return nil
			},
		}))
	default:
		return false
	}
	return true
}

func (s *session) setClient(key, value string) bool {
	t := s.transport
	length, _ := time.ParseDuration(value)
	switch key {
	case "timeout":
		s.client.Timeout = length
	case "header-timeout":
		t.ResponseHeaderTimeout = length
	case "handshake-timeout":
		t.TLSHandshakeTimeout = length
	case "continue-timeout":
		t.ExpectContinueTimeout = length
	case "header-limit":
		t.MaxResponseHeaderBytes, _ = strconv.ParseInt(value, 10, 64)
	case "no-compression":
		t.DisableCompression = true
	case "no-keep-alive":
		t.DisableKeepAlives = true
	case "no-next-proto":
		t.TLSNextProto = map[string]func(string, *tls.Conn) http.RoundTripper{}
	case "only":
		t.Protocols = new(http.Protocols)
		t.Protocols.SetHTTP1(value == "http1")
		t.Protocols.SetUnencryptedHTTP2(value == "h2c")
	case "proxy":
		proxy, _ := url.Parse(value)
		t.Proxy = http.ProxyURL(proxy)
	case "no-proxy":
		t.Proxy = nil
	case "retry":
		retrying := retryablehttp.NewClient()
		retrying.RetryWaitMin, retrying.Logger = time.Millisecond, nil
		s.client = retrying.StandardClient()
	case "dial":
		// As an SSH tunnel would, or with the URL's own address, as a dialer that only logs.
		t.DialContext = func(_ context.Context, network, _ string) (net.Conn, error) { return net.Dial(network, value) }
	case "dial-fails-once":
		dial := t.DialContext
		t.DialContext = func(context.Context, string, string) (net.Conn, error) {
			t.DialContext = dial
			return nil, errors.New("not yet")
		}
	case "control":
		t.DialContext = (&net.Dialer{Control: func(network, address string, _ syscall.RawConn) error {
			return fmt.Errorf("will not dial %s %s", network, address)
		}}).DialContext
	case "from":
		t.DialContext = (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(value)}}).DialContext
	case "name-server":
		t.DialContext = (&net.Dialer{Resolver: &net.Resolver{Dial: func(_ context.Context, network, address string) (net.Conn, error) {
			return net.Dial(network, cmp.Or(value, address))
		}}}).DialContext
	case "dial-tls":
		t.DialTLSContext = (&tls.Dialer{Config: t.TLSClientConfig}).DialContext
	case "new-client": // for repeat
	case "keep":
		s.keep = regexp.MustCompile(value)
	case "late":
		s.read = func(body io.ReadCloser) ([]byte, error) {
			time.Sleep(500 * time.Millisecond)
			return io.ReadAll(body)
		}
	case "first-line":
		s.read = func(body io.ReadCloser) ([]byte, error) { return bufio.NewReader(body).ReadBytes('\n') }
	case "converse":
		s.read = func(body io.ReadCloser) ([]byte, error) {
			answer := make([]byte, len(value))
			_, written := io.WriteString(body.(io.Writer), value)
			_, read := io.ReadFull(body, answer)
			return answer, errors.Join(written, read)
		}
	default:
		return false
	}
	return true
}

var variable = regexp.MustCompile(`\{[A-Z_]+\}`)

// expand replaces each {NAME} with that variable.
func expand(text string) string {
	return variable.ReplaceAllStringFunc(text, func(name string) string { return os.Getenv(strings.Trim(name, "{}")) })
}
