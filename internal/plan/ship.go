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
	// back is set for an earlier package, and undo too if it follows a failed check.
	back, undo bool
	// saved is set if a save set it off.
	saved bool
}

func (g Push) decide(d *decision) error { return Promote{Push: g}.decide(d) }

func (g Promote) decide(d *decision) error {
	return d.shipper.ship(shipment{force: g.Force, release: d.Spec.Release, tag: g.Tag, testedOn: g.TestedOn})
}

func (Publish) decide(d *decision) error {
	s := shipment{release: d.Spec.Release}
	s.release.Publish = true
	return d.shipper.ship(s)
}

func (g Save) decide(d *decision) error {
	s := shipment{force: g.Force, saved: true}
	if d.Spec.Release.OnSave {
		s.release = d.Spec.Release
	}
	return d.shipper.ship(s)
}

// shipper plans a shipment.
type shipper struct{ *decision }

// ship plans the deploy, then the release, then release.keep.
func (d shipper) ship(s shipment) error {
	if d.Spec.Layer != nil {
		return d.shipLayer(s)
	}
	want := deployer.Want{
		Content: d.Package, CodeOnly: d.Spec.CodeOnly, Force: s.force || d.OverwriteDrift,
		Publish: s.release.Publish || s.tag != "", Aliases: s.release.Aliases, Tag: s.tag,
	}
	if err := d.checkNames(want); err != nil || d.lacksState(s, want) {
		return err
	}
	if want.Publish && s.saved && d.Releases.Billed {
		want.Publish, s.release.Checks, s.release.Canary = false, nil, nil
		d.warn("release.on_save is ignored, since every SnapStart version is billed; `fnwatch push` releases")
	}
	want.Publish = want.Publish || (gated(s.release) && d.gatekeeper.holdsBack(s.release))
	steps, ruled, err := d.compare(s, want)
	switch {
	case err != nil || d.read != nil:
		return err
	case steps.Drift != "" && d.pastDeploy():
		d.add(Retry{"drift arose during the push"})
	case steps.Drift != "":
		d.add(Stop{Reason: steps.Drift, Foreign: steps.Foreign, Hotfix: ruled.hotfix})
	default:
		if err := d.checkFit(s, steps); err != nil || d.read != nil {
			return err
		}
		d.plan.Warnings = append(d.plan.Warnings, steps.Warnings...)
	}

	// Only the local cloud is quick enough for a save to feel the time that git takes.
	if quickSave := s.saved && d.Local; (steps.Publish || (steps.Deploys() && !quickSave)) && d.lacks(Checkout) {
		return nil
	}
	var pinned []string
	if steps.Deploys() {
		pinned = d.deploy(s, want, steps, ruled)
	}
	if err := d.release(s, want, steps, pinned); err != nil {
		return err
	}
	return d.keep(s.release.Keep)
}

// deploy plans the deploy and what must come before it, and returns the aliases that it holds back.
func (d shipper) deploy(s shipment, want deployer.Want, steps deployer.Steps, ruled ruling) (pinned []string) {
	foundThere := d.Memory.Found && d.Deployed == d.Memory.Baseline
	deploy := Deploy{
		Create: steps.Create, Code: steps.Code, Settings: steps.Settings, NewCode: steps.NewCode,
		SaveFirst: steps.NewCode && !ruled.committed && (!d.Memory.Explains(d.Deployed) || foundThere),
		Publishes: want.Publish && !d.Can.Publish, Unchecked: len(s.release.Checks) > 0 && !d.gatekeeper.holdsBack(s.release),
		Force: s.force, Failure: d.Observed.Failure, Unfinished: d.Observed.Unfinished,
		Entry: d.recorder.entry(s), WasIntact: d.intact(d.Record.Sent),
	}
	deploy.Replaces, _ = d.Record.Names(d.Deployed)
	if gated(s.release) {
		pinned = d.gatekeeper.hold()
	}
	d.recorder.begin(s, &deploy)
	d.add(deploy)
	return pinned
}

// pastDeploy reports whether this round has got beyond preparing for a deploy.
func (d shipper) pastDeploy() bool {
	return len(d.Done) > len(All[Announce](d.Done))+len(All[Hold](d.Done))
}

// lacksState asks for what the comparison needs, and for no more.
func (d shipper) lacksState(s shipment, want deployer.Want) bool {
	// An alias that is behind is shown even when this push releases nothing. Pinned
	// traffic may be fnwatch's own, and waiting for this push.
	showsAliases := want.Publish || len(d.Spec.Release.Aliases) > 0 || gated(s.release) || d.Observed.Share != ""
	return d.Observed.Exists && (d.lacks(Deployed) || (showsAliases && d.lacks(Releases, want.Aliases...)))
}

// compare applies the rules of [deployer.Plan], as the record amends them. Past the
// deploy it considers only the release, so a setting that the cloud rewords is not
// sent for ever.
func (d shipper) compare(s shipment, want deployer.Want) (steps deployer.Steps, ruled ruling, err error) {
	memory := d.Memory.Memory
	state := deployer.State{
		Observed: d.Observed, Deployed: d.Deployed, Losses: d.Losses, Releases: d.atRest(), Publishes: d.Can.Publish,
		NewVersion: Has[MakeVersion](d.Done) || (Has[Deploy](d.Done) && !d.Can.Publish),
	}
	if d.pastDeploy() {
		steps, err = deployer.PlanRelease(want, state, memory)
		return steps, ruled, err
	}
	if foreign := d.Observed.Exists && d.Deployed != d.Package && !memory.Explains(d.Deployed); foreign {
		if ruled = d.judge.code(s); ruled.allowed {
			memory.Attempts = append(slices.Clip(memory.Attempts), d.Deployed)
		} else if !memory.Baseline.Known() {
			d.lacks(Losses)
		}
	}
	if d.Record.takesOut(d.Package.Digest()) && !s.undo {
		memory.Displaced = append(slices.Clip(memory.Displaced), d.Package.Digest())
	}
	steps, err = deployer.Plan(want, state, memory)
	if ruled.warning != "" {
		steps.Warnings = append(steps.Warnings, ruled.warning)
	}
	if !want.Force {
		steps.Drift = cmp.Or(ruled.stop, steps.Drift, d.judge.mainURL(steps), d.judge.settings(steps))
	}
	return steps, ruled, err
}

// checkFit refuses a package that cannot work. One that is deployed already gets a
// warning, as there is no upload to refuse, and so does a forced rollback.
func (d shipper) checkFit(s shipment, steps deployer.Steps) error {
	if d.pastDeploy() || d.lacks(Fit) {
		return nil
	}
	if s.testedOn != "" && s.testedOn != d.Fit.Architecture && !s.force {
		return fmt.Errorf("the package has run on %s, and this function is %s; set the same architecture in both stages, or add --force if it has no native code", s.testedOn, d.Fit.Architecture)
	}
	if len(s.release.Checks) > 0 && d.Fit.Checks != nil {
		return d.Fit.Checks
	}
	d.plan.Warnings = append(d.plan.Warnings, d.Fit.Warnings...)
	if forcedBack := s.undo || (s.back && s.force); d.Fit.Err != nil && (!steps.Code || forcedBack) {
		d.warn("%v", d.Fit.Err)
		return nil
	}
	return d.Fit.Err
}

func (d shipper) checkNames(want deployer.Want) error {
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
	if f.Spec.Sandbox != "" {
		return nil // it starts from the function that it copies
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
