//go:build wasip1

// Package programs starts programs through tfwasm:host/programs.
//
// The patched packages syscall and os/exec reach it by go:linkname, so a provider that starts none links none of it.
package programs

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	_ "unsafe" // for go:linkname

	"tfwasm/bridge/abi"
	"tfwasm/bridge/task"
	"tfwasm/bridge/wit"
)

// Find returns where a program is: on the operator's PATH, unless its name has a slash.
func Find(name string) (string, error) {
	if strings.Contains(name, "/") {
		name = fromCwd(name)
	}
	result := wit.ProgramsFind([]byte(name))
	if result.Case == abi.Err {
		return "", explain(result.Err)
	}
	return string(result.Ok), nil
}

// Start starts a program, and returns its process id. isPlain says that attr.Sys asks for no more than group.
func Start(program string, arguments []string, attr syscall.ProcAttr, group wit.ProgramsGroup, isPlain, hasInput bool) (int, Process, error) {
	if len(attr.Files) > 3 || !isPlain {
		return 0, nil, fmt.Errorf("ExtraFiles, and SysProcAttr beyond a process group, are %w", syscall.ENOSYS)
	} else if !task.HasBegun() {
		return 0, nil, fmt.Errorf("starting a program before main is %w", syscall.ENOSYS)
	}
	// By now it has been looked for on PATH.
	if !strings.Contains(program, "/") {
		program = "./" + program
	}
	streams, err := inherit(attr.Files, hasInput)
	if err != nil {
		return 0, nil, err
	}
	result, _ := wit.ProgramsStart(context.Background(), wit.ProgramsCommand{
		Program:     []byte(program),
		Arguments:   toBytes(arguments),
		Folder:      []byte(attr.Dir),
		Variables:   toBytes(attr.Env),
		HasInput:    hasInput,
		JoinsOutput: len(streams.outputs) == 1,
		Group:       group,
	})
	if result.Case == abi.Err {
		streams.close()
		return 0, nil, explain(result.Err)
	}
	return int(result.Ok.Second), attend(result.Ok.First, streams, group != wit.ProgramsGroupShared), nil
}

//go:linkname fromCwd syscall.FromCwd
func fromCwd(path string) string

func toBytes(texts []string) (all [][]byte) {
	for _, text := range texts {
		all = append(all, []byte(text))
	}
	return all
}

var errnos = map[string]syscall.Errno{
	"not-found":      syscall.ENOENT,
	"not-executable": syscall.EACCES,
	"bad-format":     syscall.ENOEXEC,
	"too-many":       syscall.EMFILE,
}

type failure wit.ProgramsFailure

func (f failure) Error() string { return f.Detail }

func (f failure) Is(target error) bool {
	return f.Kind == "denied" && syscall.EACCES.Is(target)
}

func explain(given wit.ProgramsFailure) error {
	if errno, known := errnos[given.Kind]; known {
		return errno
	}
	if given.Kind == "no-folder" {
		return &fs.PathError{Op: "chdir", Err: syscall.ENOENT}
	}
	return failure(given)
}
