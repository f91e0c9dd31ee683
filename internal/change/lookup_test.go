package change_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestLookupGivesEachKeyItsOwnRows(t *testing.T) {
	db := pgtest.Open(t)
	countdown := change.NewLookup[int]("int", `SELECT n, $1::uuid FROM generate_series(1, $2::int) n ORDER BY n DESC`)
	org, other := id.New[id.Org](), id.New[id.Org]()
	asked := []struct {
		org  id.Org
		key  int
		want string
	}{{org, 2, "21"}, {org, 0, ""}, {other, 1, "1"}, {org, 3, "321"}, {org, 2, "21"}}
	var b pgx.Batch
	got := make([]string, len(asked))
	for i, a := range asked {
		countdown.Queue(&b, a.org, a.key, func(row pgx.Rows) error {
			var n int
			var in id.Org
			err := row.Scan(&n, &in)
			if got[i] += fmt.Sprint(n); in != a.org {
				t.Errorf("key %d was looked up in another org", i)
			}
			return err
		})
	}
	if err := db.People.SendBatch(t.Context(), &b).Close(); err != nil || b.Len() != 2 {
		t.Fatalf("%d statements, want one for each org: %v", b.Len(), err)
	}
	for i, a := range asked {
		if got[i] != a.want {
			t.Errorf("key %d found %q, want %q", i, got[i], a.want)
		}
	}
}
