package signed

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fnwatch/fnwatch/deployer"
)

func TestACustomEndpointCannotSendADownloadToAnotherHost(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	// The same machine, under a name that is not the endpoint's.
	elsewhere := strings.Replace(other.URL, "127.0.0.1", "localhost", 1) + "/zip?signature=secret"
	endpoint := httptest.NewServer(http.RedirectHandler(elsewhere, http.StatusFound))
	defer endpoint.Close()

	for _, address := range []string{elsewhere, endpoint.URL} {
		err := Client{Endpoint: endpoint.URL}.Download(t.Context(), address, io.Discard)
		if !errors.Is(err, deployer.ErrNoDownload) || strings.Contains(err.Error(), "secret") || reached.Load() {
			t.Errorf("%s: err = %v, reached = %v", address, err, reached.Load())
		}
	}
}

func TestAHostThatDoesNotAnswerIsNamed(t *testing.T) {
	blocked := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer blocked.Close()
	err := Client{}.Download(t.Context(), blocked.URL+"/zip?signature=secret", io.Discard)
	if !errors.Is(err, deployer.ErrUnreachable) || !strings.Contains(err.Error(), blocked.Listener.Addr().String()) || strings.Contains(err.Error(), "secret") {
		t.Errorf("err = %v", err)
	}
}
