package main

type connectCommands struct{}

func (a *app) wireConnect() error { return nil }
