package schema

import _ "unsafe" // for go:linkname

//go:linkname tfwasmIsRecording runtime.bridgeIsRecording
func tfwasmIsRecording() bool

// The SDK checks every resource's schema in each process. A snapshot holds the answer.
var tfwasmValid = map[*Provider]bool{}

func (p *Provider) validateAhead() {
	if tfwasmIsRecording() {
		tfwasmValid[p] = p.InternalValidate() == nil
	}
}

func (p *Provider) validateOnce() error {
	if tfwasmValid[p] {
		return nil
	}
	return p.InternalValidate()
}
