package lambda

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
)

var (
	// Go's patterns cannot look ahead.
	aliasName = rule{"satisfy regular expression pattern: (?!^[0-9]+$)(" + namePattern + ")", func(name string) bool {
		return plainName.holds(name) && !versionNumber().MatchString(name)
	}}
	plainName   = matching("(" + namePattern + ")")
	aliasTarget = matching(`(\$LATEST|[0-9]+)`)
)

type alias struct {
	Version     string
	Description string
	RevisionID  string
	Weights     map[string]float64 `json:",omitempty"`
	Warming     *warming           `json:",omitempty"`
}

// warming is the move of an alias that has provisioned concurrency. Until the new version is warm,
// Lambda keeps all traffic on the old one, with a weight of its own. That weight stays if the new
// version fails to start.
type warming struct {
	From   string
	DoneAt time.Time
	Fails  bool `json:",omitempty"`
}

func (a *alias) weights() map[string]float64 {
	if a.Warming != nil {
		return map[string]float64{a.Warming.From: 1}
	}
	return a.Weights
}

// pick chooses the version for one invocation.
func (a *alias) pick() string {
	for version, weight := range a.weights() {
		if rand.Float64() < weight {
			return version
		}
	}
	return a.Version
}

type routing struct{ AdditionalVersionWeights map[string]float64 }

type aliasInput struct {
	Name, RevisionID             string
	FunctionVersion, Description *string
	RoutingConfig                *routing
}

type aliasReply struct {
	AliasArn, Name, FunctionVersion, Description string

	RevisionID    string   `json:"RevisionId"`
	RoutingConfig *routing `json:",omitempty"`
}

func (f *function) describeAlias(name string) *aliasReply {
	a := f.Aliases[name]
	out := &aliasReply{AliasArn: f.qualified(name), Name: name, FunctionVersion: a.Version, Description: a.Description, RevisionID: a.RevisionID}
	if weights := a.weights(); len(weights) > 0 {
		out.RoutingConfig = &routing{weights}
	}
	return out
}

func (c *call) createAlias(in aliasInput) (*aliasReply, error) {
	f, err := c.wholeFunction()
	if name, _, invalid := c.named(); isNotFound(err) && invalid == nil && in.FunctionVersion != nil {
		_, err = c.load(name, *in.FunctionVersion) // so that the error names the version
	}
	if err := cmp.Or(checkAliasName(in.Name), err); err != nil {
		return nil, err
	}
	if f.Aliases[in.Name] != nil {
		return nil, conflict("Alias already exists: %s", f.qualified(in.Name))
	}
	a := new(alias)
	if err := f.changeAlias(a, in); err != nil {
		return nil, err
	}
	f.Aliases[in.Name] = a
	return f.describeAlias(in.Name), c.save(f)
}

func (c *call) updateAlias(in aliasInput) (*aliasReply, error) {
	f, name, err := c.targetAlias("Alias not found")
	if err != nil {
		return nil, err
	}
	a := f.Aliases[name]
	from := a.Version
	if a.Warming != nil {
		from = a.Warming.From
		// Whether Lambda lets a caller replace its weight after a failure is not known. It is the only way back.
		if f.Provisioned[name].failed() && in.RoutingConfig != nil {
			a.Warming, f.Provisioned[name].Failure = nil, ""
		}
	}
	if err := cmp.Or(checkRevision(in.RevisionID, a.RevisionID), f.changeAlias(a, in)); err != nil {
		return nil, err
	}
	if p := f.Provisioned[name]; p != nil && a.Version != from {
		if a.Version == latest {
			return nil, errProvisionedLatest
		}
		p.Ready, p.DoneAt, p.Failure = false, c.doneAt(), c.failure(f)
		a.Warming = &warming{From: from, DoneAt: p.DoneAt, Fails: p.Failure != ""}
	}
	return f.describeAlias(name), c.save(f)
}

// changeAlias keeps what the input omits, weights included.
func (f *function) changeAlias(a *alias, in aliasInput) error {
	set(&a.Version, in.FunctionVersion)
	set(&a.Description, in.Description)
	if in.RoutingConfig != nil {
		a.Weights = in.RoutingConfig.AdditionalVersionWeights
	}
	a.RevisionID = wire.NewID()

	if err := cmp.Or(checkText("functionVersion", a.Version, aliasTarget), checkDescription(a.Description)); err != nil {
		return err
	}
	primary, err := f.aliasable(a.Version)
	if err != nil {
		return err
	}
	return cmp.Or(f.checkWeights(primary, a.Weights), f.checkWeights(primary, a.weights()))
}

func (f *function) aliasable(name string) (*version, error) {
	v, err := f.resolve(name)
	if err == nil && name != latest && v.Status.State != "Active" && v.Status.State != inactive {
		return nil, notInService(v)
	}
	return v, err
}

func (f *function) checkWeights(primary *version, weights map[string]float64) error {
	if len(weights) > 1 {
		return invalid("Number of items in AdditionalVersionWeights cannot be greater than 1")
	}
	for name, weight := range weights {
		const field = "routingConfig.additionalVersionWeights"
		text := strconv.FormatFloat(weight, 'f', -1, 64)
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		switch text = "{" + name + "=" + text + "}"; {
		case !versionNumber().MatchString(name):
			return breach(field, text, "Map keys must satisfy constraint: "+ruleList(atMost(1024), atLeast(1), matching("[0-9]+")))
		case weight < 0 || weight > 1:
			return breach(field, text, "Map value must satisfy constraint: "+
				ruleList(rule{words: "have value less than or equal to 1.0"}, rule{words: "have value greater than or equal to 0.0"}, present))
		case primary.Version == latest:
			return invalid("$LATEST is not supported for an alias pointing to more than 1 version")
		case primary.Version == name:
			return invalid("Invalid function version %s. Function version %[1]s is already included in routing configuration.", name)
		}
		other, err := f.aliasable(name)
		if err != nil {
			return err
		}
		if other.Settings.Role != primary.Settings.Role || other.Settings.DeadLetterConfig != primary.Settings.DeadLetterConfig {
			return invalid("Alias with weights can not be used with versions that have different execution roles or dead-letter configurations.")
		}
	}
	return nil
}

func checkAliasName(name string) error { return checkText("name", name, atMost(128), aliasName) }

// targetAlias returns the function and the name of the alias in the request, which must both exist.
func (c *call) targetAlias(ifMissing string) (*function, string, error) {
	name := c.r.PathValue("alias")
	f, err := c.wholeFunction()
	if err := cmp.Or(checkAliasName(name), err); err != nil {
		return nil, "", err
	}
	if f.Aliases[name] == nil {
		return nil, "", notFound("%s: %s", ifMissing, f.qualified(name))
	}
	return f, name, nil
}

func (c *call) getAlias() (*aliasReply, error) {
	f, name, err := c.targetAlias("Cannot find alias arn")
	if err != nil {
		return nil, err
	}
	return f.describeAlias(name), nil
}

func (c *call) deleteAlias() error {
	name := c.r.PathValue("alias")
	f, err := c.wholeFunction()
	if err := cmp.Or(checkAliasName(name), err); err != nil {
		return err
	}
	delete(f.Aliases, name)
	f.dropQualifier(name)
	return c.save(f)
}

type aliasList struct {
	Aliases []*aliasReply
	paged
}

func (c *call) listAliases() (*aliasList, error) {
	f, err := c.wholeFunction()
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(f.Aliases))
	if version := c.query("FunctionVersion"); version != "" {
		names = slices.DeleteFunc(names, func(name string) bool { return f.Aliases[name].Version != version })
	}
	out := &aliasList{Aliases: []*aliasReply{}}
	names, out.paged, err = paginate(c, names, pageSize, byKey)
	for _, name := range names {
		out.Aliases = append(out.Aliases, f.describeAlias(name))
	}
	return out, err
}
