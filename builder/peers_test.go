//go:build peers

package builder_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func (s *site) tool(dir, name string, args ...string) string {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), name, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", name, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestUnzipAndPythonAcceptTheZip(t *testing.T) {
	s := newSite(t, goldenTree())
	path := s.zipOf(s.built().Code).Path
	s.tool(s.dir, "unzip", "-t", path)
	const script = `import sys, zipfile
z = zipfile.ZipFile(sys.argv[1])
print(z.testzip(), {i.date_time for i in z.infolist()}, oct(z.getinfo("bootstrap").external_attr >> 16), ascii(z.namelist()[-2]))`
	same(t, s.tool(s.dir, "python3", "-c", script, path), `None {(2000, 1, 1, 0, 0, 0)} 0o100755 'na\xefve caf\xe9.txt'`)
}

func TestInfoZipOfTheSameFolderHasTheSameDigest(t *testing.T) {
	s := newSite(t, goldenTree())
	s.tool(s.spec.Src, "chmod", "-R", "a+rx", ".")
	s.tool(s.spec.Src, "zip", "-qry1", s.at("z.zip"), ".")
	same(t, s.opened(s.at("z.zip")).Entries(), s.built().Code.Entries())
}

func TestPnpmTreeLoadsOnceUnzippedElsewhere(t *testing.T) {
	s := newSite(t, pnpmTree())
	elsewhere := t.TempDir()
	s.tool(elsewhere, "unzip", s.zipOf(s.built().Code).Path)
	same(t, s.tool(elsewhere, "node", filepath.Join(elsewhere, "index.js")), "ab")
}
