package lambda

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

var versionNumber = lazy.Regexp(`^\d+$`)

// publishOptions asks for a version along with a creation or a code update.
type publishOptions struct {
	Publish   bool
	PublishTo string
}

func (p publishOptions) wanted() bool { return p.Publish || p.PublishTo != "" }

type publishInput struct {
	CodeSha256, RevisionID, PublishTo string
	Description                       *string
}

// publishVersion makes a version if an update was accepted since the last, whether or not that
// update changed anything.
func (c *call) publishVersion(in publishInput) (*configuration, error) {
	f, err := c.idleFunction(in.RevisionID)
	if err != nil {
		return nil, err
	}
	if current := f.Latest.Code.Sha256; cmp.Or(in.CodeSha256, current) != current {
		return nil, invalid("CodeSHA256 (%s) is different from current CodeSHA256 in $LATEST (%s). Please try again with the CodeSHA256 in $LATEST.", in.CodeSha256, current)
	}
	if f.Latest.Status.LastUpdateStatus == "Failed" {
		return nil, conflict("The operation cannot be performed. The last update failed for resource: %s", f.ARN)
	}
	if v := f.version(f.PublishedAs); v != nil && in.PublishTo == "" {
		return f.describe(v, v.Version), nil
	}
	v, err := c.publish(f, in.PublishTo, in.Description)
	if err != nil {
		return nil, err
	}
	f.Latest.RevisionID = wire.NewID()
	return f.describe(v, v.Version), c.save(f)
}

// publish adds a snapshot of $LATEST to the function's versions.
func (c *call) publish(f *function, to string, description *string) (*version, error) {
	v := new(*f.Latest)
	v.RevisionID, v.LastModified = wire.NewID(), c.timestamp()
	set(&v.Settings.Description, description)
	if err := checkDescription(v.Settings.Description); err != nil {
		return nil, err
	}
	managed := v.Settings.CapacityProviderConfig != nil
	switch {
	case to == "":
		number, err := c.nextNumber(f.ARN)
		if err != nil {
			return nil, err
		}
		v.Version = strconv.Itoa(number)
		f.Versions, f.PublishedAs = append(f.Versions, v), v.Version
	case to == "LATEST_PUBLISHED" && managed:
		v.Version = latestPublished
		f.dropVersion(latestPublished)
		f.Versions = slices.Insert(f.Versions, 0, v)
	default:
		return nil, invalid("PublishTo must be LATEST_PUBLISHED, and is only for functions with a capacity provider.")
	}

	snapshots := v.Settings.SnapStart.ApplyOn == "PublishedVersions"
	if snapshots {
		v.Settings.SnapStart.OptimizationStatus = "On"
	}
	c.keepAwake(v)
	switch {
	case f.Latest.Work != nil: // published along with a creation or update, whose fate it shares
		c.beginCreation(v, f.Latest.Work.Status.LastUpdateStatusReason)
	case snapshots:
		c.beginCreation(v, c.failure(f))
		v.Work.Status.LastUpdateStatus = ""
	case managed:
		c.beginCreation(v, "")
	}
	return v, nil
}

func (f *function) dropVersion(name string) {
	f.Versions = slices.DeleteFunc(f.Versions, func(v *version) bool { return v.Version == name })
	f.dropQualifier(name)
}

// dropQualifier forgets what was attached to a version or alias.
func (f *function) dropQualifier(name string) {
	delete(f.Provisioned, name)
	delete(f.Policies, name)
	delete(f.PolicyRevisions, name)
}

type versionList struct {
	Versions []*configuration
	paged
}

func (c *call) listVersions() (*versionList, error) {
	f, err := c.wholeFunction()
	if err != nil {
		return nil, err
	}
	page, next, err := paginate(c, f.all(), pageSize, func(v *version) string {
		if versionNumber().MatchString(v.Version) {
			return fmt.Sprintf("%010s", v.Version)
		}
		return v.Version // "$" sorts before the digits
	})
	out := &versionList{Versions: []*configuration{}, paged: next}
	for _, v := range page {
		out.Versions = append(out.Versions, f.row(v, v.Version))
	}
	return out, err
}

// deleteVersion protects only a version that an alias uses. Lambda is not known to protect one
// that has an event source or provisioned concurrency, so clients must.
func (c *call) deleteVersion(f *function, name string) error {
	users := slices.DeleteFunc(slices.Sorted(maps.Keys(f.Aliases)), func(alias string) bool {
		_, weighted := f.Aliases[alias].weights()[name]
		return !weighted && f.Aliases[alias].Version != name
	})
	if len(users) > 0 {
		return conflict("Unable to delete version because the following aliases reference it: %v", users)
	}
	f.dropVersion(name)
	return c.save(f)
}
