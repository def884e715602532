package sniff

import (
	"bytes"
	"path"
	"strings"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

var (
	privateKey = lazy.Regexp(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----`)
	awsSecret  = lazy.Regexp(`(?i)aws_secret_access_key["']?\s*[=:]\s*["']?[a-z0-9/+]{16}`)
	awsKeyID   = lazy.Regexp(`\b(AKIA|ASIA)[A-Z0-9]{16}\b`)
	npmToken   = lazy.Regexp(`(?m)^[^#;\n]*(_authToken|_auth|_password|npmAuthToken|npmAuthIdent)\s*[=:]\s*"?[^$"\s]`)
)

// SecretName reports whether a file's name alone marks it as a secret.
func SecretName(name string) bool {
	name = strings.ToLower(name)
	switch name {
	case ".envrc", ".dev.vars", ".netrc", "_netrc", ".pypirc", ".git-credentials", ".pgpass",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519":
		return true
	}
	switch path.Ext(name) {
	case ".env", ".tfstate", ".tfvars", ".p12", ".pfx", ".ppk":
		return !example(name)
	case ".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".go":
		return false // such as .env.js, which is code
	}
	return (strings.HasPrefix(name, ".env.") || strings.HasPrefix(name, ".env-") || strings.HasPrefix(name, ".env_") ||
		strings.Contains(name, ".tfstate.") || strings.HasSuffix(name, ".tfvars.json")) && !example(name)
}

func example(name string) bool {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' }) {
		switch word {
		case "example", "sample", "template", "tmpl", "dist":
			return true
		}
	}
	return false
}

// secretContent recognises files that are a key or credentials. Code that
// merely mentions one must still ship.
func secretContent(name string, head []byte) bool {
	name = strings.ToLower(name)
	ext := path.Ext(name)
	var secret bool
	switch {
	case ext == ".pem", ext == ".key", ext == ".crt", bytes.Contains(head[:min(len(head), 16)], []byte("-----BEGIN ")),
		bytes.HasPrefix(head, []byte("Bag Attributes")): // as openssl unpacks a .p12
		secret = privateKey().Match(head)
	case ext == ".json":
		secret = googleCredentials(head) || oauthClient(head) || awsJSON(head)
	case ext == ".csv":
		secret = awsDownload(head)
	case name == "credentials":
		secret = awsSecret().Match(head)
	case name == ".npmrc", name == ".yarnrc.yml":
		secret = npmToken().Match(head)
	default:
		secret = awsProfiles(head)
	}
	// A key named example.com.key is real, so only a last word excuses it.
	stem := strings.TrimSuffix(name, ext)
	return secret && !example(ext) && !example(stem[strings.LastIndexAny(stem, ".-_")+1:])
}

// Sensitive reports whether a file is a secret, or has one anywhere inside it.
func Sensitive(name string, content []byte) bool {
	return SecretName(name) || strings.Contains(name, ".tfvars") ||
		privateKey().Match(content) || googleCredentials(content) ||
		awsSecret().Match(content) || awsKeyID().Match(content) ||
		secretContent(name, content)
}

var secretSetting = lazy.Regexp(`(?im)(passw(or)?d|secret|token|api[_-]?key|private[_-]?key|access[_-]?key|credential)\w*["']?[ \t]*[=:][ \t]*["']?[^\s"'$<{\[]|://[^\s/:@]+:[^\s/@$]+@`)

// IsSettings reports whether a file's name marks it as a list of settings.
func IsSettings(name string) bool {
	switch path.Ext(name) {
	case ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties", ".txt":
		return true
	}
	return false
}

// SetsSecret reports whether a list of settings seems to hold a password or a key.
// It is wrong too often to act on alone.
func SetsSecret(name string, content []byte) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "secret") || strings.Contains(name, "credential") || secretSetting().Match(content)
}
