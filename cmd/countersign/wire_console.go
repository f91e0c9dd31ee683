package main

import (
	"time"

	"github.com/alexedwards/scs/pgxstore"

	"countersign/internal/once"
	"countersign/web/console"
)

func (a *app) wireConsole() (err error) {
	a.console, err = console.New(console.Config{
		Sessions: pgxstore.NewWithCleanupInterval(a.db.People, 0), // each sign-in clears out the expired ones
		Forms:    once.NewStore(a.db.People),
		Accounts: a.accounts, Reader: a.reader, Gate: a.gate, BaseURL: a.baseURL, Log: a.log,
	})
	if err != nil {
		return err
	}
	a.sweep("forget-submissions", time.Minute, once.QueueForget)
	a.console.Mount(a.echo)
	a.console.MountAccess(a.minter, a.undoer)
	a.console.MountRecords(a.browser)
	a.console.MountReview(a.queue, a.undoer)
	return nil
}
