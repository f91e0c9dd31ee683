package main

type reviewCommands struct{}

func (a *app) wireReview() error { return nil }
