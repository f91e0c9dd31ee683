package rule

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
	"countersign/internal/fault"
)

// Operator is how the form's field is compared with its value.
type Operator string

// The operators.
const (
	Is         Operator = "is"
	IsNot      Operator = "is_not"
	Above      Operator = "is_more_than"
	AtLeast    Operator = "is_at_least"
	Below      Operator = "is_less_than"
	AtMost     Operator = "is_at_most"
	Contains   Operator = "contains"
	StartsWith Operator = "starts_with"
	EndsWith   Operator = "ends_with"
)

// Operators lists the operators in the order that a form offers them.
var Operators = []Operator{Is, IsNot, Above, AtLeast, Below, AtMost, Contains, StartsWith, EndsWith}

// Label is the operator's name on a page.
func (o Operator) Label() string { return strings.ReplaceAll(string(o), "_", " ") }

var (
	symbols = map[Operator]string{Is: "==", IsNot: "!=", Above: ">", AtLeast: ">=", Below: "<", AtMost: "<="}
	methods = map[Operator]string{Contains: "contains", StartsWith: "startsWith", EndsWith: "endsWith"}

	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// CEL takes none of these after a dot.
	keywords = []string{"true", "false", "null", "in"}
	date     = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)
)

// Condition writes the CEL that compares a field with a value, which stays a literal whatever it holds.
//
// The field is dotted, as in after.fields.total, before.status or args.to; a bare total or status is
// the record's after the change. The value is a number, true, false or null if it spells one, and
// otherwise text; double quotes make it text in any case.
func Condition(field string, operator Operator, value string) (string, error) {
	steps, err := parseField(field)
	if err != nil {
		return "", err
	}
	if operator, err = change.OneOf("operator", operator, Operators); err != nil {
		return "", err
	}
	if err := change.CheckText("value", value, MaxCondition/4); err != nil {
		return "", err
	}
	value = strings.TrimSpace(value)
	text, part := value, ""
	if steps[0] != "args" {
		part = steps[1]
	}
	if strings.HasPrefix(value, `"`) && json.Unmarshal([]byte(value), &text) != nil {
		text = value
	}
	if isFolded(part) {
		text = change.Fold(text)
	}
	literal := strconv.Quote(text)
	if method, ok := methods[operator]; ok {
		return selector(steps) + "." + method + "(" + literal + ")", nil
	}
	if part == "" || part == "fields" {
		if scalar, ok := scalarLiteral(value); ok {
			literal = scalar
		} else if operator != Is && operator != IsNot && text == value && !date.MatchString(value) {
			return "", fault.Invalid("value", "value must be a plain number such as 1000 or 99.50, a date such as 2027-01-31, or text in double quotes.")
		}
	}
	return selector(steps) + " " + symbols[operator] + " " + literal, nil
}

func parseField(field string) ([]string, error) {
	if err := change.CheckText("field", field, change.MaxPath); err != nil {
		return nil, err
	}
	steps := strings.Split(field, ".")
	for i := range steps {
		if steps[i] = strings.TrimSpace(steps[i]); steps[i] == "" {
			return nil, fault.Invalid("field", "field must be a name such as total, after.fields.total or args.to.")
		}
	}
	if !slices.Contains([]string{"before", "after", "args"}, strings.ToLower(steps[0])) || len(steps) == 1 {
		steps = slices.Insert(steps, 0, "after")
	}
	if steps[0] = strings.ToLower(steps[0]); steps[0] == "args" {
		return steps, nil
	}
	if part := strings.ToLower(steps[1]); slices.Contains(documentParts, part) && (part == "fields") == (len(steps) > 2) {
		steps[1] = part
		return steps, nil
	}
	return slices.Insert(steps, 1, "fields"), nil
}

func selector(steps []string) string {
	var cel strings.Builder
	cel.WriteString(steps[0])
	for _, step := range steps[1:] {
		if identifier.MatchString(step) && !slices.Contains(keywords, step) {
			cel.WriteString("." + step)
		} else {
			cel.WriteString("[" + strconv.Quote(step) + "]")
		}
	}
	return cel.String()
}

func scalarLiteral(value string) (string, bool) {
	if word := strings.ToLower(value); word == "true" || word == "false" || word == "null" {
		return word, true
	}
	if raw := jsontext.Value(value); raw.Kind() != '0' || !raw.IsValid() {
		return "", false
	}
	switch n := number(value).(type) {
	case uint64:
		return fmt.Sprintf("%du", n), true
	case float64:
		if !strings.ContainsAny(value, ".eE") {
			value += ".0"
		}
		return value, !math.IsInf(n, 0)
	default:
		return fmt.Sprint(n), true
	}
}
