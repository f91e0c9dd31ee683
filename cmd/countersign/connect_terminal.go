package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/term"

	"countersign/internal/bridge"
	"countersign/internal/policy"
)

var landings = []struct {
	sentence string
	scope    policy.Scope
	mode     policy.WriteMode
}{
	{"Every change waits in Review until a person approves it.", policy.ScopePropose, ""},
	{"New records apply directly. Everything else waits in Review.", policy.ScopeWrite, policy.ModeCreatesOnly},
	{"Changes apply directly, with Undo, as far as the org allows.", policy.ScopeWrite, ""},
	{"It only reads.", policy.ScopeRead, ""},
}

// askHowChangesLand asks until it gets an answer. No answer means the first.
func askHowChangesLand(ctx context.Context, request *bridge.Request) error {
	fmt.Fprintf(os.Stderr, "How should changes by %s land?\n", request.Agent)
	for i, landing := range landings {
		fmt.Fprintf(os.Stderr, "  %d. %s\n", i+1, landing.sentence)
	}
	lines, typed := bufio.NewScanner(os.Stdin), make(chan string, 1)
	for {
		fmt.Fprintf(os.Stderr, "Choose 1 to %d [1]: ", len(landings))
		go func() {
			lines.Scan()
			typed <- strings.Trim(lines.Text(), " \t.")
		}()
		select {
		case <-ctx.Done():
			return errors.New("interrupted")
		case answer := <-typed:
			if n, _ := strconv.Atoi(cmp.Or(answer, "1")); n >= 1 && n <= len(landings) {
				request.Scope, request.WriteMode = landings[n-1].scope, cmp.Or(request.WriteMode, landings[n-1].mode)
				return nil
			}
		}
	}
}

// openInBrowser opens a web page for a person at a terminal. The link is on the screen if it fails.
func openInBrowser(page string) {
	if !term.IsTerminal(int(os.Stderr.Fd())) || !strings.HasPrefix(page, "https://") && !strings.HasPrefix(page, "http://") {
		return
	}
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	_ = exec.Command(opener, page).Start()
}
