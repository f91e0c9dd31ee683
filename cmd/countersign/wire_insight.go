package main

type insightCommands struct{}

func (a *app) wireInsight() error { return nil }
