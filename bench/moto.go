package main

import (
	"context"
	"fmt"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"time"
)

// A moto is a running moto server, with a recording proxy in front of it.
type moto struct {
	recorder
	direct, proxied string
	stop            func()
}

func startMoto(ctx context.Context, p *project) (*moto, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	addr := free.Addr().String()
	free.Close()
	host, port, _ := net.SplitHostPort(addr)

	ctx, cancel := context.WithCancel(ctx)
	server := p.command(ctx, "moto_server", "-H", host, "-p", port)
	if err := server.Start(); err != nil {
		cancel()
		return nil, err
	}
	target := &url.URL{Scheme: "http", Host: addr}
	m := &moto{direct: target.String()}
	proxy := httptest.NewServer(m.wrap(httputil.NewSingleHostReverseProxy(target)))
	m.proxied = proxy.URL
	m.stop = func() {
		proxy.Close()
		cancel()
		_ = server.Wait() // It was killed.
	}
	if err := awaitListener(ctx, addr); err != nil {
		m.stop()
		return nil, fmt.Errorf("moto_server did not start: %w", err)
	}
	return m, nil
}

func awaitListener(ctx context.Context, addr string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			return conn.Close()
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(50 * time.Millisecond):
		}
	}
}
