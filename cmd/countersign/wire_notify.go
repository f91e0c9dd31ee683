package main

type notifyFlags struct{}

func (a *app) wireNotify() error { return nil }
