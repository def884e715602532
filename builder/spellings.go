package builder

import (
	"fmt"
	"path"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/fnwatch/fnwatch/builder/internal/pack"
)

// spellingWarnings names the project's files that another machine's disk would
// spell differently, or could not hold side by side. The digest would differ there.
func spellingWarnings(members []pack.Member) (warnings []string) {
	const shown = 5
	warn := func(format string, args ...any) {
		if len(warnings) < shown {
			warnings = append(warnings, fmt.Sprintf(format, args...))
		}
	}
	spelled := map[string]string{}
	for i := range members {
		if inPackagesFolder(members[i].Name) {
			continue
		}
		for name := members[i].Name; name != "."; name = path.Dir(name) {
			composed := norm.NFC.String(name)
			key := strings.ToLower(composed)
			other, met := spelled[key]
			if met && other != name && path.Dir(other) == path.Dir(name) {
				warn("%s and %s differ only in letter case or in how an accent is encoded, so a Mac or Windows checkout keeps only one; rename one", other, name)
			}
			if other == name {
				break
			}
			if spelled[key] = name; !met && !norm.NFC.IsNormalString(path.Base(name)) {
				warn("%s has an accent in the decomposed form that Macs write, so code that names it may not find it, and other checkouts get another digest; rename it", name)
			}
		}
	}
	return warnings
}
