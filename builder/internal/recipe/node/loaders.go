package node

import (
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

var loaderNames = map[string]api.Loader{
	"text": api.LoaderText, "file": api.LoaderFile, "copy": api.LoaderCopy, "binary": api.LoaderBinary,
	"base64": api.LoaderBase64, "dataurl": api.LoaderDataURL, "json": api.LoaderJSON, "css": api.LoaderCSS,
	"js": api.LoaderJS, "jsx": api.LoaderJSX, "ts": api.LoaderTS, "tsx": api.LoaderTSX, "empty": api.LoaderEmpty,
}

// An import of these kinds of file has one usual meaning, so it needs no setting.
// Others, such as .yaml, .svg and .wasm, mean different things to different tools.
const (
	textAssets = ".html .htm .sql .graphql .gql .md .csv .xml .hbs .handlebars .mustache .ejs .njk .liquid"
	fileAssets = ".png .jpg .jpeg .gif .webp .avif .ico .pdf .ttf .otf .woff .woff2"
)

// loaders returns the loader for each extension: the one chosen, else the usual.
func loaders(chosen map[string]string) map[string]api.Loader {
	all := map[string]api.Loader{}
	for ext := range strings.FieldsSeq(textAssets) {
		all[ext] = api.LoaderText
	}
	for ext := range strings.FieldsSeq(fileAssets) {
		all[ext] = api.LoaderFile
	}
	for ext, name := range chosen {
		all[ext] = loaderNames[name]
	}
	return all
}
