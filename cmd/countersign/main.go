// Countersign decides how far AI agents go: each change they ask for is applied, waits in Review, or is refused.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Serve   serveCommand   `cmd:"" help:"Serve the console, the REST API and MCP."`
	Demo    demoCommand    `cmd:"" help:"Serve a sample org on throwaway data."`
	Admin   adminCommand   `cmd:"" help:"Operate on the database directly."`
	Org     orgCommand     `cmd:"" help:"Show or change the org's switches."`
	Key     keyCommand     `cmd:"" help:"List, issue and revoke keys."`
	Connect connectCommand `cmd:"" help:"Connect Claude Code, Cursor, VS Code or Codex on this computer."`
	MCP     mcpCommand     `cmd:"" name:"mcp" help:"Relay an MCP client on stdio to the server."`
	Import  importCommand  `cmd:"" help:"Send a folder of Markdown files as records."`
	Export  exportCommand  `cmd:"" help:"Write the records to a folder of Markdown files."`
	Review  reviewCommand  `cmd:"" help:"List, read, approve and reject Requests."`
	Policy  policyCommand  `cmd:"" help:"Export, compare and apply the org's policy as a file."`
	Audit   auditCommand   `cmd:"" help:"Export the trail, and prove that it is whole."`

	Version kong.VersionFlag `help:"Print the version."`
}

func main() {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	tidyEnvironment()
	parsed := kong.Parse(new(commands),
		kong.Name("countersign"),
		kong.Description("Decide how far AI agents go."),
		kong.ConfigureHelp(kong.HelpOptions{NoExpandSubcommands: true}),
		kong.Vars{"version": version()},
		addressRanges,
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	err := parsed.Run()
	stop()
	parsed.FatalIfErrorf(err)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}
