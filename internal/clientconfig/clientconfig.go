// Package clientconfig adds a server to an MCP client's configuration file, and leaves the rest of the file as it is.
package clientconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"countersign/internal/atomicfile"
)

// Server is an entry that starts a program on stdio.
type Server struct {
	Name    string
	Command string
	Args    []string
}

// argsOver keeps flags that a person has added after the server's own arguments.
func (s Server) argsOver(present []string) []string {
	if len(present) > len(s.Args) && slices.Equal(present[:len(s.Args)], s.Args) {
		return present
	}
	return s.Args
}

// remoteKeys are the settings of an entry that is reached by URL. Clients refuse them beside a command.
var remoteKeys = []string{"url", "headers", "headersHelper", "auth", "oauth", "http_headers", "env_http_headers", "bearer_token", "bearer_token_env_var"}

// Client is one MCP client.
type Client struct {
	Label string
	path  func(home, config string) string
	edit  func(text, newline string, s Server) (string, error)
}

// Clients are the clients by the names that the command line takes.
var Clients = map[string]Client{
	"claude-code": {"Claude Code", func(home, _ string) string {
		return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json")
	}, editJSON("mcpServers")},
	"cursor": {"Cursor", func(home, _ string) string { return filepath.Join(home, ".cursor", "mcp.json") }, editJSON("mcpServers")},
	"vscode": {"VS Code", func(_, config string) string { return filepath.Join(config, "Code", "User", "mcp.json") }, editJSON("servers")},
	"codex": {"Codex", func(home, _ string) string {
		return filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml")
	}, editTOML},
}

// Path is the file that holds the user's own servers.
func (c Client) Path() (string, error) {
	home, homeErr := os.UserHomeDir()
	config, configErr := os.UserConfigDir()
	return c.path(home, config), cmp.Or(homeErr, configErr)
}

// With returns a configuration with the server in it. An entry of that name keeps every setting but how it is reached.
func (c Client) With(configuration string, s Server) (string, error) {
	if !utf8.ValidString(configuration) {
		return "", errors.New("it is not UTF-8 text")
	}
	text := strings.TrimPrefix(configuration, "\ufeff")
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	edited, err := c.edit(text, newline, s)
	return strings.TrimSuffix(configuration, text) + edited, err
}

// Edited returns what a file, which need not exist, would be with the server in it.
func (c Client) Edited(path string, s Server) (string, error) {
	present, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if target, linkErr := os.Readlink(path); err != nil && linkErr == nil {
		return "", fmt.Errorf("%s is a link to %s, which does not exist", path, target)
	}
	edited, err := c.With(string(present), s)
	if err != nil {
		return "", fmt.Errorf("%s was left as it is: %w", path, err)
	}
	return edited, nil
}

// Install puts the server in a file. The file keeps its mode, and a link to it stays a link.
func (c Client) Install(path string, s Server) error {
	edited, err := c.Edited(path, s)
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	return atomicfile.Write(path, []byte(edited), mode)
}
