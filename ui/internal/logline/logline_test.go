package logline

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	const stamp = "2026-01-02T03:04:05.678Z\t6f1c-22\t"
	for _, test := range []struct {
		text, severity, fields string
		want                   Entry
	}{
		{text: "plain words\n", want: Entry{Level: Info, Message: "plain words"}},
		{text: "no error here", want: Entry{Level: Info, Message: "no error here"}},
		{text: stamp + "WARN\tslow\n", want: Entry{Level: Warning, Message: "slow"}},
		{text: "[ERROR]\t" + stamp + "no table", want: Entry{Level: Error, Message: "no table"}},
		{text: "[ERROR] KeyError: 'id'", want: Entry{Level: Error, Message: "[ERROR] KeyError: 'id'"}},
		{text: "TypeError: x is undefined\n at f", want: Entry{Level: Error, Message: "TypeError: x is undefined\n at f"}},
		{text: "2026/01/02 03:04:05 WARN slow", want: Entry{Level: Warning, Message: "2026/01/02 03:04:05 WARN slow"}},
		{text: "time=now level=DEBUG msg=hi", want: Entry{Level: Debug, Message: "time=now level=DEBUG msg=hi"}},
		{
			text: stamp + `INFO	{"level":50,"time":1,"msg":"declined","order":{"id": 12345678901234567890},"card":"visa","note":null}`,
			want: Entry{Level: Error, Message: "declined", Fields: []Field{{"card", "visa"}, {"note", "null"}, {"order", `{"id":12345678901234567890}`}}},
		},
		{text: `{"errorType":"Oops","errorMessage":"no"}`, want: Entry{Level: Error, Message: "no", Fields: []Field{{"errorType", "Oops"}}}},
		{
			text: stamp + "ERROR\tInvoke Error \t" + `{"errorMessage":"no","stack":["Oops: no","  at f"]}`,
			want: Entry{Level: Error, Message: "Invoke Error no\nOops: no\n  at f"},
		},
		{text: `{"cut short`, want: Entry{Level: Info, Message: `{"cut short`}},
		{text: "{}", want: Entry{Level: Info, Message: "{}"}},
		{text: "declined", severity: "CRITICAL", fields: `{"id":7}`, want: Entry{Level: Error, Message: "declined", Fields: []Field{{"id", "7"}}}},
		{text: "START RequestId: 6f1c Version: 8\n", want: Entry{Routine: true}},
		{text: "REPORT RequestId: 6f1c\tDuration: 2 ms\tBilled Duration: 2 ms\tMemory Size: 128 MB\t\n", want: Entry{Message: "Duration: 2 ms", Routine: true}},
		{text: "REPORT RequestId: 6f1c\tDuration: 3 ms\tStatus: timeout", want: Entry{Level: Error, Message: "Duration: 3 ms  Status: timeout"}},
	} {
		if diff := cmp.Diff(test.want, Parse(test.text, test.severity, test.fields)); diff != "" {
			t.Errorf("%q (-want +got):\n%s", test.text, diff)
		}
	}
}
