package postgres

import (
	"strconv"
	"strings"
)

// Where builds a filter from only the conditions in use, so that each combination gets a plan of its own.
type Where struct {
	conditions []string
	args       []any
}

// And adds a condition. Each ? in it stands for the next of args.
func (w *Where) And(condition string, args ...any) {
	for _, arg := range args {
		condition = strings.Replace(condition, "?", w.Arg(arg), 1)
	}
	w.conditions = append(w.conditions, "("+condition+")")
}

// AndIf adds the condition if it is wanted.
func (w *Where) AndIf(wanted bool, condition string, args ...any) {
	if wanted {
		w.And(condition, args...)
	}
}

// Arg adds an argument and returns its placeholder.
func (w *Where) Arg(arg any) string {
	w.args = append(w.args, arg)
	return "$" + strconv.Itoa(len(w.args))
}

// SQL is the conditions joined by AND.
func (w *Where) SQL() string { return strings.Join(w.conditions, " AND ") }

// Args is every argument added so far. Call it after the last Arg.
func (w *Where) Args() []any { return w.args }
