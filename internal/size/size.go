// Package size is the one way in which fnwatch writes a number of bytes.
package size

import (
	"fmt"
	"strings"
)

// Format writes bytes in binary units, in which the clouds state their limits,
// with at most one decimal: "512 B", "1.5 KiB", "250 MiB".
func Format(bytes int64) string {
	value, units := float64(bytes), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for value >= 1023.95 && len(units) > 1 { // from here on it would round to 1024
		value, units = value/1024, units[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + " " + units[0]
}
