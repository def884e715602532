package emulator

import (
	"cmp"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon"
)

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// fromWebPage goes by headers that a browser adds and a page cannot remove. Sec-Fetch-Mode is not
// among them, as Node's fetch sends it too. The host gives away a name rebound to this machine.
func fromWebPage(r *http.Request) bool {
	return r.Header.Get("Origin") != "" || r.Header.Get("Sec-Fetch-Site") != "" ||
		!isLoopback((&url.URL{Host: r.Host}).Hostname())
}

func (s *Server) authorized(r *http.Request) bool {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	presented := cmp.Or(amazon.AccessKey(r), token)
	return subtle.ConstantTimeCompare([]byte(presented), []byte(s.Secret())) == 1 || s.state.Signed(r, s.now())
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
