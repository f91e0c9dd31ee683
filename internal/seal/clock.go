package seal

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"countersign/internal/id"
)

// clockWatch notices when the database's clock is set back, which gives new events ids that sealing has passed.
type clockWatch struct {
	mu     sync.Mutex
	shown  time.Time // by the database, at the last look
	looked time.Time // when that answer came, by this process's own steady clock
}

// rewindIfSetBack has sealing look again at every id that the clock can have given out since the last look.
func (c *clockWatch) rewindIfSetBack(ctx context.Context, pool *pgxpool.Pool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var now time.Time
	asked := time.Now()
	if err := pool.QueryRow(ctx, `SELECT clock_timestamp()`).Scan(&now); err != nil {
		return err
	}
	answered := time.Now()
	// Sealing allows for a second by itself. Before the first look, anything may have happened.
	if c.looked.IsZero() || now.Sub(c.shown) < asked.Sub(c.looked)-time.Second/2 {
		since := now.Add(-time.Minute)
		if !c.looked.IsZero() {
			since = since.Add(-answered.Sub(c.looked))
		}
		if _, err := pool.Exec(ctx, `UPDATE seals SET settled = least(settled, $1) WHERE settled IS NOT NULL`, id.Floor[id.Event](since)); err != nil {
			return err
		}
	}
	c.shown, c.looked = now, answered
	return nil
}
