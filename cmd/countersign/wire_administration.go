package main

type administrationFlags struct{}

type accountAdminCommands struct{}

func (a *app) wireAdministration() error {
	a.api.MountRules()
	a.api.MountFolders()
	a.api.MountKinds()
	a.api.MountMembers()
	return nil
}
