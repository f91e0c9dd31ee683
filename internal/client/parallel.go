package client

import "net/http"

// Parallel returns a copy of the client that keeps a connection open for each of n calls at once.
func (c *Client) Parallel(n int) *Client {
	parallel, httpClient := *c, *c.HTTP
	if usual, ok := http.DefaultTransport.(*http.Transport); ok && httpClient.Transport == nil {
		transport := usual.Clone()
		transport.MaxIdleConnsPerHost, httpClient.Transport = n, transport
	}
	parallel.HTTP = &httpClient
	return &parallel
}
