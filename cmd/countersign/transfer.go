package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"

	"countersign/internal/client"
	"countersign/internal/transfer"
)

type importCommand struct {
	clientFlags
	Dir string `arg:"" help:"The folder to read."`
}

func (c *importCommand) Run(ctx context.Context) error {
	return c.transfer(ctx, c.Dir, transfer.Import)
}

type exportCommand struct {
	clientFlags
	Dir string `arg:"" help:"The folder to write. It is created if need be."`
}

func (c *exportCommand) Run(ctx context.Context) error {
	return c.transfer(ctx, c.Dir, transfer.Export)
}

func (f clientFlags) transfer(ctx context.Context, dir string, run func(context.Context, *client.Client, string, transfer.Progress) (*transfer.Report, error)) error {
	c, err := f.connect()
	if err != nil {
		return err
	}
	progress, erase := transferProgress()
	report, err := run(ctx, c, dir, progress)
	if erase(); report == nil {
		return err
	}
	if err == nil && report.Conflicts+report.Failed > 0 {
		err = errors.New("some files were left as they are")
	}
	if f.JSON {
		return errors.Join(err, printJSON(report))
	}
	printTransfer(report)
	return err
}

// transferProgress keeps one line up to date on a terminal, and elsewhere prints one now and then.
func transferProgress() (progress transfer.Progress, erase func()) {
	format, interval, erase := "%d of %d files\n", 2*time.Second, func() {}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		format, interval, erase = "\r%d of %d files", 100*time.Millisecond, func() { fmt.Fprint(os.Stderr, "\r\x1b[K") }
	}
	var shown time.Time
	shownAll := false
	return func(done, total int) {
		if !shownAll && (done == total || time.Since(shown) >= interval) {
			fmt.Fprintf(os.Stderr, format, done, total)
			shown, shownAll = time.Now(), done == total
		}
	}, erase
}

func printTransfer(report *transfer.Report) {
	var why string
	for _, result := range report.Files {
		switch result.Outcome {
		case transfer.Skipped, transfer.Conflict, transfer.Failed:
			fmt.Println(printableLine(fmt.Sprintf("%-8s  %s: %s", result.Outcome, result.File, result.Detail)))
		case transfer.Proposed:
			if result.ReviewURL != "" {
				why = printableLine(result.Detail + " " + result.ReviewURL[:strings.LastIndex(result.ReviewURL, "/")])
			}
		default:
		}
	}
	summary := fmt.Sprintf("%d created, %d updated, %d unchanged", report.Created, report.Updated, report.Unchanged)
	for _, count := range []struct {
		n    int
		what string
	}{
		{report.Proposed, "proposed"}, {report.Skipped, "skipped"}, {report.Conflicts, "in conflict"}, {report.Failed, "failed"}, {report.Ignored, "not Markdown"},
	} {
		if count.n > 0 {
			summary += fmt.Sprintf(", %d %s", count.n, count.what)
		}
	}
	fmt.Println(strings.TrimSpace(summary + ".\n" + why))
}

// printableLine keeps a file's name from steering the terminal.
func printableLine(text string) string {
	return strings.Map(func(r rune) rune {
		if strconv.IsGraphic(r) {
			return r
		}
		return '?'
	}, text)
}
