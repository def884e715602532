package aws

import (
	"bytes"
	"encoding/base64"
	"io"
	"testing"
	"testing/iotest"
)

func TestAnInlineZipReadsAsItsBase64AtAnyOffset(t *testing.T) {
	t.Parallel()
	for size := range 12 {
		zip := []byte("\x00\xfb\xffPK a zip\xfe")[:size]
		want := `{"ZipFile":"` + base64.StdEncoding.EncodeToString(zip) + `"}`
		body := join(section([]byte(`{"ZipFile":"`)), inBase64(section(zip)), section([]byte(`"}`)))
		if err := iotest.TestReader(body, []byte(want)); err != nil {
			t.Errorf("with %d bytes: %v", size, err)
		}
	}
}

func TestAnInlineZipThatWasCutShortIsAnError(t *testing.T) {
	t.Parallel()
	for _, left := range []string{"", "PK"} {
		short := io.NewSectionReader(bytes.NewReader([]byte(left)), 0, 9)
		if got, err := io.ReadAll(join(inBase64(short), section([]byte(`"}`)))); err == nil {
			t.Errorf("read %q, want an error", got)
		}
	}
}
