package config

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

type (
	driftPolicy  string
	architecture string
	generation   string
	recipeType   string
	format       string
	fileLoader   string
)

const (
	overwriteDrift driftPolicy = "overwrite"

	noRecipe      recipeType = "none"
	nodeRecipe    recipeType = "node"
	pythonRecipe  recipeType = "python"
	goRecipe      recipeType = "go"
	commandRecipe recipeType = "command"
)

// enums lists the values of each type that has only a few.
var enums = map[reflect.Type][]string{
	reflect.TypeFor[builder.Cloud]():       spell(builder.AWS, builder.GCP),
	reflect.TypeFor[deployer.Tracing]():    spell(deployer.TracingActive, deployer.TracingPassThrough),
	reflect.TypeFor[deployer.Ingress]():    spell(deployer.IngressAll, deployer.IngressInternal, deployer.IngressInternalAndGCLB),
	reflect.TypeFor[deployer.RecordMode](): spell(deployer.RecordAuto, deployer.RecordAlways, deployer.RecordNever),
	reflect.TypeFor[driftPolicy]():         spell("stop", overwriteDrift),
	reflect.TypeFor[recipeType]():          spell(noRecipe, nodeRecipe, pythonRecipe, goRecipe, commandRecipe),
	reflect.TypeFor[architecture]():        {"x86_64", "arm64"},
	reflect.TypeFor[generation]():          spell("1", "2", runGeneration),
	reflect.TypeFor[deployer.Egress]():     spell(deployer.EgressPrivate, deployer.EgressAll),
	reflect.TypeFor[payload]():             {"v1", "v2"},
	reflect.TypeFor[format]():              {"cjs", "esm"},
	reflect.TypeFor[Check]():               spell(CheckStatic, CheckLoad, CheckNone),
	reflect.TypeFor[fileLoader]():          {"text", "file", "copy", "binary", "base64", "dataurl", "json", "js", "jsx", "ts", "tsx", "css", "empty"},
}

// spell converts values to plain strings.
func spell[T ~string](values ...T) []string {
	var texts []string
	for _, v := range values {
		texts = append(texts, string(v))
	}
	return texts
}

var dropSeparators = strings.NewReplacer("_", "", "-", "")

// choose finds text among choices, so that PassThrough is pass_through.
func choose(text string, choices []string) (string, error) {
	for _, choice := range choices {
		if strings.EqualFold(dropSeparators.Replace(text), dropSeparators.Replace(choice)) {
			return choice, nil
		}
	}
	last := len(choices) - 1
	return "", fmt.Errorf("must be %s or %s", strings.Join(choices[:last], ", "), choices[last])
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

func parseCount(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 0 {
		return 0, errors.New("must be a whole number, 0 or more")
	}
	return n, nil
}

// A parser is a type that reads itself from a scalar. Its error completes a
// sentence that starts with the key, and does not quote the text.
type parser interface{ parse(text string) error }

// script is shell or JavaScript code, in which ${…} is the language's own.
type script string

// lowerCase is a name that is only ever in lower case.
type lowerCase string

func (l *lowerCase) parse(text string) error {
	*l = lowerCase(strings.ToLower(text))
	return nil
}

// region is safe to put in a host name or a URL's path.
type region string

var regionSyntax = lazy.Regexp(`^[A-Za-z0-9-]*$`)

func (r *region) parse(text string) error {
	if !regionSyntax().MatchString(text) {
		return errors.New("must be a region's id, such as eu-west-1 or europe-west1")
	}
	*r = region(strings.ToLower(text))
	return nil
}

// bucket is a bucket's bare name, though it may be written as a URL.
type bucket string

var bucketSyntax = lazy.Regexp(`^(?:s3://|gs://)?([\w.-]*)/?$`)

func (b *bucket) parse(text string) error {
	m := bucketSyntax().FindStringSubmatch(text)
	if m == nil {
		return errors.New("must be a bucket's name, without a path")
	}
	*b = bucket(m[1])
	return nil
}

// account is an AWS account id. The console shows it with dashes.
type account string

var accountSyntax = lazy.Regexp(`^\d{4}-?\d{4}-?\d{4}$`)

func (a *account) parse(text string) error {
	// Empty is refused too: a variable that came out blank must not lift the pin.
	if !accountSyntax().MatchString(text) {
		return errors.New("must be the account's 12 digits")
	}
	*a = account(strings.ReplaceAll(text, "-", ""))
	return nil
}

// filePath is slash-separated, however it was written.
type filePath string

func (p *filePath) parse(text string) error {
	*p = filePath(strings.ReplaceAll(text, `\`, "/"))
	return nil
}

// extension ends a file's name. It starts with a dot, however it was written.
type extension string

func (e *extension) parse(text string) error {
	text = strings.TrimLeft(text, "*.")
	if text == "" || strings.ContainsAny(text, `*/\ `) {
		return errors.New("must be a file's extension, such as .sql")
	}
	*e = extension("." + text)
	return nil
}

// inside is a clean path within the zip. It keeps a final slash, which says "in this folder".
type inside string

func (p *inside) parse(text string) error {
	text = strings.TrimLeft(strings.ReplaceAll(text, `\`, "/"), "/")
	folder := strings.HasSuffix(text, "/")
	text = path.Clean(text)
	if !fs.ValidPath(text) {
		return errors.New(`must be a place inside the zip, without ".."`)
	}
	if *p = inside(text); folder && text != "." {
		*p += "/"
	}
	return nil
}

// pattern is a gitignore pattern. A backslash stays an escape before a character
// that may need one, other than *, and is otherwise a Windows separator.
type pattern string

var (
	backslash = lazy.Regexp(`\\.?`)
	// dotSlash would match nothing in git, and can only mean the root.
	dotSlash = lazy.Regexp(`^(!?)\./`)
)

func (p *pattern) parse(text string) error {
	*p = pattern(backslash().ReplaceAllStringFunc(text, func(match string) string {
		if len(match) > 1 && strings.ContainsAny(match[1:], `\!#?[]{}. `) {
			return match
		}
		return "/" + match[1:]
	}))
	*p = pattern(dotSlash().ReplaceAllString(string(*p), "$1/"))
	return nil
}

type memorySize deployer.Size

var sizeSyntax = lazy.Regexp(`(?i)^(\d{1,7}(?:\.\d+)?) ?(?:([mg])(i)?b?)?$`)

func (s *memorySize) parse(text string) error {
	m := sizeSyntax().FindStringSubmatch(text)
	if m == nil {
		return errors.New("must be a size, such as 512, 512MB, 1GB or 1Gi")
	}
	megabytes, err := strconv.ParseFloat(m[1], 64)
	if strings.EqualFold(m[2], "g") {
		megabytes *= 1024 // both clouds sell memory in steps of 1024
	}
	if err != nil || megabytes < 1 || megabytes != math.Trunc(megabytes) {
		return errors.New("must come to a whole number of megabytes, 1 or more")
	}
	*s = memorySize{Megabytes: int64(megabytes), Binary: m[3] != ""}
	return nil
}

// duration needs a unit: a bare 100 could be meant as seconds or milliseconds.
type duration time.Duration

func (d *duration) parse(text string) error {
	parsed, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if err != nil || parsed < 0 {
		return errors.New("must be a duration with its unit, such as 100ms or 1s")
	}
	*d = duration(parsed)
	return nil
}

// seconds is a duration whose unit may be left out.
type seconds time.Duration

func (s *seconds) parse(text string) error {
	var d duration
	if parsed := d.parse(text) == nil || d.parse(text+"s") == nil; !parsed || d == 0 || time.Duration(d)%time.Second != 0 {
		return errors.New("must be whole seconds, 1 or more, such as 30, 30s or 2m")
	}
	*s = seconds(d)
	return nil
}

// parse reads a recipe that is given by its type alone.
func (r *recipe) parse(text string) error {
	name, err := choose(text, enums[reflect.TypeFor[recipeType]()])
	if err != nil {
		return fmt.Errorf("%w; to run a command, write build: {command: …, output: …}", err)
	}
	r.Type = recipeType(name)
	return nil
}

// parse reads the one trigger that has no options.
func (*trigger) parse(text string) error {
	if !strings.EqualFold(text, "http") {
		return errors.New("must be http, {topic: NAME} or {bucket: NAME}")
	}
	return nil
}
