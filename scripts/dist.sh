#!/usr/bin/env bash
# Writes an archive of fnwatch $VERSION for each os/arch in $TARGETS to dist/,
# with their checksums. Each holds the licences of the libraries in its binary.
# Arguments go to "go build".
set -euo pipefail
cd "$(dirname "$0")/.."

: "${VERSION:?run \"make dist\"}" "${TARGETS:?run \"make dist\"}"
rm -rf dist
for target in $TARGETS; do
  os=${target%/*} arch=${target#*/}
  name=fnwatch_${VERSION#v}_${os}_$arch
  mkdir -p "dist/$name"
  (
    export CGO_ENABLED=0 GOOS=$os GOARCH=$arch
    go build "$@" -o "dist/$name/" ./cmd/fnwatch
    scripts/notices.sh "$@" >"dist/$name/THIRD_PARTY_NOTICES.txt"
  )
  for file in README.md LICENSE; do
    [[ ! -f $file ]] || cp "$file" "dist/$name"
  done
  if [[ $os == windows ]]; then
    (cd dist && zip -qrX "$name.zip" "$name")
  else
    tar -czf "dist/$name.tar.gz" -C dist "$name"
  fi
  rm -r "dist/$name"
done

cd dist
if command -v sha256sum >/dev/null; then
  sha256sum fnwatch_* >checksums.txt
else
  shasum -a 256 fnwatch_* >checksums.txt
fi
cat checksums.txt
