package emulator

import (
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/google"
)

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// fromWebPage goes by headers that a browser adds and a page cannot remove. Sec-Fetch-Mode is not
// among them, as Node's fetch sends it too. The host gives away a name rebound to this machine.
func fromWebPage(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	ownName := isLoopback(host) || strings.HasSuffix(host, google.RunHost) // nobody can register a name under .localhost
	return r.Header.Get("Origin") != "" || r.Header.Get("Sec-Fetch-Site") != "" || !ownName
}

func (s *Server) authorized(r *http.Request) bool {
	// An AWS credential also picks the service, so a URL's signature must not vouch for it.
	if key := amazon.AccessKey(r); key != "" {
		return s.isSecret(key)
	}
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	return s.isSecret(token) || s.state.Signed(r, s.now())
}

func (s *Server) isSecret(text string) bool {
	return subtle.ConstantTimeCompare([]byte(text), []byte(s.Secret())) == 1
}

// refuse answers as each cloud does to bad credentials, so that SDKs do not retry.
func refuse(w http.ResponseWriter, r *http.Request) {
	const message = "The local cloud needs this project's secret, or a signed URL that has not expired. Use the environment that `fnwatch emulator` prints."
	if !forGoogle(r) {
		amazon.Refuse(w, r, message)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusUnauthorized)
	fmt.Fprintf(w, `{"error": {"code": 401, "status": "UNAUTHENTICATED", "message": %q}}`, message)
}
