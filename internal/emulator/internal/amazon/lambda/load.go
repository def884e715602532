package lambda

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

var (
	functions = state.NewTable[function]("lambda-functions")

	// counters outlive what they count, since the number of a version is never used again.
	counters = state.NewTable[int]("lambda-counters")
)

// A reference is a name, a partial ARN or a full one, each with an optional qualifier.
const refPrefix = `(arn:(aws[a-zA-Z-]*)?:lambda:)?(` + regionPattern + `:)?(\d{12}:)?(function:)?`

var (
	functionRef    = matching(refPrefix + `([a-zA-Z0-9-_\.]+)(:(\$LATEST(\.PUBLISHED)?|` + namePattern + `))?`)
	newFunctionRef = matching(refPrefix + `(` + namePattern + `)(:(\$LATEST|` + namePattern + `))?`)
	qualifierName  = matching(`\$(LATEST(\.PUBLISHED)?)|[a-zA-Z0-9-_$]+`)
	// refParts takes a valid reference apart.
	refParts = whole(`(?:arn:[\w-]*:lambda:)?(?:([a-z]+(?:-[a-z]+)+-\d):)?(?:(\d{12}):)?(?:function:)?([^:]+)(?::([^:]+))?`)
)

func (c *call) parseRef(ref string) (name, qualifier string, err error) {
	if err := checkText("functionName", ref, atMost(256), functionRef); err != nil {
		return "", "", err
	}
	m := refParts().FindStringSubmatch(ref)
	switch {
	case m == nil:
		return "", "", violation("functionName", ref, functionRef.words)
	case cmp.Or(m[1], c.region) != c.region:
		return "", "", notFound("Functions from '%s' are not reachable in this region ('%s')", m[1], c.region)
	case cmp.Or(m[2], c.Account) != c.Account:
		return "", "", wire.Errorf(http.StatusForbidden, "AccessDeniedException", "%s belongs to another account.", ref)
	}
	return m[3], m[4], nil
}

// load returns a function as it stands now. The qualifier is only for the error.
func (c *call) load(name, qualifier string) (*function, error) {
	f, err := functions.In(c.region).Get(c.tx, name)
	if f == nil {
		return nil, cmp.Or(err, notFound("Function not found: %s", qualify(c.arn("function", name), qualifier)))
	}
	if f.catchUp(c.now) {
		// The next read can work this out again, so a suspended process need not stop this one.
		if err = c.save(f); errors.Is(err, state.ErrHeld) {
			err = nil
		}
	}
	return f, err
}

// named returns the function's name and the qualifier in the request. Lambda checks both before
// it looks for the function.
func (c *call) named() (name, qualifier string, err error) {
	name, inName, err := c.parseRef(c.r.PathValue("function"))
	inQuery := c.query("Qualifier")
	if c.r.URL.Query().Has("Qualifier") {
		err = firstFault(checkText("qualifier", inQuery, atMost(128), qualifierName), err)
	}
	if err == nil && cmp.Or(inName, inQuery) != cmp.Or(inQuery, inName) {
		err = invalid("The derived qualifier from the function name does not match the specified qualifier.")
	}
	return name, cmp.Or(inName, inQuery), err
}

// target returns the function and the qualifier that the request names.
func (c *call) target() (*function, string, error) {
	name, qualifier, err := c.named()
	if err != nil {
		return nil, "", err
	}
	f, err := c.load(name, qualifier)
	return f, qualifier, err
}

// targetResource is like targetVersion, for the calls that word a missing alias in their own way.
func (c *call) targetResource() (*function, *version, string, error) {
	f, v, qualifier, err := c.targetVersion()
	if name, asked, invalid := c.named(); isNotFound(err) && invalid == nil && checkAliasName(asked) == nil {
		err = notFound("Cannot find alias arn: %s", qualify(c.arn("function", name), asked))
	}
	return f, v, qualifier, err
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
