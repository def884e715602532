package lambda

import (
	"net/http"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
)

// Lambda reclaims the snapshot or the network interfaces of a published version that has had no
// call for two weeks. The next call fails, and starts to wake the version.

const (
	inactive  = "Inactive"
	idleAfter = 14 * 24 * time.Hour
)

// keepAwake puts off the moment at which v goes Inactive, and reports whether it changed v. It does
// so once a day at most, so that a call seldom writes.
func (c *call) keepAwake(v *version) bool {
	inVPC := v.Settings.VpcConfig != nil && len(v.Settings.VpcConfig.SubnetIDs) > 0
	reclaimable := v.Version != latest && (inVPC || v.Settings.SnapStart.OptimizationStatus == "On")
	if next := c.now.Add(idleAfter); reclaimable && next.Sub(v.IdleAt) > 24*time.Hour {
		v.IdleAt = next
		return true
	}
	return false
}

// fallIdle makes v Inactive if that is due, and reports whether it was.
func (v *version) fallIdle(now time.Time) bool {
	due := v.Status.State == "Active" && !v.IdleAt.IsZero() && now.After(v.IdleAt)
	if due {
		v.Status = status{State: inactive, StateReason: "The function is idle.", StateReasonCode: "Idle"}
	}
	return due
}

// wake notes that v is being called. If v was Inactive, the call fails though what it wrote stays.
func (c *call) wake(f *function, v *version) error {
	asleep := v.Status.State == inactive
	if asleep {
		c.beginCreation(v, "")
	}
	if !c.keepAwake(v) && !asleep {
		return nil
	}
	if err := c.save(f); err != nil || !asleep {
		return err
	}
	return lateRefusal{wire.Errorf(http.StatusBadGateway, "ResourceNotReadyException", "The function is inactive, and its resources are being restored. Try again later.")}
}
