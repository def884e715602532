// Package greeter is a Cloud Function.
package greeter

import (
	"fmt"
	"net/http"
	"path"

	"github.com/GoogleCloudPlatform/functions-framework-go/functions"
)

func init() {
	functions.HTTP("Hello", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "hello %s by %s", path.Base(r.URL.Path), r.Method)
	})
}
