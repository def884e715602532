package redact

import "testing"

func TestTextHidesSecretsAndKeepsTheRest(t *testing.T) {
	secrets := []string{"dev", "password", "password-and-more", `a<b>"quoted"`}
	for text, want := range map[string]string{
		"dev has password-and-more":                            "dev has ****",
		`{"K":"a\u003cb\u003e\"quoted\""} "a<b>\"quoted\""`:    `{"K":"****"} "****"`,
		`Get "https://b.example/z?X-Amz-Signature=abc": EOF`:   `Get "(signed URL)": EOF`,
		"see https://console.example/builds/1?project=1234 ok": "see https://console.example/builds/1?project=1234 ok",
	} {
		if got := Text(text, secrets); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}
