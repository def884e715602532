package gcp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	megabyte = 1e6
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

var units = map[string]float64{
	"m": 1e-3, "": 1, "k": 1e3, "M": megabyte, "G": 1e9,
	"Ki": 1 << 10, "Mi": mebibyte, "Gi": gibibyte,
}

// quantity reads an amount such as "256Mi", "0.5" or "500m". Anything else is
// zero, which equals no real amount, and so is sent for Google to judge.
func quantity(text string) float64 {
	number := strings.TrimRight(text, "mkKMGi")
	n, _ := strconv.ParseFloat(number, 64)
	return n * units[text[len(number):]]
}

// showMemory and showCPU spell equal amounts alike.
func showMemory(text string) string {
	switch bytes := quantity(text); {
	case bytes == 0:
	case math.Mod(bytes, megabyte) == 0:
		return fmt.Sprintf("%gM", bytes/megabyte)
	case math.Mod(bytes, mebibyte) == 0:
		return fmt.Sprintf("%gMi", bytes/mebibyte)
	}
	return text
}

func showCPU(text string) string {
	if quantity(text) == 0 {
		return text
	}
	return fmt.Sprint(math.Round(quantity(text)*1000) / 1000) // Cloud Run counts thousandths
}

// seconds spells a duration as Google does, and leaves zero out.
func seconds(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return fmt.Sprintf("%ds", d/time.Second)
}

// derivedCPU returns the CPU that a generation 2 function gets with that many bytes
// of memory and no setting of its own.
func derivedCPU(memory float64) float64 {
	for i, cpu := range []float64{0.0833, 0.1666, 0.3333, 0.5833, 1, 2, 2, 4} {
		if memory <= float64(int64(128*mebibyte)<<i) {
			return cpu
		}
	}
	return 8
}

// machines lists the memory that Cloud Run allows with each amount of CPU. The
// first two also stand for the fractions between them and the next.
var machines = []struct{ cpu, least, most float64 }{
	{0.08, 128 * mebibyte, 512 * mebibyte}, {0.5, 128 * mebibyte, gibibyte},
	{1, 128 * mebibyte, 4 * gibibyte}, {2, 128 * mebibyte, 8 * gibibyte},
	{4, 2 * gibibyte, 16 * gibibyte}, {6, 4 * gibibyte, 24 * gibibyte}, {8, 4 * gibibyte, 32 * gibibyte},
}

// checkMachine refuses what Cloud Run would, which on generation 2 is only after the build.
func checkMachine(s settings, generation int) error {
	memory := quantity(cmp.Or(s.memory, defaultsOf[generation].memory))
	cpu := cmp.Or(quantity(s.cpu), defaultCPU(generation, memory))
	var enough float64
	for _, m := range machines {
		if memory < m.least || memory > m.most || (m.cpu < 1 && s.concurrency > 1) {
			continue
		}
		if cpu == m.cpu || (m.cpu < cpu && cpu < 1) {
			return nil
		}
		enough = cmp.Or(enough, m.cpu)
	}
	shown := showMemory(fmt.Sprintf("%.0f", memory))
	switch {
	case enough == 0:
		return errors.New("memory is " + shown + `, and Cloud Run takes from 128Mi to 32Gi; correct "memory:"`)
	case cpu < 1 && s.concurrency > 1:
		return fmt.Errorf(`a concurrency of %d needs a whole CPU, and the function would have %g; set "cpu: %g", or "concurrency: 1"`, s.concurrency, cpu, enough)
	}
	return fmt.Errorf(`%s of memory cannot go with %g CPU on Cloud Run; set "cpu: %g"`, shown, cpu, enough)
}

func defaultCPU(generation int, memory float64) float64 {
	if generation == onRun {
		return 1
	}
	return derivedCPU(memory)
}
