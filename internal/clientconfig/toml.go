package clientconfig

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"countersign/internal/change"
)

const tomlServers = "mcp_servers"

// statement is a table's header or a key with its value, and where it is in the text.
type statement struct {
	path       []string
	header     bool
	start, end int
}

// editTOML edits Codex's file, which has a table for each server.
func editTOML(text, newline string, s Server) (string, error) {
	var present struct {
		Servers map[string]struct{ Args []string } `toml:"mcp_servers"`
	}
	if err := toml.Unmarshal([]byte(text), &present); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
		return "", fmt.Errorf("it is not valid TOML for Codex: %w", err)
	}
	entry := []string{tomlServers, s.Name}
	if !slices.ContainsFunc(statements(text), func(st statement) bool { return st.header && slices.Equal(st.path, entry) }) {
		if text != "" {
			text = strings.TrimSuffix(text, newline) + newline + newline
		}
		text += "[" + strings.Join(entry, ".") + "]" + newline
	}
	args := s.argsOver(present.Servers[s.Name].Args)
	if !slices.Equal(args, present.Servers[s.Name].Args) {
		text = setTOML(text, newline, entry, "args", string(change.Encode(args)))
	}
	text = setTOML(text, newline, entry, "command", string(change.Encode(s.Command)))
	for _, st := range slices.Backward(statements(text)) {
		if len(st.path) > len(entry) && slices.Equal(st.path[:len(entry)], entry) && slices.Contains(remoteKeys, st.path[len(entry)]) {
			text = strings.TrimRight(text[:st.start], " \t") + strings.TrimPrefix(strings.TrimLeft(text[st.end:], " \t"), newline)
		}
	}
	if toml.Unmarshal([]byte(text), &present) != nil {
		return "", fmt.Errorf("it sets %s in an inline table or by dotted keys; give the server a [%[1]s] table", strings.Join(entry, "."))
	}
	return text, nil
}

// setTOML replaces a key in its place, or else adds it below its table's header. JSON's strings and lists are TOML's too.
func setTOML(text, newline string, table []string, key, value string) string {
	for _, st := range slices.Backward(statements(text)) {
		switch {
		case slices.Equal(st.path, slices.Concat(table, []string{key})):
			return text[:st.start] + key + " = " + value + text[st.end:]
		case st.header && slices.Equal(st.path, table):
			end := st.end + strings.IndexAny(text[st.end:]+"\n", "\r\n")
			return text[:end] + newline + key + " = " + value + text[end:]
		}
	}
	return text
}

func statements(text string) (all []statement) {
	var parser unstable.Parser
	var table []string
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		node := parser.Expression()
		var path []string
		var last unstable.Range
		for keys := node.Key(); keys.Next(); {
			path, last = append(path, string(keys.Node().Data)), keys.Node().Raw
		}
		if node.Kind == unstable.KeyValue {
			all = append(all, statement{path: slices.Concat(table, path), start: int(node.Raw.Offset), end: int(node.Raw.Offset + node.Raw.Length)})
			continue
		}
		table = path
		keyEnd := int(last.Offset + last.Length)
		all = append(all, statement{
			path: path, header: true, start: strings.LastIndexByte(text[:keyEnd], '\n') + 1, end: keyEnd + strings.IndexByte(text[keyEnd:], ']') + 1,
		})
	}
	return all
}
