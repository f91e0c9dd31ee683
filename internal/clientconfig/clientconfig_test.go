package clientconfig_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"countersign/internal/clientconfig"
)

var server = clientconfig.Server{Name: "cs", Command: `/a "b"/cs`, Args: []string{"mcp", "x"}}

// Tests write ' for ", and CMD for the command.
var spell = strings.NewReplacer("'", `"`, "CMD", `"/a \"b\"/cs"`).Replace

func TestOnlyTheEntryChanges(t *testing.T) {
	t.Parallel()
	const entry = "    'cs': {\n      'type': 'stdio',\n      'command': CMD,\n      'args': ['mcp', 'x']\n    }"
	const table = "[mcp_servers.cs]\ncommand = CMD\nargs = ['mcp','x']\n"
	for name, c := range map[string]struct{ client, before, after string }{
		"blank":          {"cursor", " \n", "{\n  'mcpServers': {\n" + entry + "\n  }\n}\n"},
		"only comments":  {"vscode", "// none yet\n", "// none yet\n{\n  'servers': {\n" + entry + "\n  }\n}\n"},
		"null":           {"vscode", "{\n  'servers': null\n}", "{\n  'servers': {\n" + entry + "\n  }\n}"},
		"numbers, order": {"claude-code", "{\n  'z': 1.10e3,\n  'a': {'mcpServers': {}}\n}\n", "{\n  'z': 1.10e3,\n  'a': {'mcpServers': {}},\n  'mcpServers': {\n" + entry + "\n  }\n}\n"},
		"comments": {"vscode", "// mine\n{\n  'servers': {\n    'a': {} // first\n  }\n} // end",
			"// mine\n{\n  'servers': {\n    'a': {}, // first\n" + entry + "\n  }\n} // end"},
		"tabs, last comma": {"vscode", "{\n\t'servers': {\n\t\t'a': {},\n\t},\n}\n",
			"{\n\t'servers': {\n\t\t'a': {},\n" + strings.ReplaceAll(entry, "  ", "\t") + ",\n\t},\n}\n"},
		"an entry by URL": {"cursor",
			"{\n  'mcpServers': {\n    'cs': {\n      // ours\n      'url': 'u',\n      'args': ['old'],\n      'type': 'http',\n      'command': '',\n      'disabled': true ,\n      'headers': {}\n    }\n  }\n}",
			"{\n  'mcpServers': {\n    'cs': {\n      // ours\n      'args': ['mcp', 'x'],\n      'type': 'stdio',\n      'command': CMD,\n      'disabled': true \n    }\n  }\n}"},
		"added flags": {"cursor", "{'mcpServers': {'cs': {'type': 'stdio', 'command': 'old', 'args': ['mcp', 'x', '--review']}}}\n",
			"{'mcpServers': {'cs': {'type': 'stdio', 'command': CMD, 'args': ['mcp', 'x', '--review']}}}\n"},

		"TOML": {"codex", "# mine\nnote = '''\n[mcp_servers.cs]\n'''\n[mcp_servers.a]\ncommand = 'a' # end",
			"# mine\nnote = '''\n[mcp_servers.cs]\n'''\n[mcp_servers.a]\ncommand = 'a' # end\n\n" + table},
		"TOML entry by URL": {"codex",
			"[ mcp_servers . 'cs' ] # ours\n  url = 'u'\ndisabled_tools = ['post'] # careful\n[mcp_servers.cs.http_headers]\nA = 'b'\n\n# next\n[z]\nurl = 'v'\n",
			"[ mcp_servers . 'cs' ] # ours\ncommand = CMD\nargs = ['mcp','x']\ndisabled_tools = ['post'] # careful\n\n# next\n[z]\nurl = 'v'\n"},
		"TOML in place": {"codex", "[mcp_servers.cs]\nargs = [\n 'old',\n] # why\ncommand = 'old'\n[mcp_servers.cs.env]\ncommand = 'e'\n",
			"[mcp_servers.cs]\nargs = ['mcp','x'] # why\ncommand = CMD\n[mcp_servers.cs.env]\ncommand = 'e'\n"},
	} {
		for _, saved := range []func(string) string{spell, func(text string) string { return "\ufeff" + strings.ReplaceAll(spell(text), "\n", "\r\n") }} {
			for _, before := range []string{c.before, c.after} {
				if got, err := clientconfig.Clients[c.client].With(saved(before), server); err != nil || got != saved(c.after) {
					t.Errorf("%s: %v\n got %q\nwant %q", name, err, got, saved(c.after))
				}
			}
		}
	}
}

func TestAFileThatCannotTakeItIsRefused(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"cursor", "{\n'a' 1}", "line 2"}, {"cursor", "[]", "not a JSON object"}, {"cursor", "{'mcpServers': []}", "not an object"},
		{"cursor", "\xff\xfe{\x00}\x00", "not UTF-8"}, {"codex", "a = 1\nb =\n", "line 2"}, {"codex", "mcp_servers = { a = { command = 'a' } }", "inline table"},
		{"codex", "[mcp_servers]\ncs.command = 'a'", "dotted keys"},
	} {
		if got, err := clientconfig.Clients[c[0]].With(spell(c[1]), server); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q gave %q, %v", c[1], got, err)
		}
	}
}

func TestInstallKeepsALinkAndAMode(t *testing.T) {
	t.Parallel()
	file, link := filepath.Join(t.TempDir(), "kept.toml"), filepath.Join(t.TempDir(), "config.toml")
	for _, err := range []error{os.WriteFile(file, nil, 0o600), os.Chmod(file, 0o640), os.Symlink(file, link), clientconfig.Clients["codex"].Install(link, server)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	text, _ := os.ReadFile(file)
	if info, _ := os.Stat(file); info.Mode() != 0o640 || !strings.HasPrefix(string(text), "[mcp_servers.cs]") {
		t.Errorf("the file has mode %v and holds %q", info.Mode(), text)
	}
	if err := errors.Join(os.Remove(file), clientconfig.Clients["codex"].Install(link, server)); err == nil || !strings.Contains(err.Error(), "is a link to "+file) {
		t.Errorf("a link to nothing gave %v", err)
	}
}

func TestPaths(t *testing.T) {
	t.Setenv("HOME", "/h")
	t.Setenv("CLAUDE_CONFIG_DIR", "/claude")
	t.Setenv("CODEX_HOME", "")
	config, _ := os.UserConfigDir()
	for client, want := range map[string]string{
		"claude-code": "/claude/.claude.json", "cursor": "/h/.cursor/mcp.json", "codex": "/h/.codex/config.toml", "vscode": config + "/Code/User/mcp.json",
	} {
		if got, err := clientconfig.Clients[client].Path(); err != nil || got != want {
			t.Errorf("%s: %s, %v", client, got, err)
		}
	}
}
