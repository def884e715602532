package deployer_test

import (
	"testing"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/aws"
	"github.com/fnwatch/fnwatch/deployer/gcp"
	"github.com/fnwatch/fnwatch/internal/cloudtest"
)

// TestConformanceOnARealCloud is TestConformance in the account or project that the user named.
func TestConformanceOnARealCloud(t *testing.T) {
	target := cloudtest.Get(t)
	onGoogle := target.Project != ""
	var provider deployer.Provider = aws.New(aws.Options{Account: target.Account, Region: target.Region})
	if onGoogle {
		provider = gcp.New(gcp.Options{Project: target.Project, Region: target.Region})
	}
	for _, b := range backEnds() {
		if onGoogle == (b.name == "Lambda") {
			continue
		} else if !onGoogle {
			b.settings.AWS.Role = &target.Role
		}
		b.hold(t, func(t *testing.T) *subject {
			s := &subject{T: t, backEnd: b, provider: provider, builder: builder.New(t.TempDir())}
			s.spec = deployer.Spec{Name: target.Function(t), Settings: b.settings}
			t.Cleanup(func() { s.must(s.builder.Close()) })
			return s
		})
	}
}

// needsLocalCloud skips a case that makes the cloud misbehave.
func (s *subject) needsLocalCloud() {
	if s.server == nil {
		s.Skip("only the local cloud can be made to do this")
	}
}
