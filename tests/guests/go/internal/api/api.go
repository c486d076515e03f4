// Package api is a client of the object store that the tests run.
package api

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/hashicorp/go-cleanhttp"
)

// Client is made once, by Configure.
type Client struct {
	Endpoint string
	// Lock is held by the creates that ask for it.
	Lock sync.Mutex
	http *http.Client
}

func New(endpoint string) *Client {
	return &Client{Endpoint: endpoint, http: cleanhttp.DefaultPooledClient()}
}

// Do sends one request about an object. It reports false for one that is not there.
func (c *Client) Do(ctx context.Context, method, name, value string) (body string, found bool, err error) {
	req, err := http.NewRequestWithContext(ctx, method, c.Endpoint+"/objects/"+url.PathEscape(name), strings.NewReader(value))
	if err != nil {
		return "", false, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return "", false, err
	}
	defer resp.Body.Close()
	read, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= 300 && resp.StatusCode != http.StatusNotFound {
		err = fmt.Errorf("%s %s: %s", method, name, resp.Status)
	}
	return string(read), resp.StatusCode != http.StatusNotFound, err
}
