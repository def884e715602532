// Command fnwatch pushes functions to AWS Lambda and Google Cloud Functions, on
// save or once, and only when their content has changed.
package main

import (
	"os"

	"github.com/fnwatch/fnwatch/cmd"
	_ "github.com/fnwatch/fnwatch/cmd/fnwatch/internal/heap"
)

func main() { os.Exit(cmd.Main()) }
