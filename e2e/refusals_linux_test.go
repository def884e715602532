package e2e_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

// BenchmarkRefusal measures the time and the peak memory of the process that turns
// down an input over each stated limit.
func BenchmarkRefusal(b *testing.B) {
	laughs, many := "x-0: &a0 [x, x, x, x, x, x, x, x, x]\n", "functions:\n"
	for i := 1; i < 12; i++ {
		laughs += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for i := range 5001 {
		many += fmt.Sprintf("  f%d: {src: api}\n", i)
	}
	config := func(text string) func(*project) { return func(p *project) { p.write("fnwatch.yaml", text) } }
	sparse := func(name string) func(*project) {
		return func(p *project) {
			p.write(name, "x")
			check(p.t, os.Truncate(p.path(name), 10<<30))
		}
	}
	for _, limit := range []struct {
		name    string
		prepare func(*project)
		says    string
	}{
		{"config size", sparse("fnwatch.yaml"), "over the limit"},
		{"anchors", config(laughs + adopt + "    exclude: *a11\n"), "MiB"},
		{"functions", config(many), "over the limit"},
		{"files", (*project).fanOut, "more than 200000 files"},
		{"bytes", sparse("api/huge.bin"), "250"},
		{"zip bomb", func(p *project) {
			p.write("fnwatch.yaml", "functions: {api: {src: api.zip}}")
			p.write("api.zip", string(zipBomb(p.t, 8<<30)))
		}, "api.zip"},
	} {
		b.Run(limit.name, func(b *testing.B) {
			p := newProject(b, nil, api(adopt))
			limit.prepare(p)
			var peak int64
			for b.Loop() {
				build := p.command(b.Context(), "build")
				contains(b, capture(b, build).stderr, limit.says)
				peak = max(peak, build.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			}
			b.ReportMetric(float64(peak)*1024/1e6, "peak-MB")
		})
	}
}
