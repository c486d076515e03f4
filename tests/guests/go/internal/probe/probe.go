// Package probe does what providers do with the standard library, so that tests can compare it with a native build.
package probe

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
)

// All holds the probes by name.
var All = map[string]func(ctx context.Context, args []string) (string, error){
	"http":     request,
	"exchange": exchange,
	"wire":     wire,
	"tcp":      converse,
	"steps": func(ctx context.Context, steps []string) (string, error) {
		return strings.Join(Steps(ctx, steps), "\n"), nil
	},
	"shuffle": shuffle,
	"repeat":  repeat,
	"cwd":     func(context.Context, []string) (string, error) { return cwdAtStart, nil },
	"read": func(_ context.Context, args []string) (string, error) {
		contents, err := os.ReadFile(args[0])
		return string(contents), err
	},
	"home": func(context.Context, []string) (string, error) {
		home, err := os.UserHomeDir()
		if err == nil {
			_, err = os.Stat(home + "/.fixture")
		}
		return fmt.Sprint(errors.Is(err, os.ErrNotExist)), nil
	},
	"temp": func(context.Context, []string) (string, error) {
		dir, err := os.MkdirTemp("", "fixture")
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(dir)
		written := os.WriteFile(dir+"/file", []byte("kept"), 0o600)
		contents, err := os.ReadFile(dir + "/file")
		return string(contents), errors.Join(written, err)
	},
	"zone": func(context.Context, []string) (string, error) {
		at := time.Unix(1_720_000_000, 0)
		return at.In(zoneAtStart).Format(time.RFC3339) + " " + at.Format(time.RFC3339), nil
	},
	"roots": func(context.Context, []string) (string, error) {
		roots, err := x509.SystemCertPool()
		return fmt.Sprint(!roots.Equal(x509.NewCertPool())), err
	},
	"schedule": schedule,
	"log": func(ctx context.Context, _ []string) (string, error) {
		tflog.Trace(ctx, "a tflog trace")
		tflog.Warn(tflog.MaskFieldValuesWithFieldKeys(ctx, "token"), "a tflog warning", map[string]any{"size": 7, "token": "hush"})
		log.Printf("[TRACE] a plain trace")
		log.Printf("[INFO] a plain note")
		return "logged", nil
	},
	"panic": func(context.Context, []string) (string, error) { return "", explode(nil) },
	"fatal": func(context.Context, []string) (string, error) {
		log.Fatal("[ERROR] last words")
		return "", nil
	},
}

// Steps does each [Step], and tells how it went.
func Steps(ctx context.Context, steps []string) (results []string) {
	for _, step := range steps {
		result, err := Step(ctx, step)
		if err != nil {
			result = "error: " + err.Error()
		}
		results = append(results, result)
	}
	return results
}

// Providers read both of these while their packages are initialised.
var (
	cwdAtStart, _  = os.Getwd()
	zoneAtStart, _ = time.LoadLocation("Asia/Kolkata")
)

//go:noinline
func explode(errs []error) error { return errs[3] }

// schedule does what could keep a scheduler with one thread from ever going idle.
func schedule(ctx context.Context, _ []string) (string, error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()

	var rang atomic.Bool
	time.AfterFunc(20*time.Millisecond, func() { rang.Store(true) })
	for !rang.Load() {
		runtime.Gosched()
	}
	spinForEver()

	ctx, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	<-ctx.Done()
	return fmt.Sprint(depth(10_000), " ", ctx.Err()), nil
}

var spinForEver = sync.OnceFunc(func() {
	go func() {
		for {
			runtime.Gosched()
		}
	}()
})

func depth(n int) int {
	if n == 0 {
		return 0
	}
	return depth(n-1) + 1
}
