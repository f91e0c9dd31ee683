package main

type transferCommands struct{}

func (a *app) wireRecords() error { return nil }
