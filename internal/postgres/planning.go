package postgres

import (
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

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

// QueueIndexOrder has the rest of the transaction take its order from an index wherever one has it, whatever the statistics say.
func QueueIndexOrder(b *pgx.Batch) { b.Queue(`SELECT set_config('enable_sort', 'off', true)`) }

// QueueFreshPlans has the rest of the transaction planned for the values and the tables at hand.
func QueueFreshPlans(b *pgx.Batch) {
	b.Queue(`SELECT set_config('plan_cache_mode', 'force_custom_plan', true)`)
}
