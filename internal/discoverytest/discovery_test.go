package discoverytest

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestWhatGoogleDoesNotDescribeIsFound(t *testing.T) {
	const service = "/v2/projects/p/locations/r/services/s"
	for _, c := range []struct{ method, target, request, reply, want string }{
		{"PATCH", service + "?updateMask=template.containers", `{"ingress": "INGRESS_TRAFFIC_ALL"}`, `{"done": true}`, "<nil>"},
		{"PUT", service, "", "", "no such method"},
		{"GET", service + "?view=FULL", "", "", "no parameter view"},
		{"PATCH", service + "?updateMask=template.image", "{}", "", "no field"},
		{"PATCH", service, `{"ingress": "ALLOW_ALL"}`, "", "which is none of"},
		{"PATCH", service, `{"template": {"timeout": "1m"}}`, "", "no google-duration"},
		{"GET", service, "", `{"generation": 1}`, "not of the type string"},
		{"PATCH", service, "{}", `{"response": {"@type": "type.googleapis.com/google.cloud.run.v2.Service", "url": ""}}`, "has no field url"},
	} {
		e := exchange{httptest.NewRequest(c.method, c.target, nil), []byte(c.request), []byte(c.reply), true}
		if got := fmt.Sprint(e.check()); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
