package plan

import (
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
)

func changesLayers(diff deployer.Difference) bool { return diff.Key == "layers" }

func (Follow) decide(d *decision) error {
	i := slices.IndexFunc(d.Observed.Differences, changesLayers)
	if i >= 0 && len(d.Done) == 0 {
		d.add(Attach{d.Observed.Differences[i]})
	}
	for _, alias := range d.Spec.Release.Aliases {
		d.warn("%s keeps the layers that its version was published with; to move it back, roll back the function", alias)
	}
	return d.MustExist()
}

// shipLayer plans a shared layer. Publishing one overwrites nothing, so another's
// version is no drift. What the functions run is for their own plans to protect.
func (d *decision) shipLayer(s shipment) {
	if d.Observed.Exists && d.lacks(Deployed) {
		return
	}
	mayReturn := s.back || s.force || d.OverwriteDrift
	if slices.Contains(d.Memory.Displaced, d.Package.Digest()) && !mayReturn {
		d.add(Stop{Reason: "this is the content that a rollback took out of service"})
	}
	if d.Deployed != d.Package {
		// Only a rollback knows that the observed version is the one in service.
		d.add(Deploy{Create: !d.Observed.Exists, Code: true, NewCode: s.back, Back: s.back, Displaces: d.Deployed})
	}
}
