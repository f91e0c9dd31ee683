package rule

import (
	"errors"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
)

// inputs are the variables of a condition. Each is decoded when it is first named, and once.
type inputs struct {
	before, after *change.Document
	args          jsontext.Value
	decoded       map[string]any
}

// ResolveName implements cel.Activation.
func (in *inputs) ResolveName(name string) (any, bool) {
	value, done := in.decoded[name]
	if done {
		return value, true
	}
	switch name {
	case "before":
		value = decodeDocument(in.before)
	case "after":
		value = decodeDocument(in.after)
	case "args":
		value = decode(in.args, types.NullValue)
	default:
		return nil, false
	}
	if in.decoded == nil {
		in.decoded = map[string]any{}
	}
	in.decoded[name] = value
	return value, true
}

// Parent implements cel.Activation.
func (*inputs) Parent() cel.Activation { return nil }

func decodeDocument(d *change.Document) any {
	if d == nil {
		return types.NullValue
	}
	return map[string]any{
		"path": change.Fold(d.Path), "kind": change.Fold(d.Kind), "body": d.Body,
		"fields": decode(d.Fields, map[string]any{}), "status": string(d.Status), "visibility": string(d.Visibility),
	}
}

var exactNumbers = json.WithUnmarshalers(json.UnmarshalFromFunc(func(d *jsontext.Decoder, into *any) error {
	if d.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	digits, err := d.ReadValue()
	*into = number(string(digits))
	return err
}))

// decode gives JSON that cannot be read as an error value, which fails the conditions that use it.
func decode(raw jsontext.Value, absent any) any {
	if len(raw) == 0 {
		return absent
	}
	var value any
	if err := json.Unmarshal(raw, &value, exactNumbers); err != nil {
		return types.WrapErr(err)
	}
	return value
}

// number keeps a whole number exact as far as 64 bits reach.
func number(digits string) any {
	whole, fraction, _ := strings.Cut(digits, ".")
	if strings.Trim(fraction, "0") == "" {
		if n, err := strconv.ParseInt(whole, 10, 64); err == nil && (fraction == "" || n > 1<<53 || n < -1<<53) {
			return n
		} else if n, rangeErr := strconv.ParseUint(whole, 10, 64); err != nil && rangeErr == nil {
			return n
		}
	}
	n, _ := strconv.ParseFloat(digits, 64) // out of range is an infinity, which still compares rightly
	return n
}
