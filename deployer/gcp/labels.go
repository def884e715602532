package gcp

import (
	"encoding/base32"
	"encoding/hex"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/fnwatch/fnwatch/deployer"
)

// Labels live in the cloud, so every later release must read these.
const (
	labelPrefix = "fnwatch-"
	// digestLabel, commitLabel and byLabel say what fnwatch last sent, for showing
	// versions. Other tools and failed builds leave them behind, so they never
	// decide a skip.
	digestLabel = labelPrefix + "digest"
	commitLabel = labelPrefix + "commit"
	byLabel     = labelPrefix + "by"
	// replacesLabel names the successful deploy that ours was to replace. Google may
	// keep the fields of a deploy that failed and stay ACTIVE. The function then
	// carries this label while it is still the deploy that the label names.
	replacesLabel = labelPrefix + "replaces"
	// replacesNothing is its value on a function that fnwatch created.
	replacesNothing = "nothing"
	// recordedLabel is the number of the version that the record was written with.
	// Any later deploy keeps the label and makes a version with another number.
	recordedLabel = labelPrefix + "recorded"
	// publicLabel marks a function that fnwatch has made public, or is about to.
	publicLabel = labelPrefix + "public"

	maxLabels      = 64
	maxLabelLength = 63
)

// labelEncoding fits a SHA-256 into a label's 63 lower-case characters.
var labelEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// withOurLabels returns labels with those that describe the deploy d over base.
func (f *function) withOurLabels(labels map[string]string, base *state, d deployer.Deployment) map[string]string {
	sum, _ := hex.DecodeString(d.Artifact.Digest()) // a digest is always hex
	ours := map[string]string{
		digestLabel: labelEncoding.EncodeToString(sum), commitLabel: escapeLabel(d.Commit), byLabel: escapeLabel(f.spec.By),
		replacesLabel: base.success, recordedLabel: "",
	}
	firstDeployFailed := base.failure != "" && base.newlyCreated()
	if !base.exists || firstDeployFailed {
		ours[replacesLabel] = replacesNothing
	}
	if f.wantsPublic() {
		ours[publicLabel] = "true"
	} else if !f.spec.CodeOnly {
		ours[publicLabel] = ""
	}
	if f.spec.Sandbox != "" {
		maps.Copy(ours, sandboxMark(f.spec.Name, f.spec.Sandbox))
	}
	labels = overlay(labels, ours)
	if d.Record == nil {
		return labels
	}
	maps.DeleteFunc(labels, func(name, _ string) bool { return strings.HasPrefix(name, deployer.RecordPrefix) })
	record := map[string]string{recordedLabel: strconv.Itoa(base.attempts + 1)}
	for key, value := range d.Record {
		record[deployer.RecordPrefix+key] = value
	}
	if recorded := overlay(labels, record); len(recorded) <= maxLabels {
		return recorded
	}
	return labels
}

// overlay returns a copy of labels with changes, in which an empty value removes a label.
func overlay(labels, changes map[string]string) map[string]string {
	result := map[string]string{}
	maps.Copy(result, labels)
	for name, value := range changes {
		if result[name] = value; value == "" {
			delete(result, name)
		}
	}
	return result
}

func readRecord(labels map[string]string) (record deployer.Record) {
	for name, value := range labels {
		if key, ok := strings.CutPrefix(name, deployer.RecordPrefix); ok && value != "" {
			if record == nil {
				record = deployer.Record{}
			}
			record[key] = value
		}
	}
	return record
}

// describeOrigin fills in what our labels say of a version.
func describeOrigin(v *deployer.Version, labels map[string]string) {
	v.Digest, v.Commit, v.By = labelledDigest(labels), unescapeLabel(labels[commitLabel]), unescapeLabel(labels[byLabel])
}

func labelledDigest(labels map[string]string) string {
	sum, err := labelEncoding.DecodeString(labels[digestLabel])
	if err != nil {
		return ""
	}
	return hex.EncodeToString(sum)
}

// escapeLabel writes each byte that a label cannot hold as "_" and two hex digits,
// and keeps as much of text as fits.
func escapeLabel(text string) (label string) {
	for _, r := range text {
		part := string(r)
		if !strings.Contains("abcdefghijklmnopqrstuvwxyz0123456789-", part) {
			part = "_" + strings.ReplaceAll(fmt.Sprintf("% x", part), " ", "_")
		}
		if len(label)+len(part) > maxLabelLength {
			break
		}
		label += part
	}
	return label
}

func unescapeLabel(label string) string {
	text, _ := url.PathUnescape(strings.ReplaceAll(label, "_", "%")) // empty if it is not ours
	return text
}

// newlyCreated reports whether fnwatch created the function and has not updated
// a working one since.
func (s *state) newlyCreated() bool { return s.labels[replacesLabel] == replacesNothing }

// keptFailedDeploy reports whether the function shows the fields of a deploy of
// ours that never took effect.
func (s *state) keptFailedDeploy() bool {
	return s.success != "" && s.labels[replacesLabel] == s.success
}

// recordedAt returns the number of the version that the record came with, or zero.
func (s *state) recordedAt() int {
	number, _ := strconv.Atoi(s.labels[recordedLabel])
	return number
}

// untouched reports whether no deploy has worked since the one that wrote the record.
func (s *state) untouched() bool {
	recorded := s.recordedAt()
	return recorded != 0 && (recorded == s.number || recorded == s.attempts || s.keptFailedDeploy() || s.neverWorked())
}
