package state

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	expiresParam   = "Expires"
	signatureParam = "Signature"
)

// SignURL returns a URL, on the host that r was sent to, which allows one method on one path
// without the secret until it expires. The path is not escaped, and query may be nil.
func (s *Store) SignURL(r *http.Request, method, path string, query url.Values, expires time.Time) string {
	signed := url.Values{expiresParam: {strconv.FormatInt(expires.Unix(), 10)}}
	maps.Copy(signed, query)
	signed.Set(signatureParam, s.signature(method, path, signed))
	return (&url.URL{Scheme: "http", Host: r.Host, Path: path, RawQuery: signed.Encode()}).String()
}

// Signed reports whether r uses, unaltered and in time, a URL from [Store.SignURL].
func (s *Store) Signed(r *http.Request, now time.Time) bool {
	query := r.URL.Query()
	given := query.Get(signatureParam)
	query.Del(signatureParam)
	expires, err := strconv.ParseInt(query.Get(expiresParam), 10, 64)
	return err == nil && now.Unix() <= expires &&
		hmac.Equal([]byte(given), []byte(s.signature(r.Method, r.URL.Path, query)))
}

func (s *Store) signature(method, path string, query url.Values) string {
	mac := hmac.New(sha256.New, []byte(s.secret))
	fmt.Fprintf(mac, "%s %q %s", method, path, query.Encode())
	return hex.EncodeToString(mac.Sum(nil))
}
