package deployer

import "context"

// RecordPrefix starts the name of every tag or label that holds a part of a [Record].
const RecordPrefix = "fnwatch-r-"

// Record is what fnwatch keeps on a function itself, so that every checkout can
// tell who deployed what. A provider stores each entry as a tag or label named
// [RecordPrefix] and the key, and does not interpret it. There are at most 24
// entries. Names and values fit a Google label: up to 63 lower-case letters,
// digits, hyphens and underscores.
//
// Other tools leave tags and labels in place when they replace code, so a record
// proves nothing about what is deployed.
type Record map[string]string

// RecordMode says which functions get a [Record].
type RecordMode string

// The modes, as the config spells them. The zero value is [RecordAuto].
const (
	// RecordAuto keeps a record on Google, on functions that fnwatch creates, and
	// where there is one already.
	RecordAuto   RecordMode = "auto"
	RecordAlways RecordMode = "always"
	RecordNever  RecordMode = "never"
)

// Recorder is a [Function] whose record is written apart from its code, as
// Lambda's tags are. Any other function's record changes only with a [Deployment].
type Recorder interface {
	// SetRecord replaces the record of the function, which was idle at base. It
	// writes only the entries that differ from base.Record, in one call, and removes
	// an entry by giving it an empty value.
	//
	// It returns what it then observes, since the write changes Revision. If the
	// function's code or settings are no longer those of base, the record has been
	// written and the error is ErrChanged. Without the right to write a record,
	// the error is ErrNoRecord.
	SetRecord(ctx context.Context, base Observed, record Record) (Observed, error)
}
