//go:build peers && unix

package runner

import (
	"io"
	"testing"
)

func TestASpareWaitsForItsBriefingAfterImportingAModule(t *testing.T) {
	// The first line is printed from inside the wait, just before the input is read.
	const shim = `import("node:process").then(() => {
  const read = fs.readFileSync;
  fs.readFileSync = (...args) => (console.log("waiting"), read(...args));
  awaitBriefing();
  console.log(process.env.NOTE);
});`
	node := must(findNode(t.Context()))
	spare := must(newRunner(t, Options{}).start(command{Path: node.Path, Args: []string{"-e", nodeScript(shim)}, Dir: t.TempDir(), Shim: true}))
	lines := make(chan string, maxEarly)
	spare.output.sendTo(func(line Line) { lines <- line.Text })
	equal(t, "first line", <-lines, "waiting")
	_, _ = io.WriteString(spare.input, `{"env": {"NOTE": "briefed"}}`) // A spare that has failed says why below.
	spare.input.Close()
	equal(t, "second line", <-lines, "briefed")
}
