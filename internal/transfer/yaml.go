package transfer

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"countersign/internal/change"
)

// jsonOfYAML gives the value of a mapping's one key as JSON, with its order and its numbers' digits as written.
func jsonOfYAML(source string) (jsontext.Value, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(source), &document); err != nil {
		return nil, err
	}
	if document.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("its colon needs a space after it")
	}
	return jsonOfNode(document.Content[0].Content[1])
}

func jsonOfNode(node *yaml.Node) (jsontext.Value, error) {
	var items [][]byte
	for i, child := range node.Content {
		value, err := jsonOfNode(child)
		switch {
		case err != nil:
			return nil, err
		case node.Kind == yaml.SequenceNode:
			items = append(items, value)
		case i%2 == 1:
			items = append(items, bytes.Join([][]byte{change.Encode(node.Content[i-1].Value), value}, []byte(":")))
		}
	}
	joined := string(bytes.Join(items, []byte(",")))
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.AliasNode:
		return nil, errors.New("it cannot hold a YAML alias")
	case node.Kind == yaml.MappingNode:
		return jsontext.Value("{" + joined + "}"), nil
	case node.Kind == yaml.SequenceNode:
		return jsontext.Value("[" + joined + "]"), nil
	case tag == "!!null":
		return jsontext.Value("null"), nil
	case tag == "!!bool":
		return jsontext.Value(strings.ToLower(node.Value)), nil
	case (tag == "!!int" || tag == "!!float") && jsontext.Value(node.Value).IsValid():
		return jsontext.Value(node.Value), nil
	default: // also a number that JSON cannot spell, such as the postcode 01234
		return change.Encode(node.Value), nil
	}
}
