package lambda

import (
	"cmp"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/lazy"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

var (
	functions = state.NewTable[function]("lambda-functions")

	// counters outlive what they count, since the number of a version is never used again.
	counters = state.NewTable[int]("lambda-counters")
)

// functionRef matches a name, a partial ARN or a full one, each with an optional qualifier.
var functionRef = lazy.Regexp(`^(?:arn:aws[a-z-]*:lambda:([a-z0-9-]+):)?(?:(\d{12}):)?(?:function:)?([\w-]{1,64})(?::(\$LATEST(?:\.PUBLISHED)?|[\w-]{1,128}))?$`)

func (c *call) parseRef(ref string) (name, qualifier string, err error) {
	m := functionRef().FindStringSubmatch(ref)
	if m == nil {
		return "", "", checkPattern("functionName", ref, functionRef())
	}
	if cmp.Or(m[1], c.region) != c.region || cmp.Or(m[2], c.Account) != c.Account {
		return "", "", notFound("Function not found: %s", ref)
	}
	return m[3], m[4], nil
}

// load returns the function that ref names, as it stands now, and the qualifier in ref.
func (c *call) load(ref string) (*function, string, error) {
	name, qualifier, err := c.parseRef(ref)
	if err != nil {
		return nil, "", err
	}
	f, err := functions.In(c.region).Get(c.tx, name)
	if f == nil {
		return nil, "", cmp.Or(err, notFound("Function not found: %s", c.arn("function", name)))
	}
	if f.settle(c.now) {
		err = c.save(f)
	}
	return f, qualifier, err
}

// target returns the function and the qualifier that the request names.
func (c *call) target() (*function, string, error) {
	f, inName, err := c.load(c.r.PathValue("function"))
	inQuery := c.query("Qualifier")
	switch {
	case err != nil:
		return nil, "", err
	case inQuery == "" && c.r.URL.Query().Has("Qualifier"):
		return nil, "", violation("qualifier", "", "have length greater than or equal to 1")
	case inName != "" && inQuery != "" && inName != inQuery:
		return nil, "", invalid("The derived qualifier from the function name does not match the specified qualifier.")
	}
	return f, cmp.Or(inName, inQuery), nil
}

// targetVersion is like target, and also resolves the qualifier.
func (c *call) targetVersion() (*function, *version, string, error) {
	f, qualifier, err := c.target()
	if err != nil {
		return nil, nil, "", err
	}
	v, err := f.resolve(qualifier)
	return f, v, qualifier, err
}

// wholeFunction returns the function that the request names, for a call that takes no qualifier.
func (c *call) wholeFunction() (*function, error) {
	f, qualifier, err := c.target()
	if qualifier != "" && qualifier != latest {
		return nil, invalid("The current operation does not support versions other than $LATEST. Please set the version to $LATEST or do not set a version in your request.")
	}
	return f, err
}

// idleFunction is like wholeFunction, for a write that needs it idle and at the given revision.
func (c *call) idleFunction(revision string) (*function, error) {
	f, err := c.wholeFunction()
	if err != nil {
		return nil, err
	}
	return f, cmp.Or(f.checkIdle(), checkRevision(revision, f.Latest.RevisionID))
}

func (c *call) save(f *function) error { return functions.In(c.region).Put(c.tx, f.Name, f) }

// nextNumber counts the versions of the function or layer with that ARN.
func (c *call) nextNumber(arn string) (int, error) {
	last, err := counters.Get(c.tx, arn)
	if err != nil {
		return 0, err
	}
	next := *cmp.Or(last, new(0)) + 1
	return next, counters.Put(c.tx, arn, &next)
}
