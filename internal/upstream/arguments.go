package upstream

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
	"countersign/internal/fault"
)

// CheckNames refuses "Path" where the tool takes "path", or the two side by side where it names neither:
// a rule would read one, and an upstream that ignores case the other.
func (d *Definition) CheckNames(args jsontext.Value) error {
	return checkNames(keywordsOf(d.InputSchema), []jsontext.Value{args}, true)
}

// checkNames checks all the values of one schema together, so that a long list does not multiply the work on it.
// Below the top, names that the schema does not know are data, such as the keys of a map, and may differ only in case.
func checkNames(schema keywords, values []jsontext.Value, top bool) error {
	fold := func(name string) string { return strings.ToLower(strings.ToUpper(name)) }
	properties, spellings := keywordsOf(schema["properties"]), map[string]string{}
	for name := range properties {
		spellings[fold(name)] = name
	}
	within := map[string][]jsontext.Value{}
	var items []jsontext.Value
	for _, value := range values {
		if value.Kind() == '[' && schema["items"] != nil {
			items = append(items, listOf(value)...)
		}
		for _, member := range change.Members(value) {
			switch other, clash := spellings[fold(member.Name)]; {
			case properties[member.Name] != nil:
				if kind := member.Value.Kind(); kind == '{' || kind == '[' {
					within[member.Name] = append(within[member.Name], member.Value)
				}
			case clash:
				return fault.Invalid("payload", "The argument %.100q differs only in case from %.100q. Send only the name that the tool takes.", member.Name, other)
			case top:
				spellings[fold(member.Name)] = member.Name
			}
		}
	}
	for name, inner := range within {
		if err := checkNames(keywordsOf(properties[name]), inner, false); err != nil {
			return err
		}
	}
	if len(items) == 0 {
		return nil
	}
	return checkNames(keywordsOf(schema["items"]), items, false)
}
