package upstream

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"countersign/internal/change"
	"countersign/internal/id"
)

const everyOrg = "*"

// Command is a stdio server that the operator offers.
type Command struct {
	Type    string            `json:"type"` // "stdio", as some clients' files say
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	Dir     string            `json:"cwd"`
	// Orgs may add it. Any account can make an org, so there is no default.
	Orgs []string `json:"orgs"`
}

// Commands are the operator's stdio servers, by name.
type Commands map[string]Command

// ReadCommands reads a file in the form that MCP clients use, with orgs added to each server.
func ReadCommands(path string) (Commands, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Servers Commands `json:"mcpServers"`
	}
	if err := change.Decode(data, &file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for name, command := range file.Servers {
		if command.Command == "" || command.Type != "" && command.Type != "stdio" {
			return nil, fmt.Errorf("%s: %q needs a command; add HTTP servers in Settings", path, name)
		}
		if len(command.Orgs) == 0 {
			return nil, fmt.Errorf(`%s: %q needs orgs: the ids of the orgs that may use it, or ["*"] for any org that any account makes`, path, name)
		}
		for i, text := range command.Orgs {
			org, err := id.Parse[id.Org](text)
			if err == nil {
				command.Orgs[i] = org.String()
			} else if text != everyOrg {
				return nil, fmt.Errorf("%s: %q lists %q, which is not an org's id", path, name, text)
			}
		}
	}
	return file.Servers, nil
}

// For lists the commands that an org may add.
func (c Commands) For(org id.Org) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c)), func(name string) bool {
		return !slices.Contains(c[name].Orgs, everyOrg) && !slices.Contains(c[name].Orgs, org.String())
	})
}

// Environment is all that the command's process gets: PATH, HOME and what the operator listed.
func (c *Command) Environment() []string {
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
	for name, value := range c.Env {
		env = append(env, name+"="+value)
	}
	return env
}
