package views

import (
	"cmp"
	"fmt"
)

// firstPrompt is something to ask a newly connected agent.
const firstPrompt = `Call Countersign's status tool and tell me what you may do there. ` +
	`Then create a note at notes/hello that introduces you, and tell me whether it was applied or is waiting in Review.`

// clientSetup is how one client connects: by URL, which signs in with OAuth, and by key.
type clientSetup struct {
	name       string
	where      string // where the text goes
	byURL      string
	afterwards string // how to sign in once byURL is in place
	byKey      string // empty if the client takes no key
}

// clientSetups gives each client's text. With no key, it marks where one goes.
func clientSetups(baseURL, key string) []clientSetup {
	url, bearer := baseURL+"/mcp", "Bearer "+cmp.Or(key, "YOUR_KEY")
	header := fmt.Sprintf(",\n      \"headers\": { \"Authorization\": %q }", bearer)
	const (
		claudeCode = "claude mcp add --transport http countersign %q"
		cursor     = "{\n  \"mcpServers\": {\n    \"countersign\": {\n      \"url\": %q%s\n    }\n  }\n}"
		vsCode     = "{\n  \"servers\": {\n    \"countersign\": {\n      \"type\": \"http\",\n      \"url\": %q%s\n    }\n  }\n}"
		codex      = "[mcp_servers.countersign]\nurl = %q"
	)
	return []clientSetup{
		{
			"Claude Code", "Run in a terminal", fmt.Sprintf(claudeCode, url), "Then type /mcp in Claude Code, choose countersign and sign in.",
			fmt.Sprintf(claudeCode+" --header %q", url, "Authorization: "+bearer),
		},
		{
			"claude.ai", "Paste in Connectors, Add custom connector", url,
			"Then choose Connect and sign in. claude.ai can reach this server only at a public https address.", "",
		},
		{
			"Cursor", "Add to ~/.cursor/mcp.json", fmt.Sprintf(cursor, url, ""), "Then open Cursor's MCP settings, choose countersign and sign in.",
			fmt.Sprintf(cursor, url, header),
		},
		{
			"VS Code", "Add in MCP: Open User Configuration", fmt.Sprintf(vsCode, url, ""), "Then start the server, and sign in when VS Code asks.",
			fmt.Sprintf(vsCode, url, header),
		},
		{
			"Codex", "Add to ~/.codex/config.toml", fmt.Sprintf(codex, url), "Then run codex mcp login countersign.",
			fmt.Sprintf(codex+"\nhttp_headers = { Authorization = %q }", url, bearer),
		},
		{
			"Another client", "MCP over Streamable HTTP", url, "The client finds out how to sign in by itself.",
			url + "\nAuthorization: " + bearer,
		},
	}
}
