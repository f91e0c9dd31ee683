package main

type administrationFlags struct{}

type accountAdminCommands struct{}

func (a *app) wireAdministration() error { return nil }
