package ledger

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/plan"
)

// Records outlive releases, so this one is spelled out and must never change.
func TestARecordInTheCloudKeepsItsMeaning(t *testing.T) {
	stored := deployer.Record{
		"deploy": "0123456789abcdef-fedcba9876543210-push-1700000100", "commit": strings.Repeat("c", 40) + "-1700000000-dirty",
		"by": "_5ao_c3_ab_20_3czoe_40example_2ecom_3e", "out": "aaaaaaaaaaaaaaaa-bbbbbbbbbbbbbbbb", "settings": "1111222233334444", "env": "lp1abc-55556666",
		"next-deploy": "1111111111111111--save-1700000200", "next-by": "_43_49", "next-settings": "0-11117777", "was-out": "dddddddddddddddd",
	}
	meaning := plan.Record{
		Last: plan.Entry{Code: "0123456789abcdef", Layer: "fedcba9876543210", Kind: plan.Pushed, At: time.Unix(1700000100, 0),
			By: "Zoë <zoe@example.com>", Origin: plan.Origin{Commit: strings.Repeat("c", 40), CommitTime: time.Unix(1700000000, 0), Dirty: true}},
		Next:     plan.Entry{Code: "1111111111111111", Kind: plan.Saved, At: time.Unix(1700000200, 0), By: "CI"},
		TakenOut: []string{"aaaaaaaaaaaaaaaa", "bbbbbbbbbbbbbbbb"},
		WasOut:   []string{"dddddddddddddddd"},
		Sent:     plan.Sent{Values: []string{"11112222", "33334444"}, Secrets: []string{"5555", "6666"}, Stamp: "lp1abc", Pending: true, Coming: []string{"11117777"}},
	}
	if diff := cmp.Diff(meaning, Decode(stored)) + cmp.Diff(stored, Encode(meaning)); diff != "" {
		t.Error(diff)
	}
}

func TestTheLargestRecordFitsGooglesLabels(t *testing.T) {
	name := Fitting(strings.Repeat("Ö", 200))
	entry := plan.Entry{Code: strings.Repeat("a", 16), Layer: strings.Repeat("b", 16), Kind: plan.RolledBack, At: time.Now(),
		By: name, Origin: plan.Origin{Commit: strings.Repeat("c", 64), CommitTime: time.Now(), Dirty: true}}
	many := strings.Fields(strings.Repeat("12345678 ", 500))
	record := Encode(plan.Record{Last: entry, Next: entry, TakenOut: many[:3], Sent: plan.Sent{Values: many, Secrets: many, Coming: many, Pending: true}})
	for key, value := range record {
		if !regexp.MustCompile(`^[a-z0-9_-]{1,63}$`).MatchString(value) || len(record) > 24 {
			t.Errorf("%s=%s, among %d", key, value, len(record))
		}
	}
	if got := Decode(record).Last.By; got != name {
		t.Errorf("%q came back as %q", name, got)
	}
}

func TestARecordThatSomeoneHasEditedIsNone(t *testing.T) {
	got := Decode(deployer.Record{"deploy": "latest", "commit": "--upload-pack=x", "settings": "123"})
	if diff := cmp.Diff(plan.Record{}, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}
