package gcp

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/deployer"
)

// tokenServer stands for Google's, and returns its address and a way to save credentials.
func tokenServer(t *testing.T, answer http.HandlerFunc) (string, func(format string, args ...any)) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "credentials.json")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", path)
	t.Setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "")
	t.Setenv("GCE_METADATA_HOST", strings.TrimPrefix(server.URL, "http://"))
	return server.URL, func(format string, args ...any) {
		if err := os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLoggingInAgainNeedsNoRestart(t *testing.T) {
	address, save := tokenServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.FormValue("refresh_token") {
		case "fresh":
			fmt.Fprint(w, `{"access_token":"access","id_token":"identity","expires_in":3600}`)
		case "outage":
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		}
	})
	logIn := func(refresh string) {
		save(`{"type":"authorized_user","client_id":"id","client_secret":"s","refresh_token":%q,"token_uri":%q,"quota_project_id":"billed"}`, refresh, address)
	}
	var login defaultLogin
	header := http.Header{}
	wantHint := func(when string) {
		if err := login.authorize(header); !errors.Is(err, deployer.ErrCredentials) || !strings.Contains(err.Error(), "gcloud auth application-default login") {
			t.Errorf("%s: error = %v, want the login command", when, err)
		}
	}
	wantHint("with no file")
	logIn("expired")
	wantHint("once expired")
	logIn("outage")
	if err := login.authorize(header); !errors.Is(err, deployer.ErrTransient) {
		t.Errorf("in an outage: error = %v, want ErrTransient", err)
	}

	logIn("fresh")
	if err := login.authorize(header); err != nil || header.Get("Authorization") != "Bearer access" || header.Get("X-Goog-User-Project") != "billed" {
		t.Errorf("header = %v, %v", header, err)
	}
	if token, err := login.identity(t.Context(), address); token != "identity" {
		t.Errorf("a person invokes with %q, %v", token, err)
	}
}

func TestAServiceAccountInvokesWithATokenForTheFunction(t *testing.T) {
	const audience = "https://thumbs.example"
	identity := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":4102444800}`)) + ".c2ln"
	address, save := tokenServer(t, func(w http.ResponseWriter, r *http.Request) {
		_, rest, _ := strings.Cut(r.FormValue("assertion"), ".")
		encoded, _, _ := strings.Cut(rest, ".")
		if claims, _ := base64.RawURLEncoding.DecodeString(encoded); strings.Contains(string(claims), audience) {
			fmt.Fprintf(w, `{"id_token":%q}`, identity)
		}
	})
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	save(`{"type":"service_account","project_id":"shop-dev","client_email":"ci@shop-dev.example","private_key":%q,"token_uri":%q}`,
		pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), address)
	var login defaultLogin
	if token, err := login.identity(t.Context(), audience); token != identity {
		t.Errorf("token = %q, %v", token, err)
	}
	if project, err := login.project(); project != "shop-dev" {
		t.Errorf("project = %q, %v", project, err)
	}
}
