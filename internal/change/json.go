package change

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/fault"
)

var byteOrderMark = []byte("\ufeff")

// Decode reads a caller's JSON strictly: an unknown or repeated member and invalid UTF-8 are errors that name the field.
func Decode[T any](data []byte, into T) error {
	err := json.Unmarshal(bytes.TrimPrefix(data, byteOrderMark), into, json.RejectUnknownMembers(true))
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		field := fieldAt(syntax.JSONPointer)
		return fault.New(http.StatusBadRequest, fault.CodeMalformed, "%s is not valid JSON: %v, at byte %d.", field, syntax.Err, syntax.ByteOffset).On(field)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return fmt.Errorf("decode JSON: %w", err)
	}
	field := fieldAt(semantic.JSONPointer)
	if errors.Is(err, json.ErrUnknownName) {
		return fault.Invalid(field, "%s is not a field of this request.", field)
	}
	return fault.Invalid(field, "%s must be %s.", field, describe(semantic.GoType))
}

func fieldAt(pointer jsontext.Pointer) string {
	if pointer == "" || pointer == "/" {
		return "request"
	}
	return fmt.Sprintf("%.100s", strings.ReplaceAll(string(pointer[1:]), "/", "."))
}

func describe(t reflect.Type) string {
	if t == nil {
		return "of another type"
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int32, reflect.Int64:
		return "a whole number"
	case reflect.Array:
		return "an id"
	case reflect.Slice:
		return "a list"
	default:
		if t.PkgPath() == "time" {
			return "a time such as 2027-01-31T09:00:00Z"
		}
		return "an object"
	}
}

// Encode writes one of our own values as JSON, leaving raw JSON inside it byte for byte.
// Invalid UTF-8 passes through, for Decode to refuse by name.
func Encode[T any](value T) jsontext.Value {
	data, err := json.Marshal(value, json.Deterministic(true), jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", value, err))
	}
	return data
}

// ParseJSON checks a caller's JSON value and returns it without insignificant space.
// Member order and the digits of numbers stay as sent.
func ParseJSON(field string, value jsontext.Value) (jsontext.Value, error) {
	if len(value) > MaxBody {
		return nil, fault.TooLarge(field, "%s is %d bytes long; the limit is %d.", field, len(value), MaxBody)
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value))
	for {
		_, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fault.Invalid(field, "%s is not valid JSON: %v.", field, strings.TrimPrefix(err.Error(), "jsontext: "))
		}
		if decoder.StackDepth() > MaxJSONDepth {
			return nil, fault.Invalid(field, "%s is nested more than %d levels deep.", field, MaxJSONDepth)
		}
	}
	compact := value.Clone()
	if err := compact.Compact(); err != nil {
		return nil, fault.Invalid(field, "%s must be one JSON value.", field)
	}
	return compact, nil
}

// ParseObject is ParseJSON for a value that must be an object.
func ParseObject(field string, value jsontext.Value) (jsontext.Value, error) {
	if value.Kind() != '{' {
		return nil, fault.Invalid(field, "%s must be a JSON object.", field)
	}
	return ParseJSON(field, value)
}

// PayloadOf decodes the payload of an op that takes nothing else.
func PayloadOf[P any](c *Change) (payload P, err error) {
	if err := c.Takes("payload"); err != nil {
		return payload, err
	}
	if c.Payload, err = ParseObject("payload", c.Payload); err != nil {
		return payload, err
	}
	return payload, Decode(c.Payload, &payload)
}

// Nullable is a member of a patch that may be left out, null, or a value.
type Nullable[T any] struct {
	Sent  bool
	Value *T // nil for null
}

// Send returns a member that was sent.
func Send[T any](value *T) Nullable[T] { return Nullable[T]{Sent: true, Value: value} }

// Or returns the member if it was sent, and the present value if not.
func (n Nullable[T]) Or(present *T) *T {
	if n.Sent {
		return n.Value
	}
	return present
}

// MarshalJSONTo implements json.MarshalerTo.
func (n Nullable[T]) MarshalJSONTo(e *jsontext.Encoder) error { return json.MarshalEncode(e, n.Value) }

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (n *Nullable[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	n.Sent = true
	return json.UnmarshalDecode(d, &n.Value)
}
