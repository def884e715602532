package gcp

import (
	"strconv"
	"strings"
)

const megabyte = 1e6

var units = map[string]float64{
	"m": 1e-3, "": 1, "k": 1e3, "M": megabyte, "G": 1e9,
	"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30,
}

// quantity reads an amount such as "256Mi", "0.5" or "500m". Anything else is
// zero, which equals no real amount, and so is sent for Google to judge.
func quantity(text string) float64 {
	number := strings.TrimRight(text, "mkKMGi")
	n, _ := strconv.ParseFloat(number, 64)
	return n * units[text[len(number):]]
}

// derivedCPU returns the CPU that Google gives a function with that many bytes
// of memory and no setting of its own, or zero for a size that is not a standard one.
func derivedCPU(memory float64) float64 {
	for megabytes, cpu := range map[float64]float64{128: 0.0833, 256: 0.1666, 512: 0.3333, 1024: 0.5833, 2048: 1} {
		if memory == megabytes*units["M"] || memory == megabytes*units["Mi"] {
			return cpu
		}
	}
	return 0
}
