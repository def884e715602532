package cloudwatch

import (
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

// alarm watches nothing. Its state changes only when it is set.
type alarm struct{ AlarmName, AlarmArn, StateValue, StateReason string }

var alarms = state.NewTable[alarm]("cloudwatch-alarms")

// SetAlarm makes an alarm go off or fall quiet.
func SetAlarm(cloud *wire.Cloud, regionName, name string, firing bool) error {
	a := alarm{AlarmName: name, StateValue: "OK"}
	if firing {
		a.StateValue = "ALARM"
	}
	_, err := region{cloud, regionName}.setAlarmState(a)
	return err
}

// setAlarmState creates an alarm that is missing, as nothing else in a local project would.
func (r region) setAlarmState(in alarm) (struct{}, error) {
	if !slices.Contains([]string{"OK", "ALARM", "INSUFFICIENT_DATA"}, in.StateValue) {
		return struct{}{}, invalid("StateValue must be OK, ALARM or INSUFFICIENT_DATA.")
	}
	return struct{}{}, r.State.Do(func(tx *state.Tx) error { return r.store(tx, in) })
}

// putAlarm keeps the state of an alarm that exists.
func (r region) putAlarm(in alarm) (struct{}, error) {
	return struct{}{}, r.State.Do(func(tx *state.Tx) error {
		if existing, err := alarms.In(r.name).Get(tx, in.AlarmName); existing != nil || err != nil {
			return err
		}
		return r.store(tx, alarm{AlarmName: in.AlarmName, StateValue: "INSUFFICIENT_DATA"})
	})
}

func (r region) store(tx *state.Tx, a alarm) error {
	if a.AlarmName == "" {
		return invalid("AlarmName is required.")
	}
	a.AlarmArn = "arn:aws:cloudwatch:" + r.name + ":" + r.Account + ":alarm:" + a.AlarmName
	return alarms.In(r.name).Put(tx, a.AlarmName, &a)
}

type alarmFilter struct {
	AlarmNames                  []string
	AlarmNamePrefix, StateValue string
}

func (f alarmFilter) admits(a *alarm) bool {
	named := len(f.AlarmNames) == 0 || slices.Contains(f.AlarmNames, a.AlarmName)
	inState := f.StateValue == "" || f.StateValue == a.StateValue
	return named && inState && strings.HasPrefix(a.AlarmName, f.AlarmNamePrefix)
}

type alarmList struct{ MetricAlarms []*alarm }

func (r region) describeAlarms(in alarmFilter) (out alarmList, err error) {
	err = r.State.Do(func(tx *state.Tx) error {
		all, err := alarms.In(r.name).All(tx, "")
		out.MetricAlarms = slices.DeleteFunc(all, func(a *alarm) bool { return !in.admits(a) })
		return err
	})
	return out, err
}

func (r region) deleteAlarms(in alarmFilter) (struct{}, error) {
	return struct{}{}, r.State.Do(func(tx *state.Tx) error {
		for _, name := range in.AlarmNames {
			if err := alarms.In(r.name).Delete(tx, name); err != nil {
				return err
			}
		}
		return nil
	})
}
