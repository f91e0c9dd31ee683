package policyfile

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"countersign/internal/change"
	"countersign/internal/fault"
)

// at reports a mistake with its line.
func at(line int, format string, args ...any) error {
	return fault.Invalid("yaml", "line %d: %.1000s", line, fmt.Sprintf(format, args...))
}

// CheckText refuses a file that is too large or is not text.
func CheckText(text string) error {
	if len(text) > change.MaxBody {
		return change.CheckText("yaml", text, change.MaxBody)
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }) {
			return at(number, "this is not UTF-8 text. Save the file as UTF-8, without control characters.")
		}
	}
	return nil
}

func document(text string) (*yaml.Node, error) {
	if err := CheckText(text); err != nil {
		return nil, err
	}
	var first, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return nil, at(1, "the file is empty. Start from what countersign policy export prints.")
	}
	for err == nil {
		// A closing --- starts an empty one.
		if err = decoder.Decode(&second); err == nil && second.Content[0].Tag != "!!null" {
			return nil, at(second.Line, "a second document starts here, and a policy file has one.")
		}
	}
	if errors.Is(err, io.EOF) {
		return first.Content[0], nil
	}
	return nil, syntaxError(text, strings.TrimPrefix(err.Error(), "yaml: "))
}

// syntaxError adds the line where the parser leaves it out: on the first, and for an alias that it does not know.
func syntaxError(text, problem string) error {
	line := 1
	var alias string
	if _, err := fmt.Sscanf(problem, "line %d:", &line); err == nil {
		_, problem, _ = strings.Cut(problem, ": ")
	} else if _, err := fmt.Sscanf(problem, "unknown anchor %s", &alias); err == nil {
		before, _, _ := strings.Cut(text, "*"+strings.Trim(alias, "'"))
		line = 1 + strings.Count(before, "\n")
	}
	return at(line, "this is not valid YAML: %s. Indent with plain spaces, put one after each colon, and quote a value that starts with a symbol such as *.", problem)
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// field reads the value of one name.
type field func(name string, node *yaml.Node) error

type fields map[string]field

// lines says where a mapping and each of its names are.
type lines struct {
	start  int
	byName map[string]int
}

// place gives a check's error the line of the field that it names.
func (l lines) place(err error) error {
	problem, ok := fault.As(err)
	if !ok {
		return err
	}
	return at(max(l.byName[problem.Field], l.start), "%s", problem.Message)
}

// members reads a mapping strictly: a name that is unknown or repeated would otherwise be lost in silence.
func members(node *yaml.Node, what string, known fields) (lines, error) {
	found := lines{node.Line, map[string]int{}}
	takes := func() string { return strings.Join(slices.Sorted(maps.Keys(known)), ", ") }
	if node.Kind != yaml.MappingNode {
		return found, at(node.Line, "%s must be lines of \"name: value\", with these names: %s.", what, takes())
	}
	for pair := range slices.Chunk(node.Content, 2) {
		name, line := strings.ToLower(strings.TrimSpace(pair[0].Value)), pair[0].Line
		switch first, repeated := found.byName[name]; {
		case known[name] == nil:
			return found, at(line, "%.100q is not a part of %s, which takes: %s.", pair[0].Value, what, takes())
		case repeated:
			return found, at(line, "%s is already given on line %d.", name, first)
		}
		found.byName[name] = line
		if err := known[name](name, resolved(pair[1])); err != nil {
			return found, err
		}
	}
	return found, nil
}

func list[T any](into *[]T, read func(*yaml.Node) (T, error)) field {
	return func(name string, node *yaml.Node) error {
		if node.Kind != yaml.SequenceNode {
			return at(node.Line, "%s must be a list, each entry starting with \"- \". For none, write [].", name)
		}
		*into = make([]T, len(node.Content))
		for i, entry := range node.Content {
			if entry.Kind == yaml.AliasNode {
				return at(entry.Line, "this repeats the entry on line %d.", entry.Alias.Line)
			}
			var err error
			if (*into)[i], err = read(entry); err != nil {
				return err
			}
		}
		return nil
	}
}

// scalar reads one value as the text that was written, so that "off" and "no" are words like any other.
func scalar(use func(name, value string) error) field {
	return func(name string, node *yaml.Node) error {
		value := strings.TrimSpace(node.Value)
		switch {
		case node.Kind != yaml.ScalarNode || node.Style&yaml.TaggedStyle != 0:
			return at(node.Line, "%s must be one value. Put quotes around one that starts with [, { or !.", name)
		case node.Style == 0 && startsCurly(value):
			// Read as part of a path, they would make a Never rule match nothing.
			return at(node.Line, "%s starts with a curly quotation mark. Use straight ones: \"like this\".", name)
		case value == "" || node.Tag == "!!null":
			// Read as "not set", an empty path would widen its rule to everything.
			return at(node.Line, "%s has no value. Give it one, or remove the line.", name)
		}
		return lines{start: node.Line}.place(use(name, value))
	}
}

func startsCurly(value string) bool {
	first, _ := utf8.DecodeRuneInString(value)
	return strings.ContainsRune("“”„‘’‚", first)
}

func text[T ~string](into *T) field {
	return scalar(func(_, value string) error {
		*into = T(value)
		return nil
	})
}

func flag(into *bool) field {
	return scalar(func(name, value string) error {
		word, err := change.OneOf(name, value, []string{"true", "false", "yes", "no", "on", "off"})
		*into = word == "true" || word == "yes" || word == "on"
		return err
	})
}

func limit(into *change.Nullable[int]) field {
	return scalar(func(name, value string) error {
		n, err := strconv.Atoi(value)
		switch *into = change.Send(&n); {
		case strings.EqualFold(value, noLimit):
			into.Value = nil
		case err != nil:
			return fault.Invalid(name, "%s must be a whole number in plain digits, or %s.", name, noLimit)
		}
		return nil
	})
}

func moment(into **time.Time) field {
	return scalar(func(name, value string) error {
		value = strings.Replace(strings.ToUpper(value), " ", "T", 1) // YAML's own tools write a space
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00"} {
			if parsed, err := time.Parse(layout, value); err == nil {
				*into = &parsed
				return nil
			}
		}
		return fault.Invalid(name, "%s must be a time with its zone, such as 2027-01-31T09:00:00Z.", name)
	})
}
