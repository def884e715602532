package gcp

import (
	"encoding/base32"
	"encoding/hex"
	"maps"
)

const (
	// digestLabel says what fnwatch last sent, for showing versions. Other tools
	// and failed builds leave it behind, so it never decides a skip.
	digestLabel = "fnwatch-digest"
	// replacesLabel names the successful deploy that ours was to replace. Google may
	// keep the fields of a deploy that failed and stay ACTIVE; the function then
	// carries this label while still being the very deploy that it names.
	replacesLabel = "fnwatch-replaces"
	// replacesNothing is its value on a function that fnwatch created.
	replacesNothing = "nothing"
)

// labelEncoding fits a SHA-256 into a label's 63 lower-case characters.
var labelEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// labelsFor returns base's labels, with ours set for a deploy of digest.
func labelsFor(base *state, digest string) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, base.labels)
	sum, _ := hex.DecodeString(digest) // a digest is always hex
	labels[digestLabel] = labelEncoding.EncodeToString(sum)
	labels[replacesLabel] = base.success
	if !base.exists || base.failure != "" && base.newlyCreated() {
		labels[replacesLabel] = replacesNothing
	}
	return labels
}

func labelledDigest(labels map[string]string) string {
	sum, err := labelEncoding.DecodeString(labels[digestLabel])
	if err != nil {
		return ""
	}
	return hex.EncodeToString(sum)
}

// newlyCreated reports whether fnwatch created the function and has not updated
// a working one since.
func (s *state) newlyCreated() bool { return s.labels[replacesLabel] == replacesNothing }

// keptFailedDeploy reports whether the function shows the fields of a deploy of
// ours that never took effect.
func (s *state) keptFailedDeploy() bool {
	return s.success != "" && s.labels[replacesLabel] == s.success
}
