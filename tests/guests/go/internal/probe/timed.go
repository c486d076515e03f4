package probe

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"
)

// churn writes count files of size bytes in a new folder, inspects and reads each, and removes the folder.
func churn(folder, count, size string) error {
	files, _ := strconv.Atoi(count)
	length, _ := strconv.Atoi(size)
	contents := make([]byte, length)
	err := os.MkdirAll(folder, 0o700)
	for i := range files {
		path := fmt.Sprint(folder, "/", i)
		written := os.WriteFile(path, contents, 0o600)
		_, inspected := os.Stat(path)
		_, read := os.ReadFile(path)
		err = errors.Join(err, written, inspected, read)
	}
	return errors.Join(err, os.RemoveAll(folder))
}

// makeKeys makes count RSA keys of 4096 bits.
func makeKeys(count string) error {
	keys, err := strconv.Atoi(count)
	for range keys {
		_, failure := rsa.GenerateKey(rand.Reader, 4096)
		err = errors.Join(err, failure)
	}
	return err
}

// slowestRequest gives the seconds that the slowest of 50 requests took, each on a new connection.
func slowestRequest(ctx context.Context, url string) (string, error) {
	var slowest time.Duration
	for range 50 {
		start := time.Now()
		if _, err := request(ctx, []string{"GET", url}); err != nil {
			return "", err
		}
		slowest = max(slowest, time.Since(start))
	}
	return fmt.Sprint(slowest.Seconds()), nil
}

// repeat takes a count, and then a request for one client to send that often. It gives the bytes that came back.
func repeat(ctx context.Context, args []string) (string, error) {
	s, request := newSession(), args[1:]
	count, _ := strconv.Atoi(args[0])
	var total int64
	for range count {
		if request[len(request)-1] == "new-client" {
			s = newSession()
		}
		resp, err := s.do(ctx, request)
		if err != nil {
			return "", err
		}
		length, err := io.Copy(io.Discard, resp.Body)
		if total += length; errors.Join(err, resp.Body.Close()) != nil {
			return "", err
		}
	}
	return fmt.Sprint(total), nil
}
