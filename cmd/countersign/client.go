package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"countersign/internal/change"
	"countersign/internal/client"
	"countersign/internal/outbound"
	"countersign/views"
)

// clientFlags are what every command that calls a server shares.
type clientFlags struct {
	URL  string `env:"COUNTERSIGN_URL" default:"http://127.0.0.1:8080" help:"The server. The token comes from COUNTERSIGN_TOKEN."`
	JSON bool   `help:"Print JSON."`
}

var errNoToken = errors.New("set COUNTERSIGN_TOKEN to a personal token or a key; both are made in the console")

// serverURL also takes the address that an MCP client is given.
func (f clientFlags) serverURL() (string, error) {
	address := strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(f.URL), "/"), "/mcp")
	if _, whole := outbound.ParseURL(address); !whole {
		return "", fmt.Errorf("--url must be the server's address, such as https://countersign.example.com, not %q", f.URL)
	}
	return address, nil
}

// connect takes the token only from the environment, where a list of processes does not show it.
func (f clientFlags) connect() (*client.Client, error) {
	token := strings.TrimSpace(os.Getenv("COUNTERSIGN_TOKEN"))
	if token == "" {
		return nil, errNoToken
	}
	address, err := f.serverURL()
	return client.New(address, token), err
}

// call makes one call and prints its answer, as JSON or through show. Agents' text may be anywhere in it, errors too.
func call[Out, In any](ctx context.Context, flags clientFlags, method, path string, in In, show func(Out) error) error {
	server, err := flags.connect()
	if err != nil {
		return err
	}
	out, err := client.Call[Out](ctx, server, method, path, in)
	switch {
	case err != nil:
		return errors.New(views.TerminalText(err.Error()))
	case flags.JSON:
		return printJSON(out)
	}
	return show(out)
}

func printJSON[T any](value T) error { return printLine(views.TerminalJSON(change.Encode(value))) }

func printLine(text string) error {
	_, err := fmt.Println(text)
	return err
}

// printTable aligns rows of cells. The first row is the heading.
func printTable(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}
