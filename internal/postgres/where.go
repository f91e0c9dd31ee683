package postgres

import (
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// Where builds a filter from only the conditions in use, so that each combination gets a plan of its own.
type Where struct {
	conditions []string
	args       []any
}

// OrgFirst starts the filter of an org's plain list, whose order must start with the same column. The org is $1.
// Given "=", the planner may walk every org's rows by id. This leaves it only the org's own index, so its plan is safe to keep.
func OrgFirst(column string, org pgtype.UUIDValuer) *Where {
	where := new(Where)
	where.And(column+" = ANY (ARRAY[?::uuid])", org)
	return where
}

// Limit ends a query whose best plan is the same for all its arguments. PostgreSQL keeps that plan,
// which it does not where the limit is an argument, and planning a page takes longer than reading it.
func Limit(rows int) string { return " LIMIT " + strconv.Itoa(rows) }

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
