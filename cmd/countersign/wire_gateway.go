package main

type gatewayFlags struct{}

func (a *app) wireGateway() error { return nil }
