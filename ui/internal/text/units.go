package text

import (
	"fmt"
	"time"
)

// Duration says how long something took, as precisely as anyone cares.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", max(d.Milliseconds(), 0))
	case d < time.Minute:
		return d.Truncate(100 * time.Millisecond).String()
	}
	return d.Truncate(time.Second).String()
}

// AgoStep is the finest step of [Ago]. An idle screen is drawn no more often.
const AgoStep = 5 * time.Second

// Ago says how long ago something was, in its largest unit.
func Ago(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < AgoStep:
		return "just now"
	case d < time.Minute:
		return fmt.Sprintf("%ds ago", d.Truncate(AgoStep)/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm ago", d/time.Minute)
	case d < day:
		return fmt.Sprintf("%dh ago", d/time.Hour)
	}
	return fmt.Sprintf("%dd ago", d/day)
}
