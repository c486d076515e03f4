//go:build wasip1

// Package http sends the requests of every http.Transport through wasi:http.
//
// The patched package net/http reaches it by go:linkname, once it has checked the request.
package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/textproto"
	"slices"
	"strconv"
	"time"

	"tfwasm/bridge/abi"
	"tfwasm/bridge/task"
	"tfwasm/bridge/tcp"
	"tfwasm/bridge/wit"
)

type trailers = abi.Result[*wit.HttpFields, wit.HttpErrorCode]

// RoundTrip returns http.ErrSkipAltProtocol for a request that Go must send itself.
// Otherwise it calls end when the exchange is over, unless it returns an error, in which case its caller does.
func RoundTrip(ctx context.Context, end context.CancelCauseFunc, t *http.Transport, req *http.Request) (*http.Response, error) {
	if task.IsStopped() {
		return nil, tcp.ErrStopped
	}
	if needsSocket(ctx, t, req) {
		return nil, http.ErrSkipAltProtocol
	}
	askForGzip := !t.DisableCompression && req.Method != http.MethodHead &&
		req.Header.Get("Accept-Encoding") == "" && req.Header.Get("Range") == ""
	request, err := newRequest(ctx, end, req, askForGzip)
	if err != nil {
		return nil, err
	}

	answered := make(chan struct{})
	defer close(answered)
	if t.ResponseHeaderTimeout > 0 {
		go limitWait(t.ResponseHeaderTimeout, request.uploaded, answered, end)
	}
	result, err := wit.HttpClientSend(ctx, request.HttpRequest)
	if err == nil && result.Case == abi.Err {
		// A failure to read the body has ended ctx, and is the better explanation.
		err = cmp.Or(context.Cause(ctx), explain(req, result.Err))
	}
	if err != nil {
		return nil, err
	}
	return newResponse(ctx, end, req, result.Ok, askForGzip), nil
}

// limitWait ends the exchange if no answer comes in time once the request has been sent.
func limitWait(limit time.Duration, uploaded, answered <-chan struct{}, end context.CancelCauseFunc) {
	<-uploaded
	select {
	case <-answered:
	case <-time.After(limit):
		end(errHeaderTimeout)
	}
}

type request struct {
	wit.HttpRequest
	uploaded chan struct{}
}

// newRequest takes over req.Body, even when it fails.
func newRequest(ctx context.Context, end context.CancelCauseFunc, req *http.Request, askForGzip bool) (request, error) {
	hasBody := req.Body != nil && req.Body != http.NoBody
	headers, err := toFields(headersOf(req, hasBody, askForGzip))
	if err != nil {
		if hasBody {
			req.Body.Close()
		}
		return request{}, err
	}

	r := request{uploaded: make(chan struct{})}
	future, finish := wit.HttpRequestNewFuture1.Create()
	var contents *uint32
	if hasBody {
		stream, readable := wit.HttpRequestNewStream0.Create()
		contents = &readable
		go func() {
			defer close(r.uploaded)
			finish(upload(ctx, end, req, stream))
		}()
	} else {
		finish(trailers{})
		close(r.uploaded)
	}
	made := wit.HttpRequestNew(headers, contents, future, nil)
	r.HttpRequest = made.First
	// Whatever this future could report also fails the response.
	context.AfterFunc(ctx, func() { wit.HttpRequestNewFuture2.DropReadable(made.Second) })

	scheme, target := wit.HttpScheme{Case: wit.HttpSchemeHTTP}, req.URL.RequestURI()
	if req.URL.Scheme == "https" {
		scheme.Case = wit.HttpSchemeHTTPS
	}
	if r.SetMethod(wit.HttpMethod{Case: wit.HttpMethodOther, Other: cmp.Or(req.Method, http.MethodGet)}).Case == abi.Err ||
		r.SetScheme(&scheme).Case == abi.Err ||
		r.SetAuthority(&req.URL.Host).Case == abi.Err ||
		r.SetPathWithQuery(&target).Case == abi.Err {
		r.Drop()
		return request{}, errors.New("the URL has a character that must be percent-encoded")
	}
	return r, nil
}

// headersOf returns the headers that Go's own client would send.
func headersOf(req *http.Request, hasBody, askForGzip bool) http.Header {
	headers := maps.Clone(req.Header)
	maps.DeleteFunc(headers, func(name string, _ []string) bool { return setByHost[http.CanonicalHeaderKey(name)] })
	if _, set := headers["User-Agent"]; !set {
		headers.Set("User-Agent", "Go-http-client/1.1")
	} else if headers.Get("User-Agent") == "" {
		headers.Del("User-Agent")
	}
	if askForGzip {
		headers.Set("Accept-Encoding", "gzip")
	}
	switch {
	case hasBody && req.ContentLength > 0 && len(req.Trailer) == 0:
		headers.Set("Content-Length", strconv.FormatInt(req.ContentLength, 10))
	case !hasBody && req.Method != "" && req.Method != http.MethodGet && req.Method != http.MethodHead:
		headers.Set("Content-Length", "0")
	case hasBody && len(req.Trailer) > 0:
		headers["Trailer"] = slices.Sorted(maps.Keys(req.Trailer))
	}
	return headers
}

// setByHost holds the headers that describe the connection or the framing.
var setByHost = map[string]bool{
	"Connection": true, "Content-Length": true, "Host": true, "Http2-Settings": true, "Keep-Alive": true,
	"Proxy-Authenticate": true, "Proxy-Authorization": true, "Proxy-Connection": true, "Trailer": true,
	"Transfer-Encoding": true, "Upgrade": true,
}

// upload streams the body. An error in what it returns makes the host abort the request, not end it early.
func upload(ctx context.Context, end context.CancelCauseFunc, req *http.Request, stream *task.Stream) trailers {
	defer req.Body.Close()
	defer stream.Close()
	aborted := trailers{Case: abi.Err, Err: wit.HttpErrorCode{Case: wit.HttpErrorCodeInternalError}}

	size := int64(32 << 10)
	if req.ContentLength > 0 {
		size = min(size, req.ContentLength)
	}
	for buffer := make([]byte, size); ; {
		n, readErr := req.Body.Read(buffer)
		if _, err := stream.Write(buffer[:n], ctx.Done()); err != nil {
			// The server may have answered without reading it all.
			return aborted
		}
		if readErr == io.EOF {
			break
		}
		if readErr != nil {
			end(readErr)
			return aborted
		}
	}
	if len(req.Trailer) == 0 {
		return trailers{}
	}
	fields, err := toFields(req.Trailer)
	if err != nil {
		end(err)
		return aborted
	}
	return trailers{Ok: &fields}
}

func toFields(headers http.Header) (wit.HttpFields, error) {
	var entries []wit.Pair[string, []byte]
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		for _, value := range headers[name] {
			entries = append(entries, wit.Pair[string, []byte]{First: name, Second: []byte(textproto.TrimString(value))})
		}
	}
	result := wit.HttpFieldsFromList(entries)
	if result.Case == abi.Err {
		return 0, fmt.Errorf("invalid header: %s", abi.CaseName(result.Err))
	}
	return result.Ok, nil
}
