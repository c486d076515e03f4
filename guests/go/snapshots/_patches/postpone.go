package postpone

import _ "unsafe" // for go:linkname

//go:linkname tfwasmIsRecording runtime.bridgeIsRecording
func tfwasmIsRecording() bool

//go:linkname tfwasmPostpone runtime.bridgePostpone
func tfwasmPostpone(work func())

func tfwasmAfresh(work func()) {
	if tfwasmIsRecording() {
		tfwasmPostpone(work)
	} else {
		work()
	}
}
