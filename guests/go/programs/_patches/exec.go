package exec

import (
	"io/fs"
	"strings"
	_ "unsafe" // for go:linkname
)

//go:linkname findOnHost tfwasm/bridge/programs.Find
func findOnHost(name string) (string, error)

func find(name string) (string, error) {
	path, err := findOnHost(name)
	switch hasSlash := strings.Contains(name, "/"); {
	case err == nil && hasSlash:
		return name, nil
	case err == nil && path[0] != '/':
		return path, &Error{name, ErrDot}
	case err == nil:
		return path, nil
	case hasSlash:
		return "", &Error{name, &fs.PathError{Op: "stat", Path: name, Err: err}}
	}
	return "", &Error{name, ErrNotFound}
}
