package importer

import (
	"cmp"

	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// eventRoutes returns the routes among a SAM function's events.
func (t *template) eventRoutes(function *yamlfile.Node) []endpoint {
	var routes []endpoint
	for _, event := range function.Get("Properties", "Events").Entries() {
		kind, properties := event.Value.Get("Type").String(), event.Value.Get("Properties")
		if kind != "Api" && kind != "HttpApi" {
			continue
		}
		r := endpoint{
			method:    plainText(properties.Get("Method")),
			payloadV1: kind == "Api" || isPayloadV1(properties.Get("PayloadFormatVersion").String()),
		}
		if path := properties.Get("Path"); path != nil {
			r.path, _ = t.evaluate(path)
			r.path = cmp.Or(r.path, unknownPath)
		}
		routes = append(routes, r)
	}
	return routes
}

func isPayloadV1(version string) bool { return version == "1.0" || version == "1" }

// gatewayRoutes returns the routes that are resources of their own, as the CDK
// writes them, by the logical id of the function that each passes its requests to.
func (t *template) gatewayRoutes() map[string][]endpoint {
	routes := map[string][]endpoint{}
	for _, resource := range t.root.Get("Resources").Entries() {
		var r endpoint
		var target *yamlfile.Node
		switch properties := resource.Value.Get("Properties"); resource.Value.Get("Type").String() {
		case "AWS::ApiGateway::Method":
			if properties.Get("Integration", "Type").String() != "AWS_PROXY" {
				continue
			}
			r = endpoint{properties.Get("HttpMethod").String(), t.restPath(properties.Get("ResourceId")), true}
			target = properties.Get("Integration", "Uri")
		case "AWS::ApiGatewayV2::Route":
			if t.properties(properties.Get("ApiId"), "AWS::ApiGatewayV2::Api").Get("ProtocolType").String() == "WEBSOCKET" {
				continue
			}
			integration := t.properties(properties.Get("Target"), "AWS::ApiGatewayV2::Integration")
			r = parseEndpoint(plainText(properties.Get("RouteKey")), isPayloadV1(integration.Get("PayloadFormatVersion").String()))
			target = integration.Get("IntegrationUri")
		default:
			continue
		}
		target = cmp.Or(t.properties(target, "AWS::Lambda::Alias").Get("FunctionName"), target)
		id := t.mentioned(target, "AWS::Lambda::Function", "AWS::Serverless::Function")
		routes[id] = append(routes[id], r)
	}
	return routes
}

// restPath follows a REST API's resource up to the root.
func (t *template) restPath(resource *yamlfile.Node) string {
	for path := ""; len(path) < maxValue; {
		properties := t.properties(resource, "AWS::ApiGateway::Resource")
		if properties == nil {
			return cmp.Or(path, "/")
		}
		path, resource = "/"+cmp.Or(plainText(properties.Get("PathPart")), unknownPath)+path, properties.Get("ParentId")
	}
	return unknownPath
}

// properties returns those of the resource of the given kind that n refers to.
func (t *template) properties(n *yamlfile.Node, kind string) *yamlfile.Node {
	return t.root.Get("Resources", t.mentioned(n, kind), "Properties")
}
