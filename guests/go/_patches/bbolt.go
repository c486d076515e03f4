package bbolt

import (
	"errors"
	"time"
)

const maxMapSize, maxAllocSize = 1<<31 - 1, 1<<28 - 1

// Providers mostly link bbolt for a cache that is off by default.
var errSandbox = errors.New("a sandboxed provider cannot lock or map a bbolt database")

func flock(*DB, bool, time.Duration) error { return errSandbox }
func funlock(*DB) error                    { return nil }
func mmap(*DB, int) error                  { return errSandbox }
func munmap(*DB) error                     { return nil }
func mlock(*DB, int) error                 { return errSandbox }
func munlock(*DB, int) error               { return nil }
