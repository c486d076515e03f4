package http

import (
	"context"
	_ "unsafe" // for go:linkname
)

//go:linkname hostRoundTrip tfwasm/bridge/http.RoundTrip
func hostRoundTrip(ctx context.Context, end context.CancelCauseFunc, t *Transport, req *Request) (*Response, error)
