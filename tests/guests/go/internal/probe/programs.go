package probe

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// run takes options with commas between, and a command line.
func run(ctx context.Context, options string, line []string) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	command := exec.CommandContext(ctx, line[0], line[1:]...)
	finish := command.Output
	for option := range strings.SplitSeq(options, ",") {
		switch key, value, _ := strings.Cut(option, "="); key {
		case "in":
			command.Stdin = strings.NewReader(value)
		case "much":
			command.Stdin = strings.NewReader(strings.Repeat("0123456789", 100_000))
		case "dir":
			command.Dir = value
		case "set":
			command.Env = append(command.Environ(), value)
		case "only":
			command.Env = strings.Fields(value)
		case "group":
			command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			command.Cancel = func() error {
				group, err := syscall.Getpgid(command.Process.Pid)
				if err != nil {
					return err
				}
				return syscall.Kill(-group, syscall.SIGTERM)
			}
		case "session":
			command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		case "cancel":
			time.AfterFunc(300*time.Millisecond, cancel)
		case "delay":
			command.WaitDelay = 50 * time.Millisecond
		case "joined":
			finish = command.CombinedOutput
		case "to":
			finish = func() ([]byte, error) { return runInto(command, value) }
		case "talk":
			finish = func() ([]byte, error) { return talk(command) }
		}
	}
	output, err := finish()
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		return fmt.Sprintf("%q %q %d %v", output, exit.Stderr, exit.ExitCode(), err), nil
	}
	return strings.ReplaceAll(strings.TrimSpace(string(output)), "\n", " "), err
}

func runInto(command *exec.Cmd, path string) ([]byte, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	command.Stdout = file
	defer file.Close()
	if err := command.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// talk waits for the answer to each line before it writes the next.
func talk(command *exec.Cmd) (heard []byte, err error) {
	input, _ := command.StdinPipe()
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		return nil, err
	}
	for _, line := range []string{"one\n", "two\n"} {
		io.WriteString(input, line)
		answer, _ := bufio.NewReader(output).ReadBytes('\n')
		heard = append(heard, answer...)
	}
	return heard, errors.Join(input.Close(), command.Wait())
}

// overSocket sends an HTTP request as Docker's client does or, with no method, some bytes that are not HTTP.
func overSocket(ctx context.Context, socket, method, path string) (string, error) {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	if method == "" {
		conn, err := dial(ctx, "", "")
		if err != nil {
			return "", err
		}
		defer conn.Close()
		idle := peek(conn, false)
		conn.Write([]byte("\x00raw"))
		answered := peek(conn, true)
		conn.(*net.UnixConn).CloseWrite()
		answer, err := io.ReadAll(conn)
		return fmt.Sprintf("%q %s, %s, %s", answer, idle, answered, peek(conn, false)), err
	}
	request, _ := http.NewRequestWithContext(ctx, method, "http://api.moby.localhost"+path, nil)
	response, err := (&http.Client{Transport: &http.Transport{DialContext: dial}}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
