package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/size"
)

const (
	maxStateSize = 128 << 20
	// maxTemplateSize is four times what CloudFormation accepts.
	maxTemplateSize = 4 << 20

	showJSON = "pass terraform.tfstate, or what `terraform show -json` prints"
)

// FromFile reads Terraform state, the output of `terraform show -json` for a state
// or plan, a SAM or CloudFormation template, serverless.yml, firebase.json, or the
// CDK's cdk.out folder. It tells them apart by content. The config is to be written
// in dir.
func FromFile(path, dir string) (Draft, error) {
	d, err := fromPath(path, dir)
	if err == nil && len(d.Functions) == 0 {
		why := append([]string{path + " holds no function that is deployed from a zip"}, d.Notes...)
		return Draft{}, errors.New(strings.Join(why, "\n"))
	}
	d.noteWithheld()
	return d, err
}

func fromPath(path, dir string) (Draft, error) {
	if filepath.Base(path) == "cdk.json" {
		path = filepath.Join(filepath.Dir(path), "cdk.out")
	}
	switch {
	case isAssembly(path):
		return fromCDK(path, "", dir)
	case filepath.Base(path) == "cdk.out" && !isFile(path):
		return Draft{}, fmt.Errorf("%s holds no synthesized app; run `cdk synth` first", path)
	case isFile(path) && isAssembly(filepath.Dir(path)):
		return fromCDK(filepath.Dir(path), filepath.Base(path), dir)
	case isFolder(path):
		return Draft{}, fmt.Errorf("%s is a folder; name the tool's file in it, or run `fnwatch init` there", path)
	}
	data, err := yamlfile.ReadText(path, maxStateSize)
	if err != nil {
		return Draft{}, err
	}
	return fromData(path, data, dir)
}

func fromData(path string, data []byte, dir string) (Draft, error) {
	home, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Draft{}, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return Draft{}, err
	}
	data = withoutComments(path, data)
	switch ext := strings.ToLower(filepath.Ext(path)); {
	case ext == ".tf", bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return Draft{}, fmt.Errorf("%s: Terraform's own source and plan files cannot be read; %s", path, showJSON)
	case ext == ".ts", ext == ".js":
		return Draft{}, fmt.Errorf("%s: a config that is a program cannot be read; pass what `serverless print` prints", path)
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		var file terraformFile
		if err := json.Unmarshal(data, &file); err != nil {
			return Draft{}, jsonError(path, data, err)
		}
		if cmp.Or(file.TerraformVersion, file.FormatVersion) != "" || file.Version != 0 {
			// Paths in state start where Terraform ran: beside the file or, if
			// that was saved elsewhere, where the config goes.
			return fromTerraform(path, &file, []string{home, dir})
		}
	}

	if len(data) > maxTemplateSize {
		return Draft{}, fmt.Errorf("%s is over the limit of %s for a template; is it the right file?", path, size.Format(maxTemplateSize))
	}
	root, err := yamlfile.Parse(path, asYAML(data))
	switch {
	case err != nil:
		return Draft{}, err
	case root.Get("service") != nil:
		return fromServerless(path, root, home)
	case root.Get("Resources") != nil:
		return fromTemplate(root, home), nil
	case isFirebase(path, root):
		return fromFirebase(root, home), nil
	}
	return Draft{}, fmt.Errorf(`%s is not Terraform state, a template with "Resources", a serverless.yml with "service" or a firebase.json with "functions"`, path)
}

// readTree reads a YAML or JSON file that the imported one leads to.
func readTree(elem ...string) (*yamlfile.Node, error) {
	path := filepath.Join(elem...)
	data, err := yamlfile.ReadText(path, maxTemplateSize)
	if err != nil {
		return nil, err
	}
	return yamlfile.Parse(path, asYAML(withoutComments(path, data)))
}

// readSource returns a file of code. One that cannot be read, or is too large to
// have been written by hand, is empty.
func readSource(elem ...string) string {
	data, _ := yamlfile.ReadText(filepath.Join(elem...), maxSourceSize)
	return string(data)
}

// asYAML rewrites JSON without the escaped surrogate pairs that YAML lacks, and
// returns anything else as it is.
func asYAML(data []byte) []byte {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(data))
	if decoder.UseNumber(); !json.Valid(data) || decoder.Decode(&value) != nil {
		return data
	}
	data, _ = json.Marshal(value) // what was decoded always encodes
	return data
}

// jsonError gives the line, and not the decoder's message, which quotes content.
func jsonError(path string, data []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
		return fmt.Errorf("%s:%d: not valid JSON; check that the file is whole", path, line)
	}
	return fmt.Errorf("%s is JSON of a kind that cannot be read; %s", path, showJSON)
}
