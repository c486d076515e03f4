package os

// startError tells of a missing folder as Go does, which looks for it only if it is asked for nothing special.
func startError(name string, attr *ProcAttr, err error) error {
	if missing, ok := err.(*PathError); ok && attr.Sys == nil {
		return &PathError{Op: missing.Op, Path: attr.Dir, Err: missing.Err}
	}
	return &PathError{Op: "fork/exec", Path: name, Err: underlyingError(err)}
}
