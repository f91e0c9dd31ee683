package rule

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"

	"countersign/internal/change"
	"countersign/internal/fault"
)

// maxCost bounds one evaluation, in CEL's units. It leaves room to search the largest body.
const maxCost = 1_000_000

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("before", cel.DynType), cel.Variable("after", cel.DynType), cel.Variable("args", cel.DynType),
		cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(), ext.Strings(),
	)
})

// condition is compiled when a change first reaches it, so that reading many rules is cheap.
type condition struct{ program func() (cel.Program, error) }

func lazyCondition(source string) *condition {
	if source == "" {
		return nil
	}
	return &condition{sync.OnceValues(func() (cel.Program, error) { return compileCondition(source) })}
}

func (c *condition) eval(in *inputs) (bool, error) {
	program, err := c.program()
	if err != nil {
		return false, err
	}
	value, _, err := program.Eval(in)
	return value == types.True, err
}

func checkCondition(source string) error {
	if source == "" {
		return nil
	}
	if err := change.CheckText("when", source, MaxCondition); err != nil {
		return err
	}
	if _, err := compileCondition(source); err != nil {
		cause, _, _ := strings.Cut(err.Error(), " expecting {") // the rest lists every token of the grammar
		return fault.Invalid("when", "when is not a usable condition: %.300s. Write one over before, after or args, such as after.fields.total > 1000.", cause)
	}
	return nil
}

func compileCondition(source string) (cel.Program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("%s, at line %d, column %d", strings.TrimSuffix(first.Message, " (in container '')"),
			max(first.Location.Line(), 1), max(first.Location.Column(), 0)+1)
	}
	if !checked.OutputType().IsExactType(cel.BoolType) {
		return nil, errors.New("it must be true or false, so compare it with something")
	}
	ast.PreOrderVisit(checked.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if err == nil {
			err = checkMeaning(e)
		}
	}))
	if err != nil {
		return nil, err
	}
	return env.Program(checked, cel.CostLimit(maxCost), cel.EvalOptions(cel.OptOptimize))
}

var (
	documentParts   = []string{"path", "kind", "body", "fields", "status", "visibility"}
	textComparisons = []string{operators.Equals, operators.NotEquals, operators.In, overloads.StartsWith, overloads.EndsWith, overloads.Contains}
)

// checkMeaning refuses what compiles and yet could never be true: a part that records do not have,
// and a folded part compared with text that is not folded.
func checkMeaning(e ast.Expr) error {
	if part := partOf(e); part != "" && !slices.Contains(documentParts, part) {
		return fmt.Errorf("a record has no %s, only %s", part, strings.Join(documentParts, ", "))
	}
	if e.Kind() != ast.CallKind || !slices.Contains(textComparisons, e.AsCall().FunctionName()) {
		return nil
	}
	operands := slices.Clone(e.AsCall().Args())
	if e.AsCall().IsMemberFunction() {
		operands = append(operands, e.AsCall().Target())
	}
	if !slices.ContainsFunc(operands, func(e ast.Expr) bool { return isFolded(partOf(e)) }) {
		return nil
	}
	if last := operands[len(operands)-1]; last.Kind() == ast.ListKind {
		operands = last.AsList().Elements()
	}
	for _, operand := range operands {
		if text, ok := operand.AsLiteral().(types.String); ok && change.Fold(string(text)) != string(text) {
			return fmt.Errorf("paths, kinds, statuses and visibilities are compared in lower case, so write %q", change.Fold(string(text)))
		}
	}
	return nil
}

// partOf returns the x of before.x or after.x, and "" for any other expression.
func partOf(e ast.Expr) string {
	if e.Kind() != ast.SelectKind {
		return ""
	}
	if name := e.AsSelect().Operand().AsIdent(); name != "before" && name != "after" {
		return ""
	}
	return e.AsSelect().FieldName()
}

// isFolded reports the parts that a condition sees folded, so that no spelling gets round it.
func isFolded(part string) bool { return part != "" && part != "body" && part != "fields" }
