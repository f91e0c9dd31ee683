package postgres

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
)

// Fusable starts the SQL of a write that returns nothing, and neither reads nor writes a row that a fusable neighbour writes.
const Fusable = "/* fusable */ "

// maxFusedArguments bounds the number of different statements that fusing can make.
const maxFusedArguments = 80

// Fuse joins each run of fusable writes into one statement. PostgreSQL spends about as long
// on starting and ending a small statement as on its work.
func Fuse(b *pgx.Batch) {
	fused := b.QueuedQueries[:0]
	for _, next := range b.QueuedQueries {
		if n := len(fused); n > 0 && joinable(fused[n-1], next) {
			last := fused[n-1]
			last.SQL = join(pair{last.SQL, next.SQL, len(last.Arguments)})
			last.Arguments = append(last.Arguments, next.Arguments...)
		} else {
			fused = append(fused, next)
		}
	}
	b.QueuedQueries = fused
}

// joinable reports whether next can become a WITH clause of last, which takes that it has none of its own.
func joinable(last, next *pgx.QueuedQuery) bool {
	return strings.HasPrefix(last.SQL, Fusable) && strings.HasPrefix(next.SQL, Fusable) && !strings.HasPrefix(next.SQL, Fusable+"WITH ") &&
		len(last.Arguments)+len(next.Arguments) <= maxFusedArguments
}

type pair struct {
	first, second string
	offset        int // how many arguments the first has
}

var (
	placeholder = regexp.MustCompile(`\$\d+`)
	joined      = struct {
		sync.Mutex
		sql map[pair]string
	}{sql: map[pair]string{}}
)

func join(p pair) string {
	joined.Lock()
	defer joined.Unlock()
	if sql, ok := joined.sql[p]; ok {
		return sql
	}
	second := placeholder.ReplaceAllStringFunc(strings.TrimPrefix(p.second, Fusable), func(name string) string {
		n, _ := strconv.Atoi(name[1:]) // it is digits
		return "$" + strconv.Itoa(n+p.offset)
	})
	first := strings.TrimPrefix(p.first, Fusable)
	if clauses, ok := strings.CutPrefix(first, "WITH "); ok {
		first = ", " + clauses
	}
	joined.sql[p] = Fusable + "WITH fused" + strconv.Itoa(p.offset) + " AS (" + second + ") " + first
	return joined.sql[p]
}
