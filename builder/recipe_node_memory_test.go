package builder_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
)

// This test is not parallel, as it weighs the whole process's heap.
func TestMemoryDoesNotGrowWithTheNumberOfBundledFunctions(t *testing.T) {
	const sourceSize, functions = 2 << 20, 6
	r := newRepo(t, texts{"big.js": `exports.text = "` + strings.Repeat("x", sourceSize) + `";`})
	heapAfter := func(from, to int) int {
		for i := from; i < to; i++ {
			src := fmt.Sprint("fn", i)
			r.save(src+"/index.js", `exports.handler = () => require("../big.js");`)
			r.build(r.spec(src, builder.Node{}, nodeLambda))
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties sync.Pools
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	early := heapAfter(0, 2)
	if growth := heapAfter(2, functions) - early; growth > (functions-2)*sourceSize {
		t.Errorf("%d more functions hold %d MB more, so each keeps its source", functions-2, growth>>20)
	}
	first := r.spec("fn0", builder.Node{}, nodeLambda)
	r.holds(r.text(r.edit(first, "fn0/index.js", `exports.handler = () => "edited";`), "index.js"), "edited")
}
