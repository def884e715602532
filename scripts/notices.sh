#!/usr/bin/env bash
# Prints the licences and notices of Go and of every library that is linked into
# fnwatch. Arguments go to "go list", so that build tags select the same libraries.
set -euo pipefail
shopt -s nullglob nocaseglob
cd "$(dirname "$0")/.."

print() {
  printf '\n%s\n%s\n%s\n\n' "$rule" "$1" "$rule"
  cat "$2"
}
rule=$(printf '=%.0s' {1..78})

echo "fnwatch includes the following software, under these terms."
goroot=$(go env GOROOT)
# Some distributions keep Go's licence beside GOROOT rather than in it.
for file in "$goroot/LICENSE" "$goroot/../LICENSE"; do [[ ! -f $file ]] || break; done
print "The Go standard library, $(go env GOVERSION)" "$file"

# A package may have a licence of its own, so look in each folder up to its module's root.
format='{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}{{"\t"}}{{.Dir}}{{"\t"}}{{$.Dir}}{{end}}{{end}}'
go list "$@" -deps -f "$format" ./cmd/fnwatch | while IFS=$'\t' read -r module root dir; do
  found=false
  while [[ $dir == "$root"* ]]; do
    for file in "$dir"/{licen[cs]e,copying,notice,patents}*; do
      [[ -f $file && $file != *.go ]] || continue
      printf '%s\t%s\n' "$module: ${file#"$root"/}" "$file"
      found=true
    done
    dir=${dir%/*}
  done
  $found || { echo "$module has no licence file; find its terms before you ship it" >&2; exit 1; }
done | sort -u | while IFS=$'\t' read -r title file; do
  print "$title" "$file"
done
