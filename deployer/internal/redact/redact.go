// Package redact keeps environment values and signed URLs out of cloud errors.
package redact

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

// Mask stands in for a value that is not shown.
const Mask = "****"

// minSecret is the length from which a value is masked. Shorter ones, such as
// "true" or "dev", would blank out ordinary words.
const minSecret = 8

var (
	anyURL = lazy.Regexp(`https?://[^\s"'<>]+`)
	// A signature travels in the query; other queries, as on a build log's
	// address, are worth keeping.
	signature = lazy.Regexp(`(?i)\?.*(sig|token|credential|accessid|accesskey)`)
)

// Text returns s without the secrets, also where a message quotes them, and
// without signed URLs.
func Text(s string, secrets []string) string {
	var forms []string
	for _, secret := range secrets {
		if len(secret) < minSecret {
			continue
		}
		escaped, _ := json.Marshal(secret) // a string always marshals
		quoted := strconv.Quote(secret)
		forms = append(forms, secret, string(escaped[1:len(escaped)-1]), quoted[1:len(quoted)-1])
	}
	// Longest first, so that a secret inside another does not leave the rest showing.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, form := range forms {
		s = strings.ReplaceAll(s, form, Mask)
	}
	return anyURL().ReplaceAllStringFunc(s, func(url string) string {
		if signature().MatchString(url) {
			return "(signed URL)"
		}
		return url
	})
}
