package server

import (
	"context"
	"runtime"
	_ "unsafe" // for go:linkname
)

// warmUp does for a snapshot what every instance would do first. One that starts from an earlier checkpoint leaves it there.
func warmUp(start func()) {
	if start(); !checkpoint() {
		return
	}
	// The SDKs and the mux work out their tables for this.
	primed.Do(func() { _, _ = served.call(context.Background(), "get-provider-schema", nil) })
	runtime.GC()
	spaceOutCollections()
	checkpoint()
}

//go:linkname prepareWith runtime.bridgePrepareWith
func prepareWith(prepare func())

//go:linkname checkpoint runtime.bridgeCheckpoint
func checkpoint() (isRecording bool)
