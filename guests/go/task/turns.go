//go:build wasip1

package task

import _ "unsafe" // for go:linkname

// everyCall is the host's name for work that all calls rest on.
const everyCall = 0

var isGivingWay bool

// ForEveryCall runs work so that what the host refuses it counts against all calls, and not only the one that ran it.
func ForEveryCall(work func()) {
	defer workFor(workFor(everyCall))
	work()
}

// resumeAfterHost lets one goroutine that overran its turn go on, once the host has delivered what is waiting.
func resumeAfterHost() {
	for isHolding() && !isGivingWay {
		if status := giveWay(); status&statusMask != subtaskReturned {
			isGivingWay = true
			watch(status>>4, func(uint32) {
				subtaskDrop(status >> 4)
				isGivingWay = false
				resume()
			})
		}
	}
}

//go:linkname workFor runtime.bridgeWorkFor
func workFor(call uint32) (before uint32)

//go:linkname isHolding runtime.bridgeIsHolding
func isHolding() bool

//go:linkname resume runtime.bridgeResume
func resume() bool
