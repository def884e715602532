package importer

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
)

func TestDeployedFunctionsOnBothClouds(t *testing.T) {
	seen := deployer.Observed{Runtime: "python312", Handler: "make", URL: "https://MARKER", Warnings: []string{"MARKER"}}
	dir := folder(t, map[string]string{"thumbs/main.py": ""})
	d := Draft{GCPProject: "shop"}
	d.AddDeployed(deployer.Target{Cloud: builder.GCP, Region: "europe-west1", Name: "thumbs"}, seen, &Download{Dir: filepath.Join(dir, "thumbs")})
	d.AddDeployed(deployer.Target{Cloud: builder.AWS, Region: "eu-west-1", Name: "thumbs"}, deployer.Observed{}, nil)
	text, _ := written(t, d, dir)
	golden(t, "deployed", text)
}

func TestImportedTextStaysText(t *testing.T) {
	for _, text := range []string{
		"${HOME}", "$$", "null", "1.10", "a: b #c", "*a", "!a", `"a'`, "a\n    role: admin", "a\u2028b\x1b[2J", "é 🚀",
	} {
		dir := t.TempDir()
		d := Draft{
			AWSProfile: text, Notes: []string{text},
			Functions: []Function{{Key: text, Cloud: builder.AWS, Name: "api", Src: text, Handler: text, Exclude: []string{text}}},
		}
		_, c := written(t, d, dir)
		f := c.Functions[0]
		equal(t, []string{text, filepath.Join(dir, text), text, text}, []string{c.AWS.Profile, f.Build.Src, f.Build.Platform.Handler, f.Build.Exclude[0]})
		equal(t, deployer.Settings{Handler: &text}, f.Deploy.Settings)
	}
}

func TestNotesCannotSteerATerminal(t *testing.T) {
	d, err := fromData("a", []byte(`Resources: {"a\e[2J\n": {Type: "AWS::CloudFormation::Stack"}}`), ".")
	if err != nil || len(d.Notes) != 1 || strings.ContainsAny(d.Notes[0], "\x1b\n") {
		t.Errorf("got %q, %v", d.Notes, err)
	}
}

func TestExistingConfigIsNeitherReplacedNorShadowed(t *testing.T) {
	for _, name := range []string{"fnwatch.yaml", "fnwatch.yml"} {
		dir := folder(t, map[string]string{name: "mine"})
		if err := (Draft{Functions: []Function{{}}}).Write(filepath.Join(dir, "fnwatch.yaml")); !errors.Is(err, fs.ErrExist) {
			t.Errorf("beside %s, got %v", name, err)
		}
		equal(t, map[string]string{name: "mine"}, contents(t, dir))
	}
}
