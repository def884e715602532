package cmd

import (
	"runtime/debug"
	"testing"
)

func TestTheCommitIsFoundInWhatTheGoCommandRecords(t *testing.T) {
	inCheckout := []debug.BuildSetting{{Key: "vcs", Value: "git"}, {Key: "vcs.revision", Value: "0123456789abcdef"}}
	for want, info := range map[string]debug.BuildInfo{
		"0123456": {Main: debug.Module{Version: "v1.2.3+dirty"}, Settings: inCheckout},
		"abcdef1": {Main: debug.Module{Version: "v0.0.0-20260102030405-abcdef123456"}},
		"":        {Main: debug.Module{Version: "v1.2.3"}},
	} {
		if got := stampedCommit(&info); got != want {
			t.Errorf("%s: got %q, want %q", info.Main.Version, got, want)
		}
	}
}
