package gcp

import (
	"context"
	"net"
)

// WithDial returns options whose connections to clusters are made by dial.
func (o Options) WithDial(dial func(ctx context.Context, network, address string) (net.Conn, error)) Options {
	o.dial = dial
	return o
}
