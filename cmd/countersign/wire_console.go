package main

import "countersign/web/console"

func (a *app) wireConsole() (err error) {
	a.console, err = console.New(console.Config{
		Pool: a.db.People, Accounts: a.accounts, Reader: a.reader, Gate: a.gate, BaseURL: a.baseURL, Log: a.log,
	})
	if err != nil {
		return err
	}
	a.console.Mount(a.echo)
	a.console.MountAccess(a.minter, a.undoer)
	return nil
}
