package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
)

// shipment is a goal that puts a package in the cloud, in the terms that they all share.
type shipment struct {
	force bool
	// release is the zero value if none is wanted.
	release deployer.Release
	tag     string
	// testedOn is as in [Promote].
	testedOn string
	// back is set for an earlier package, and saved for a release that a save set off.
	back, saved bool
}

func (g Push) decide(d *decision) error { return Promote{Push: g}.decide(d) }

func (g Promote) decide(d *decision) error {
	return d.ship(shipment{force: g.Force, release: d.Spec.Release, tag: g.Tag, testedOn: g.TestedOn})
}

func (Publish) decide(d *decision) error {
	s := shipment{release: d.Spec.Release}
	s.release.Publish = true
	return d.ship(s)
}

func (g Save) decide(d *decision) error {
	s := shipment{force: g.Force, saved: true}
	if d.Spec.Release.OnSave {
		s.release = d.Spec.Release
	}
	return d.ship(s)
}

// ship plans the deploy, then the release, then release.keep.
func (d *decision) ship(s shipment) error {
	if d.Spec.Layer != nil {
		return d.shipLayer(s)
	}
	want := deployer.Want{
		Content: d.Package, CodeOnly: d.Spec.CodeOnly, Force: s.force || d.OverwriteDrift,
		Publish: s.release.Publish || s.tag != "", Aliases: s.release.Aliases, Tag: s.tag,
	}
	if err := d.checkNames(want); err != nil || d.lacksState(want) {
		return err
	}
	if want.Publish && s.saved && d.Releases.Billed {
		want.Publish = false
		d.warn("release.on_save is ignored, since every SnapStart version is billed; `fnwatch push` releases")
	}
	steps, err := d.compare(want)
	switch {
	case err != nil:
		return err
	case steps.Drift != "" && len(d.Done) > 0:
		d.add(Retry{"drift arose during the push"})
	case steps.Drift != "":
		d.add(Stop{Reason: steps.Drift, Foreign: steps.Foreign})
	default:
		if err := d.checkFit(s, steps); err != nil || d.read != nil {
			return err
		}
		d.plan.Warnings = append(d.plan.Warnings, steps.Warnings...)
	}

	if steps.Deploys() {
		foundThere := d.Memory.Found && d.Deployed == d.Memory.Baseline
		d.add(Deploy{
			Create: steps.Create, Code: steps.Code, Settings: steps.Settings, NewCode: steps.NewCode,
			SaveFirst: steps.NewCode && (steps.Foreign || foundThere), Publishes: want.Publish && !d.Can.Publish,
			Force: s.force, Failure: d.Observed.Failure, Unfinished: d.Observed.Unfinished,
		})
	}
	if want.Publish {
		d.release(want, steps)
	}
	return d.keep(s.release.Keep)
}

// lacksState asks for what the comparison needs, and for no more.
func (d *decision) lacksState(want deployer.Want) bool {
	if !d.Observed.Exists {
		return false
	}
	firstPush := d.Deployed != d.Package && !d.Memory.Baseline.Known() && !d.Memory.Explains(d.Deployed)
	// An alias that is behind is shown even when this push releases nothing.
	showsAliases := want.Publish || len(d.Spec.Release.Aliases) > 0
	return d.lacks(Deployed) || (firstPush && d.lacks(Losses)) || (showsAliases && d.lacks(Releases, want.Aliases...))
}

// compare applies the rules of [deployer.Plan]. Once something has been written it
// considers only the release, so a setting that the cloud rewords is not sent for ever.
func (d *decision) compare(want deployer.Want) (deployer.Steps, error) {
	state := deployer.State{
		Observed: d.Observed, Deployed: d.Deployed, Losses: d.Losses, Releases: d.Releases, Publishes: d.Can.Publish,
		NewVersion: Has[MakeVersion](d.Done) || (Has[Deploy](d.Done) && !d.Can.Publish),
	}
	if len(d.Done) > 0 {
		return deployer.PlanRelease(want, state, d.Memory.Memory)
	}
	return deployer.Plan(want, state, d.Memory.Memory)
}

// checkFit refuses a package that cannot work. One that is deployed already gets a
// warning, as there is no upload to refuse, and so does a forced rollback.
func (d *decision) checkFit(s shipment, steps deployer.Steps) error {
	if len(d.Done) > 0 || d.lacks(Fit) {
		return nil
	}
	if s.testedOn != "" && s.testedOn != d.Fit.Architecture && !s.force {
		return fmt.Errorf("the package has run on %s, and this function is %s; set the same architecture in both stages, or add --force if it has no native code", s.testedOn, d.Fit.Architecture)
	}
	d.plan.Warnings = append(d.plan.Warnings, d.Fit.Warnings...)
	if forcedBack := s.back && s.force; d.Fit.Err != nil && (!steps.Code || forcedBack) {
		d.warn("%v", d.Fit.Err)
		return nil
	}
	return d.Fit.Err
}

func (d *decision) checkNames(want deployer.Want) error {
	if want.Tag == "" {
		return d.checkAliases(want.Aliases...)
	}
	if slices.Contains(want.Aliases, want.Tag) || d.isMainURL(want.Tag) {
		return fmt.Errorf("%s is an alias that moves, so it cannot be a tag; choose another name", want.Tag)
	}
	return d.checkAliases(append(slices.Clone(want.Aliases), want.Tag)...)
}

// CannotCreate says which keys the config lacks to create the function, if any.
func (f *Facts) CannotCreate() error {
	var keys []string
	settings, lambda := f.Spec.Settings, f.Target.Cloud == builder.AWS
	if settings.Runtime == nil {
		keys = append(keys, "runtime")
	}
	custom := settings.Runtime != nil && strings.HasPrefix(*settings.Runtime, "provided")
	if lambda && settings.Handler == nil && !custom {
		keys = append(keys, "handler")
	}
	if lambda && settings.AWS.Role == nil {
		keys = append(keys, "role")
	}
	if len(keys) == 0 {
		return nil
	}
	return fmt.Errorf("%s does not exist in %s; check the name, region and account, or add %s to create it", f.Target.Name, f.Target.Region, strings.Join(keys, ", "))
}
