package importer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/lazy"
	"github.com/fnwatch/fnwatch/internal/serve/route"
)

// Local is what a function needs to run on this machine. None of it reaches a cloud.
type Local struct {
	Routes    []string
	PayloadV1 bool
	Env       map[Template]Template
	EnvFile   string // absolute
}

// Lambda's defaults, which a config need not repeat.
const (
	lambdaTimeout = 3
	lambdaMemory  = 128
)

// number reads a whole number, and returns zero for anything else.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func unless(usual, n int) int {
	if n == usual {
		return 0
	}
	return n
}

var (
	secretName = lazy.Regexp(`(?i)secret|passw|passphrase|pwd|token|credential|private|signing|salt|pepper|licen[cs]e|webhook|dsn|bearer|` +
		`connection_?string|(api|access|auth|app)_?key|(^|[_.-])(keys?|pass|pw|pin|auth|jwt|cert|hmac)($|[_.-])|(?-i:[a-z](Key|Pass)$)`)

	// secretValue matches a URL with a login or a query, and a setting such as "password=".
	secretValue = lazy.Regexp(`(?i)://[^/\s]*@|://.*\?|(secret|password|pwd|token|key)\w*"?\s*[=:]|^(basic|bearer) `)
	longWord    = lazy.Regexp(`[A-Za-z0-9+=]{16,}`)
	uuid        = lazy.Regexp(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-`)
	tokenPrefix = lazy.Regexp(`^([sr]k[_-]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|whsec_|AIza|eyJ)`)
)

// mayBeSecret errs towards yes: a value that is wrongly held back costs one line of
// typing, and one that is wrongly copied ends up in version control.
func mayBeSecret(name, value string) bool {
	looksRandom := func(word string) bool { return strings.ContainsAny(word, "0123456789") || len(word) >= 32 }
	return secretName().MatchString(name) || secretValue().MatchString(value) || tokenPrefix().MatchString(value) || uuid().MatchString(value) ||
		slices.ContainsFunc(longWord().FindAllString(value, -1), looksRandom) || builder.SecretLike("", []byte(value))
}

// fromShell is the value of a variable that the user may export.
func fromShell(name string, otherwise Template) Template {
	return Template("${"+name+":-") + otherwise + "}"
}

// A valueReader returns a variable's value for local runs. If it does not know the
// value, it may return a stand-in.
type valueReader func(*yamlfile.Node) (value Template, known bool)

// setEnv gives local runs of f the variables that its owner gives it in the cloud.
func (d *Draft) setEnv(f *Function, variables *yamlfile.Node, read valueReader) {
	for _, p := range variables.Entries() {
		name := p.Key.Text
		if !envName().MatchString(name) {
			continue // Lambda would refuse it too
		}
		switch value, known := read(p.Value); {
		case value == fromShell(name, "") && f.Local.EnvFile != "":
		case value == fromShell(name, ""):
			f.Local.set(name, value)
		case !known:
			f.Local.set(name, fromShell(name, value))
			d.withheld = append(d.withheld, name)
		case mayBeSecret(name, strings.ReplaceAll(string(value), ":-", " ")):
			f.Local.set(name, fromShell(name, ""))
			d.withheld = append(d.withheld, name)
		default:
			f.Local.set(name, value)
		}
	}
}

// overlayVariables lays one map of variables over another. A value is replaced
// whole, though it may be a map such as {Ref: Table}.
func overlayVariables(base, over *yamlfile.Node) *yamlfile.Node {
	return yamlfile.Merge(base, over, func(_ string, _, value *yamlfile.Node) *yamlfile.Node { return value })
}

func (d *Draft) noteComputedEnv(f *Function) {
	d.notef(`%s: its list of variables is computed; set those that local runs need under "local.env"`, f.Key)
}

// askForEnv passes variables from the user's shell to local runs of f.
func (d *Draft) askForEnv(f *Function, names []string) {
	names = slices.DeleteFunc(names, func(name string) bool { return !envName().MatchString(name) })
	for _, name := range names {
		f.Local.set(name, fromShell(name, ""))
	}
	d.withheld = append(d.withheld, names...)
}

// noteWithheld names the variables whose values were not copied, once for all functions.
func (d *Draft) noteWithheld() {
	if names := slices.Compact(slices.Sorted(slices.Values(d.withheld))); len(names) > 0 {
		d.notef("these variables were not copied, as they are computed or may be secret; export those that local runs need: %s", strings.Join(names, ", "))
	}
}

func (l *Local) set(name string, value Template) {
	if l.Env == nil {
		l.Env = map[Template]Template{}
	}
	l.Env[Template(name)] = value
}

// An endpoint is one way in which an API calls a function.
type endpoint struct {
	method, path string // both empty for the route that takes whatever no other does
	payloadV1    bool
}

// String spells r as API Gateway does.
func (r endpoint) String() string {
	method, path := strings.ToUpper(r.method), strings.Trim(r.path, "/")
	if method == "*" || method == "X-AMAZON-APIGATEWAY-ANY-METHOD" {
		method = ""
	}
	if r.path == "*" || path == "$default" || method+r.path == "" {
		return "$default"
	}
	return cmp.Or(method, "ANY") + " /" + path
}

// parseEndpoint reads "GET /orders", "*" or "$default".
func parseEndpoint(text string, payloadV1 bool) endpoint {
	if method, path, ok := strings.Cut(strings.TrimSpace(text), " "); ok {
		return endpoint{method, strings.TrimSpace(path), payloadV1}
	}
	return endpoint{"", cmp.Or(text, unknownPath), payloadV1}
}

// unknownPath stands for a path that is computed. No route may hold it.
const unknownPath = "???"

// setRoutes serves f's routes locally. One address stands for all the APIs, so the
// first function to ask for a route gets it.
func (d *Draft) setRoutes(f *Function, routes []endpoint) {
	for _, r := range routes {
		parsed, err := route.Parse(r.String())
		if err != nil {
			d.notef(`%s: a route could not be carried over (%s); add it under "local.routes"`, f.Key, r)
			continue
		}
		text, shape := string(parsed), parsed.Shape()
		switch owner, taken := d.served[shape]; {
		case taken && owner != f.Key:
			d.notef(`%s: its route %s is %s's too, so it is left out; add another under "local.routes"`, f.Key, text, owner)
		case !taken:
			if len(f.Local.Routes) == 0 {
				f.Local.PayloadV1 = r.payloadV1
			} else if f.Local.PayloadV1 != r.payloadV1 {
				d.notef(`%s: its route %s has another payload format than its first, which local runs use for both`, f.Key, text)
			}
			if d.served == nil {
				d.served = map[string]string{}
			}
			d.served[shape], f.Local.Routes = f.Key, append(f.Local.Routes, text)
		}
	}
}
