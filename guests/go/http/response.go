//go:build wasip1

package http

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"tfwasm/bridge/abi"
	"tfwasm/bridge/task"
	"tfwasm/bridge/wit"
)

func newResponse(ctx context.Context, end context.CancelCauseFunc, req *http.Request, response wit.HttpResponse, askedForGzip bool) *http.Response {
	code := int(response.GetStatusCode())
	resp := &http.Response{
		Status:        strings.TrimSpace(strconv.Itoa(code) + " " + http.StatusText(code)),
		StatusCode:    code,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        fromFields(response.GetHeaders()),
		ContentLength: -1,
		Request:       req,
	}
	if length, err := strconv.ParseInt(resp.Header.Get("Content-Length"), 10, 64); err == nil {
		resp.ContentLength = length
	}

	handled, report := wit.HttpResponseConsumeBodyFuture0.Create()
	parts := wit.HttpResponseConsumeBody(response, handled)
	b := &body{ctx: ctx, end: end, resp: resp, stream: wit.HttpResponseConsumeBodyStream1.Reader(parts.First)}
	b.outcome = sync.OnceValue(func() error {
		defer report(abi.Result[struct{}, wit.HttpErrorCode]{})
		defer b.stream.Close()
		return b.awaitTrailers(parts.Second)
	})
	context.AfterFunc(ctx, func() { _ = b.outcome() })
	resp.Body = b

	noContent := code == http.StatusNoContent || code == http.StatusNotModified
	if noContent && req.Method != http.MethodHead {
		resp.ContentLength = 0
	}
	switch {
	case req.Method == http.MethodHead || resp.ContentLength == 0:
		// Callers often leave such a body unclosed.
		resp.Body = http.NoBody
		go io.Copy(io.Discard, b)
	case askedForGzip && strings.EqualFold(resp.Header.Get("Content-Encoding"), "gzip"):
		resp.Header.Del("Content-Encoding")
		resp.Header.Del("Content-Length")
		resp.ContentLength, resp.Uncompressed = -1, true
		resp.Body = &gzipBody{b, sync.OnceValues(func() (*gzip.Reader, error) { return gzip.NewReader(b) })}
	}
	return resp
}

type body struct {
	ctx     context.Context
	end     context.CancelCauseFunc
	resp    *http.Response
	stream  *task.Stream
	outcome func() error // releases the response, and says why its body ended: io.EOF if it was whole
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.stream.Read(p, b.ctx.Done())
	if err != nil {
		err = b.outcome()
		b.end(errDone)
	}
	return n, err
}

func (b *body) Close() error {
	b.end(errDone)
	return nil
}

var errDone = errors.New("http: read on closed response body")

func (b *body) awaitTrailers(future uint32) error {
	if b.ctx.Err() != nil {
		wit.HttpResponseConsumeBodyFuture2.DropReadable(future)
		return context.Cause(b.ctx)
	}
	result, err := wit.HttpResponseConsumeBodyFuture2.Await(b.ctx, future)
	switch {
	case err != nil:
		return err
	case result.Case == abi.Err:
		return explainBody(b.resp.Request, result.Err)
	case result.Ok != nil:
		b.resp.Trailer = fromFields(*result.Ok)
	}
	return io.EOF
}

// gzipBody starts to decompress at the first read, so that RoundTrip does not wait for the body.
type gzipBody struct {
	io.Closer
	reader func() (*gzip.Reader, error)
}

func (g *gzipBody) Read(p []byte) (int, error) {
	reader, err := g.reader()
	if err != nil {
		return 0, err
	}
	return reader.Read(p)
}

// fromFields drops fields.
func fromFields(fields wit.HttpFields) http.Header {
	defer fields.Drop()
	headers := http.Header{}
	for _, entry := range fields.CopyAll() {
		headers.Add(entry.First, string(entry.Second))
	}
	return headers
}
