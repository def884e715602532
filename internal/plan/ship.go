package plan

import (
	"cmp"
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
	// back is set for an earlier package. undo is also set if that follows a failed check.
	back, undo bool
	// saved is set for a save in dev.
	saved bool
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

// shipper plans one shipment of a function.
type shipper struct {
	*decision
	shipment
	want deployer.Want
	// needed and ruling are what the comparison with the cloud has found.
	needed deployer.Steps
	ruling ruling
}

func (d *decision) ship(s shipment) error {
	if d.Spec.Layer != nil {
		d.shipLayer(s)
		return nil
	}
	want := deployer.Want{
		Content: d.Package, CodeOnly: d.Spec.CodeOnly, Force: s.force || d.OverwriteDrift,
		Publish: s.release.Publish || s.tag != "", Aliases: s.release.Aliases, Tag: s.tag,
	}
	return (&shipper{decision: d, shipment: s, want: want}).planAll()
}

func (d *shipper) gate() gatekeeper   { return gatekeeper{d.decision, d.release} }
func (d *shipper) recorder() recorder { return recorder{d.decision, d.shipment} }

// planAll plans the deploy, then the release, then release.keep.
func (d *shipper) planAll() error {
	if err := d.checkNames(); err != nil || d.lacksState() {
		return err
	}
	if d.want.Publish && d.saved && d.Releases.Billed {
		d.want.Publish, d.release.Checks, d.release.Canary = false, nil, nil
		d.warn("release.on_save is ignored, since every SnapStart version is billed; `fnwatch push` releases")
	}
	if d.gate().applies() && d.gate().holdsBack() {
		d.want.Publish = true
	}
	switch err := d.compare(); {
	case err != nil || d.read != nil:
		return err
	case d.needed.Drift != "" && d.pastDeploy():
		d.add(Retry{"drift arose during the push"})
	case d.needed.Drift != "":
		d.add(Stop{Reason: d.needed.Drift, Foreign: d.needed.Foreign, Hotfix: d.ruling.hotfix})
	default:
		if err := d.checkFit(); err != nil || d.read != nil {
			return err
		}
		d.plan.Warnings = append(d.plan.Warnings, d.needed.Warnings...)
	}

	// Only the local cloud is quick enough for a save to feel the time that git takes.
	quickSave := d.saved && d.Local
	if namesCommit := d.needed.Publish || (d.needed.Deploys() && !quickSave); namesCommit && d.lacks(Checkout) {
		return nil
	}
	if d.needed.Deploys() {
		d.planDeploy()
	}
	if err := d.planRelease(); err != nil {
		return err
	}
	return d.keep(d.release.Keep)
}

// planDeploy plans the deploy, and what must come before it.
func (d *shipper) planDeploy() {
	foundThere := d.Memory.Found && d.Deployed == d.Memory.Baseline
	theirs := foundThere || !d.Memory.Explains(d.Deployed)
	deploy := Deploy{
		Create: d.needed.Create, Code: d.needed.Code, Settings: d.needed.Settings, NewCode: d.needed.NewCode,
		Back: d.back, Displaces: d.displaced(),
		SaveFirst: d.needed.NewCode && theirs && !d.ruling.committed,
		Publishes: d.want.Publish && !d.Can.Publish, Unchecked: len(d.release.Checks) > 0 && !d.gate().holdsBack(),
		Force: d.force, Failure: d.Observed.Failure, Unfinished: d.Observed.Unfinished,
		Entry: d.recorder().entry(), WasIntact: d.intact(d.Record.Sent),
	}
	deploy.Replaces, _ = d.Record.Names(d.Deployed)
	if d.gate().applies() {
		d.gate().hold()
	}
	d.recorder().begin(&deploy)
	d.add(deploy)
}

// displaced is the package that going back takes out of service. A rollback that starts again
// between the layer and the code finds half of each, which nobody chose and nobody has rejected.
func (d *shipper) displaced() deployer.Content {
	for _, begun := range All[Deploy](d.Begun) {
		ends := deployer.Memory{Attempts: []deployer.Content{begun.Displaces, d.Package}}
		if begun.Back && ends.Explains(d.Deployed) {
			return begun.Displaces
		}
	}
	return d.Deployed
}

// pastDeploy reports whether this round has got beyond preparing for a deploy.
func (d *shipper) pastDeploy() bool {
	return len(d.Done) > len(All[Announce](d.Done))+len(All[Hold](d.Done))
}

// lacksState asks for what the comparison needs, and for no more.
func (d *shipper) lacksState() bool {
	if !d.Observed.Exists {
		return false
	}
	// An alias that is behind is shown even when this push releases nothing. Pinned
	// traffic may be fnwatch's own, and waiting for this push.
	needsAliases := d.want.Publish || len(d.Spec.Release.Aliases) > 0 || d.gate().applies() || d.Observed.Share != ""
	return d.lacks(Deployed) || (needsAliases && d.lacks(Releases, d.want.Aliases...))
}

// compare applies the rules of [deployer.Plan], as the record amends them. Past the
// deploy it considers only the release, so a setting that the cloud rewords is not
// sent for ever.
func (d *shipper) compare() (err error) {
	memory, judge := d.Memory.Memory, judge{d.decision}
	state := deployer.State{
		Observed: d.Observed, Deployed: d.Deployed, Losses: d.Losses, Releases: d.atRest(), Publishes: d.Can.Publish,
		NewVersion: Has[MakeVersion](d.Done) || (Has[Deploy](d.Done) && !d.Can.Publish),
	}
	if d.pastDeploy() {
		d.needed, err = deployer.PlanRelease(d.want, state, memory)
		return err
	}
	if foreign := d.Observed.Exists && d.Deployed != d.Package && !memory.Explains(d.Deployed); foreign {
		if d.ruling = judge.code(d.back); d.ruling.allowed {
			memory.Attempts = append(slices.Clip(memory.Attempts), d.Deployed)
		} else if !memory.Baseline.Known() {
			d.lacks(Losses)
		}
	}
	if d.keepsOut(d.Package.Digest()) && !d.undo {
		memory.Displaced = append(slices.Clip(memory.Displaced), d.Package.Digest())
	}
	d.needed, err = deployer.Plan(d.want, state, memory)
	if d.ruling.warning != "" {
		d.needed.Warnings = append(d.needed.Warnings, d.ruling.warning)
	}
	if !d.want.Force {
		d.needed.Drift = cmp.Or(d.ruling.stop, d.needed.Drift, judge.mainURL(d.needed), judge.settings(d.needed))
	}
	return err
}

// checkFit refuses a package that cannot work. One that is deployed already gets a
// warning, as there is no upload to refuse, and so does a forced rollback.
func (d *shipper) checkFit() error {
	if d.pastDeploy() || d.lacks(Fit) {
		return nil
	}
	if d.testedOn != "" && d.testedOn != d.Fit.Architecture && !d.force {
		return fmt.Errorf("the package has run on %s, and this function is %s; set the same architecture in both stages, or add --force if it has no native code", d.testedOn, d.Fit.Architecture)
	}
	if len(d.release.Checks) > 0 && d.Fit.Checks != nil {
		return d.Fit.Checks
	}
	d.plan.Warnings = append(d.plan.Warnings, d.Fit.Warnings...)
	forcedBack := d.undo || (d.back && d.force)
	if excused := !d.needed.Code || forcedBack; excused && d.Fit.Err != nil {
		d.warn("%v", d.Fit.Err)
		return nil
	}
	return d.Fit.Err
}

func (d *shipper) checkNames() error {
	if d.tag == "" {
		return d.checkAliases(d.want.Aliases...)
	}
	if slices.Contains(d.want.Aliases, d.tag) || d.isMainURL(d.tag) {
		return fmt.Errorf("%s is an alias that moves, so it cannot be a tag; choose another name", d.tag)
	}
	return d.checkAliases(append(slices.Clone(d.want.Aliases), d.tag)...)
}

// CannotCreate says which keys the config lacks to create the function, if any.
func (f *Facts) CannotCreate() error {
	if f.Spec.Sandbox != "" || f.Local {
		return nil // a sandbox starts from the function that it copies, and the local cloud guesses
	}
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
