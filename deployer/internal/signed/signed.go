// Package signed follows the signed URLs that a cloud hands out.
package signed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/size"
)

// maxDownload is above any package that either cloud accepts.
const maxDownload = 1 << 30

// ErrOtherHost is the refusal to leave a custom endpoint.
var ErrOtherHost = errors.New("its address is on another host than the custom endpoint")

// Client sends requests that carry no credentials but their own signature.
type Client struct {
	// Endpoint is the custom endpoint in use, if any. URLs on other hosts are
	// then refused, so that a mock cannot send fnwatch to the real cloud.
	Endpoint string
	// Transport, if not nil, carries the SDK's own TLS and proxy settings.
	Transport http.RoundTripper
}

// Transfer bounds an upload or a download, so that a stalled one does not hold its
// function for ever. The time is enough for 250 MB at a megabit a second.
func Transfer(ctx context.Context) (context.Context, context.CancelFunc) {
	const limit = 35 * time.Minute
	return context.WithTimeoutCause(ctx, limit, deployer.Errorf(deployer.ErrTransient, "the transfer had not ended after %v", limit))
}

// Do sends req. Its errors do not hold the URL.
func (c Client) Do(req *http.Request) (*http.Response, error) {
	if err := c.check(req.URL); err != nil {
		return nil, err
	}
	client := http.Client{Transport: c.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		if req.Context().Err() != nil {
			return nil, context.Cause(req.Context())
		}
		return nil, deployer.Errorf(deployer.ErrUnreachable, "%s did not answer (%v); if a proxy or firewall blocks that host, allow it", req.URL.Host, urlErr.Err)
	}
	return resp, err
}

// Download copies the content at address to w.
func (c Client) Download(ctx context.Context, address string, w io.Writer) error {
	ctx, cancel := Transfer(ctx)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || req.URL.Host == "" {
		return deployer.Errorf(deployer.ErrNoDownload, "the cloud gave no address for it")
	}
	resp, err := c.Do(req)
	if errors.Is(err, ErrOtherHost) {
		return deployer.Errorf(deployer.ErrNoDownload, "%v", err)
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		kind := deployer.ErrNoDownload
		if resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests {
			kind = deployer.ErrTransient
		}
		return deployer.Errorf(kind, "the download answered %s", resp.Status)
	}
	n, err := io.Copy(w, io.LimitReader(networkReader{ctx, resp.Body}, maxDownload))
	if n == maxDownload {
		return fmt.Errorf("the deployed package is over %s", size.Format(maxDownload))
	}
	return err
}

func (c Client) check(u *url.URL) error {
	if c.Endpoint == "" {
		return nil
	}
	if endpoint, err := url.Parse(c.Endpoint); err != nil || endpoint.Hostname() != u.Hostname() {
		return ErrOtherHost
	}
	return nil
}

// networkReader tells a broken connection, which is worth retrying, from a
// failure of the writer that it is copied to.
type networkReader struct {
	ctx  context.Context
	body io.Reader
}

func (r networkReader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = interrupted(r.ctx, err)
	}
	return n, err
}

func interrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return deployer.Errorf(deployer.ErrTransient, "the transfer broke off: %v", err)
}
