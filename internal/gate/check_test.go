package gate

import (
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
)

func TestHowAReplyIsJudged(t *testing.T) {
	const order = `{"id": 7.0, "tags": ["a", "b"], "paid": null, "by": {"name": "x", "vip": true}}`
	event := func(c deployer.Check) deployer.Check { c.Event = "order.json"; return c }
	lambda := func(body string) deployer.Response { return deployer.Response{Body: []byte(body)} }
	for name, c := range map[string]struct {
		check    deployer.Check
		response deployer.Response
		failure  string
	}{
		"any reply to an event":     {event(deployer.Check{}), lambda("null"), ""},
		"a throw":                   {event(deployer.Check{}), deployer.Response{Failure: "Unhandled"}, "the function raised Unhandled"},
		"a gateway's 500":           {event(deployer.Check{}), lambda(`{"statusCode": 500, "body": {}}`), "the status is 500"},
		"an expected 404":           {deployer.Check{Status: 404}, deployer.Response{Status: 404, Failure: "HTTP 404"}, ""},
		"another status":            {deployer.Check{Status: 201}, lambda(`"ok"`), "the status is 200, not 201"},
		"a reply no gateway reads":  {deployer.Check{}, lambda(`{"statusCode": 200, "body": {}}`), "API Gateway cannot read"},
		"text in the body":          {deployer.Check{Contains: `"ok"`}, lambda(`{"statusCode": 200, "body": "{\"ok\": 1}"}`), ""},
		"text only around the body": {deployer.Check{Contains: "statusCode"}, lambda(`{"statusCode": 200, "body": ""}`), "the reply does not contain"},
		"a subset":                  {event(deployer.Check{JSON: `{"id":7,"tags":["b"],"paid":null,"by":{"vip":true}}`}), lambda(order), ""},
		"another type":              {event(deployer.Check{JSON: `{"id":"7"}`}), lambda(order), "the reply does not include"},
		"a missing key is not null": {event(deployer.Check{JSON: `{"gone":null}`}), lambda(order), "the reply does not include"},
		"an object is not a scalar": {event(deployer.Check{JSON: `{"by":1}`}), lambda(order), "the reply does not include"},
		"a reply that is not JSON":  {deployer.Check{JSON: `{}`}, deployer.Response{Status: 200, Body: []byte("<html>")}, "the reply does not include"},
	} {
		if got := judge(c.check, c.response, config.Function{}).Failure; !strings.HasPrefix(got, c.failure) || (got == "") != (c.failure == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.failure)
		}
	}
}
