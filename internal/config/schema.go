package config

import (
	"encoding/json"
	"reflect"

	"github.com/invopop/jsonschema"

	"github.com/fnwatch/fnwatch/deployer"
)

// Schema returns a JSON Schema for fnwatch.yaml, for editors. It describes keys
// and types; [Load] also checks the rules between keys.
func Schema() []byte {
	r := jsonschema.Reflector{
		Anonymous:                  true,
		ExpandedStruct:             true,
		FieldNameTag:               "key",
		RequiredFromJSONSchemaTags: true,
		Mapper:                     valueSchema,
	}
	root := r.Reflect(file{})
	root.Title = "fnwatch.yaml"
	root.PatternProperties = map[string]*jsonschema.Schema{"^x-": {Description: "Free, as a place for anchors."}}
	for _, object := range root.Definitions {
		allowNull(object)
	}
	allowNull(root)
	data, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		panic(err) // the types are fixed, and a test marshals them
	}
	return append(data, '\n')
}

// valueSchema describes the types that are not written as Go has them, and
// returns nil for the rest.
func valueSchema(t reflect.Type) *jsonschema.Schema {
	if choices, ok := enums[t]; ok {
		enum := &jsonschema.Schema{}
		for _, choice := range choices {
			if t == reflect.TypeFor[generation]() && generation(choice) != runGeneration {
				enum.Enum = append(enum.Enum, json.Number(choice))
			}
			enum.Enum = append(enum.Enum, choice)
		}
		return anyOf(enum, variable())
	}
	switch t {
	case reflect.TypeFor[memorySize](), reflect.TypeFor[seconds](), reflect.TypeFor[duration](), reflect.TypeFor[rate]():
		return typed("number", "string")
	case reflect.TypeFor[jsonText]():
		return typed("object", "array", "string", "number", "boolean")
	case reflect.TypeFor[[]releaseCheck]():
		return nil
	case reflect.TypeFor[deployer.Env]():
		return &jsonschema.Schema{Type: "object", AdditionalProperties: typed("string", "number", "boolean")}
	}
	switch t.Kind() {
	case reflect.Bool:
		return anyOf(typed("boolean"), variable())
	case reflect.Int64:
		return anyOf(&jsonschema.Schema{Type: "integer", Minimum: "0"}, variable())
	case reflect.String:
		return typed("string", "number")
	case reflect.Slice:
		return anyOf(&jsonschema.Schema{Type: "array", Items: valueSchema(t.Elem())}, valueSchema(t.Elem()))
	}
	return nil
}

// JSONSchemaExtend adds the short form, "build: node".
func (recipe) JSONSchemaExtend(s *jsonschema.Schema) {
	long := *s
	*s = *anyOf(valueSchema(reflect.TypeFor[recipeType]()), &long)
}

// JSONSchemaExtend adds the short form, "trigger: http".
func (trigger) JSONSchemaExtend(s *jsonschema.Schema) {
	long := *s
	*s = *anyOf(&jsonschema.Schema{Const: "http"}, variable(), &long)
}

// allowNull lets every key of object be null, and every entry of its maps.
func allowNull(object *jsonschema.Schema) {
	for _, form := range object.AnyOf {
		allowNull(form)
	}
	for p := object.Properties.Oldest(); p != nil; p = p.Next() {
		value, description := p.Value, p.Value.Description
		if entry := value.AdditionalProperties; entry != nil {
			value.AdditionalProperties = anyOf(entry, &jsonschema.Schema{Type: "null"})
		}
		if value.AnyOf == nil {
			value.Description = ""
			value = anyOf(value)
		}
		value.AnyOf = append(value.AnyOf, &jsonschema.Schema{Type: "null"})
		value.Description = description
		p.Value = value
	}
}

func variable() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Pattern: `\$\{`}
}

func anyOf(forms ...*jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: forms}
}

func typed(names ...string) *jsonschema.Schema {
	s := anyOf()
	for _, name := range names {
		s.AnyOf = append(s.AnyOf, &jsonschema.Schema{Type: name})
	}
	return s
}
