package plan

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
)

// The packages of these tests, by their digests.
var a, b, c = content("a"), content("b"), content("c")

func content(letter string) deployer.Content {
	return deployer.Content{Code: strings.Repeat(letter, 64)}
}

// given is one circumstance of a row, laid over a Lambda function that holds a, which
// this checkout pushed and still builds.
type given func(*Facts)

// row is a line of a table in the docs.
type row struct {
	name  string
	goal  Goal // Push, if nil
	given []given
	// want is the steps, and then any warning or error, each of which it need only begin.
	want string
}

func with(circumstances ...given) []given { return circumstances }

func building(p deployer.Content) given { return func(f *Facts) { f.Package = p } }
func deployed(p deployer.Content) given { return func(f *Facts) { f.Deployed = p } }
func fresh(f *Facts)                    { f.Memory = Memory{} }
func missing(f *Facts)                  { f.Observed, f.Readings = deployer.Observed{}, Readings{Known: Fit | Checkout} }
func noPackage(f *Facts)                { f.Package = deployer.Content{} }

func onGoogle(f *Facts) {
	f.Target.Cloud, f.Can.Publish, f.Releases.Notes = builder.GCP, false, false
}

func releasing(aliases ...string) given {
	return func(f *Facts) { f.Spec.Release.Publish, f.Spec.Release.Aliases = true, aliases }
}

// versions publishes packages, oldest first.
func versions(packages ...deployer.Content) given {
	return func(f *Facts) {
		f.Releases.Versions, f.Releases.Current = nil, ""
		for i, p := range packages {
			v := deployer.Version{ID: strconv.Itoa(i + 1), Number: i + 1, Digest: p.Digest()}
			f.Releases.Versions = append([]deployer.Version{v}, f.Releases.Versions...)
			if f.Releases.Current = ""; p == f.Deployed {
				f.Releases.Current = v.ID
			}
		}
	}
}

// alias routes name to one version, or a tenth of it to a second.
func alias(name, note string, to ...string) given {
	routes := []deployer.Route{{Version: to[0], Percent: 100}}
	if len(to) > 1 {
		routes = []deployer.Route{{Version: to[0], Percent: 90}, {Version: to[1], Percent: 10}}
	}
	return func(f *Facts) {
		f.Releases.Aliases = append(f.Releases.Aliases, deployer.Alias{Name: name, Note: note, Routes: routes})
	}
}

func facts(circumstances ...given) Facts {
	f := Facts{
		Package: a, Target: deployer.Target{Cloud: builder.AWS, Name: "api", Region: "eu-west-1"},
		Observed: deployer.Observed{Exists: true},
		Can:      Abilities{Publish: true, Prune: true, CheckAlias: func(string) error { return nil }},
		Readings: Readings{Known: ^0, Deployed: a, Releases: deployer.Releases{Notes: true}},
		Memory:   Memory{Memory: deployer.Memory{Baseline: a}, Served: []deployer.Content{a}, Pushed: true},
	}
	for _, circumstance := range circumstances {
		circumstance(&f)
	}
	return f
}

func run(t *testing.T, rows []row) {
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			if r.goal == nil {
				r.goal = Push{}
			}
			got, want := describe(Decide(r.goal, facts(r.given...))), strings.Split(r.want, "; ")
			matches := len(got) == len(want)
			for i := 0; matches && i < len(got); i++ {
				matches = strings.HasPrefix(got[i], want[i])
			}
			if !matches {
				t.Errorf("got %q\nwant %q", got, want)
			}
		})
	}
}

func describe(p Plan, err error) (said []string) {
	if err != nil {
		return []string{"error: " + err.Error()}
	}
	for _, step := range p.Steps {
		said = append(said, describeStep(step))
	}
	if len(said) == 0 {
		said = []string{"nothing"}
	}
	for _, warning := range p.Warnings {
		said = append(said, "warning: "+warning)
	}
	return said
}

func describeStep(step Step) string {
	switch s := step.(type) {
	case Read:
		return fmt.Sprint("read ", s.Fact, " ", s.Of)
	case Fetch:
		return "fetch " + s.Origin
	case Stop:
		return "stop: " + s.Reason
	case Deploy:
		switch {
		case s.Create:
			return "create"
		case s.SaveFirst:
			return "save theirs and upload"
		case s.Code:
			return "upload"
		}
		return "change settings"
	case MakeVersion:
		return "publish"
	case Move:
		return fmt.Sprintf("move %s to %s", s.Alias.Name, s.Alias)
	case Remove:
		return "remove " + s.Alias.Name
	case Delete:
		return fmt.Sprint("delete ", append(s.Tags, s.Versions...))
	}
	return strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", step), "plan."))
}
