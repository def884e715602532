package route

import (
	"maps"
	"strings"
	"testing"
)

func TestTheMostParticularRouteWins(t *testing.T) {
	routes := []Route{Default, "ANY /pets/{proxy+}", "GET /pets/{proxy+}", "GET /{kind}/cat/{id}", "GET /pets/dog/{id}", "ANY /pets/dog/1", "PUT /pets/dog/1", "GET /"}
	for request, want := range map[string]struct {
		route     Route
		variables map[string]string
	}{
		"PUT /pets/dog/1":     {route: "PUT /pets/dog/1"},
		"GET /pets/dog/1":     {route: "ANY /pets/dog/1"},
		"GET /pets/dog/a%2Fb": {"GET /pets/dog/{id}", map[string]string{"id": "a/b"}},
		"GET /pets/cat/2":     {"GET /{kind}/cat/{id}", map[string]string{"kind": "pets", "id": "2"}},
		"GET /pets/dog/2/x":   {"GET /pets/{proxy+}", map[string]string{"proxy": "dog/2/x"}},
		"POST /pets/fish":     {"ANY /pets/{proxy+}", map[string]string{"proxy": "fish"}},
		"GET /pets":           {route: Default},
		"GET /":               {route: "GET /"},
	} {
		method, path, _ := strings.Cut(request, " ")
		if r, variables := Pick(routes, method, path); r != want.route || !maps.Equal(variables, want.variables) {
			t.Errorf("%s went to %q with %v, want %v", request, r, variables, want)
		}
	}
}

func TestRoutesAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]Route{
		"get  /orders/{id}/": "GET /orders/{id}", "/health": "ANY /health", "$default": Default,
		"GET orders": "", "FETCH /a": "", "GET /a/:id": "", "GET /a/*": "", "GET /{a+}/b": "", "GET /a?b=1": "", "": "",
	} {
		if got, err := Parse(text); got != want || (err != nil) != (want == "") {
			t.Errorf("Parse(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}
