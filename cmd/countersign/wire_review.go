package main

type reviewCommands struct {
	Review reviewCommand `cmd:"" help:"List, read, approve and reject Requests."`
}

func (a *app) wireReview() error {
	a.console.MountReview(a.queue, a.undoer)
	return nil
}
