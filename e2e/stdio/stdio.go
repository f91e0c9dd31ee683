// Package stdio runs a program for a test and talks to it line by line, as an MCP client does.
package stdio

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"countersign/e2e/harness"
)

// Program is a running program.
type Program struct {
	tb      testing.TB
	command *exec.Cmd
	in      io.WriteCloser
	lines   chan string
	exited  chan struct{}
	log     string
	calls   int
}

// Start runs a command until the test ends. If the test fails, it shows the program's log.
func Start(tb testing.TB, command *exec.Cmd) *Program {
	tb.Helper()
	p := &Program{tb: tb, command: command, lines: make(chan string, 1000), exited: make(chan struct{}), log: filepath.Join(tb.TempDir(), "log")}
	log, err := os.Create(p.log)
	p.check(err)
	defer log.Close()
	command.Stderr = log
	p.in, err = command.StdinPipe()
	p.check(err)
	out, err := command.StdoutPipe()
	p.check(err)
	p.check(command.Start())
	go func() {
		lines := bufio.NewScanner(out)
		for lines.Buffer(nil, 16<<20); lines.Scan(); {
			p.lines <- lines.Text()
		}
		_ = command.Wait() // Finish gives the exit code
		close(p.lines)
		close(p.exited)
	}()
	tb.Cleanup(func() {
		_ = command.Process.Kill() // it may have exited already
		if <-p.exited; tb.Failed() {
			tb.Logf("%s logged:\n%s", command, p.Log())
		}
	})
	return p
}

func (p *Program) check(err error) {
	p.tb.Helper()
	if err != nil {
		p.tb.Fatal(err)
	}
}

// Log is what the program has written to standard error.
func (p *Program) Log() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// Await returns the nth match of a pattern in the log, counting from 1, once it is there.
func (p *Program) Await(pattern string, nth int) string {
	p.tb.Helper()
	wanted := regexp.MustCompile(pattern)
	var matches []string
	harness.Eventually(p.tb, "the log has "+pattern, func() bool {
		select {
		case <-p.exited:
			if len(wanted.FindAllString(p.Log(), nth)) < nth {
				p.tb.Fatalf("the program exited without %s", pattern)
			}
		default:
		}
		matches = wanted.FindAllString(p.Log(), nth)
		return len(matches) == nth
	})
	return matches[nth-1]
}

// Type writes a line to the program.
func (p *Program) Type(line string) {
	p.tb.Helper()
	_, err := fmt.Fprintln(p.in, line)
	p.check(err)
}

// Line reads the program's next line. The deadline only ends a test that would hang.
func (p *Program) Line() string {
	p.tb.Helper()
	select {
	case line, open := <-p.lines:
		if open {
			return line
		}
	case <-time.After(2 * time.Minute):
	}
	p.tb.Fatal("the program wrote no more")
	return ""
}

// Finish ends the program's input, and returns the rest of its output and its exit code.
func (p *Program) Finish() (output string, exit int) {
	p.in.Close()
	for line := range p.lines {
		output += line + "\n"
	}
	return output, p.command.ProcessState.ExitCode()
}

// Send sends a JSON-RPC request, whose id counts from 1.
func (p *Program) Send(method string, params harness.J) {
	p.tb.Helper()
	p.calls++
	request, err := json.Marshal(harness.J{"jsonrpc": "2.0", "id": p.calls, "method": method, "params": params})
	p.check(err)
	p.Type(string(request))
}

// Answer reads the answer to the last request, and fails the test unless each path in the pairs of path and text holds its text.
func (p *Program) Answer(pairs ...string) *harness.Response {
	p.tb.Helper()
	answer := &harness.Response{Body: []byte(p.Line())}
	pairs = append(pairs, "id", fmt.Sprint(p.calls))
	for i := 0; i < len(pairs); i += 2 {
		if got := answer.Text(pairs[i]); got != pairs[i+1] {
			p.tb.Fatalf("%s is %.300q, want %q\n%.2000s", pairs[i], got, pairs[i+1], answer.Body)
		}
	}
	return answer
}

// Initialize sends the request that opens a session before protocol 2026-07-28.
func (p *Program) Initialize() {
	p.tb.Helper()
	p.Send("initialize", harness.J{"protocolVersion": "2025-11-25", "capabilities": harness.J{}, "clientInfo": harness.J{"name": "tests", "version": "1"}})
}

// Create asks for a note, and fails the test unless the decision has this code.
func (p *Program) Create(path, because string) {
	p.tb.Helper()
	p.Send("tools/call", harness.J{"name": "create", "arguments": harness.J{"path": path, "body": "Café"}})
	p.Answer("result.structuredContent.because", because)
}
