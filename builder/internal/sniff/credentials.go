package sniff

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

// Each format is known by its shape, so that documents and API descriptions
// that quote one still ship. A cheap test comes first, as every file is tried.

var (
	googleAccount = lazy.Regexp(`"type"\s*:\s*"(service_account|authorized_user)"`)
	googleSecret  = lazy.Regexp(`"(private_key|refresh_token)"\s*:\s*"[^"]`)

	awsKey     = lazy.Regexp(`^[A-Za-z0-9/+]{40}$`)
	awsSetting = lazy.Regexp(`(?im)^aws_secret_access_key[ \t]*=[ \t]*[a-z0-9/+]{40}\s*$`)
	awsColumns = lazy.Regexp(`(?i)^(user name,(password,)?)?access key id,secret access key\b.*\n.*\b(AKIA|ASIA)|^user name,password,console .*\n[^,]+,[^,]|^AWSAccessKeyId=.*\nAWSSecretKey=`)

	// A variable or a placeholder is no password, and a long name alone is a token.
	urlPassword = lazy.Regexp(`https?://([^\s/:@]*:[^\s/@$<{][^\s/@]*|\w{20,}:?)@`)
)

var byteOrderMark = []byte("\ufeff")

func googleCredentials(content []byte) bool {
	return (bytes.Contains(content, []byte(`"private_key"`)) || bytes.Contains(content, []byte(`"refresh_token"`))) &&
		googleAccount().Match(content) && googleSecret().Match(content)
}

// oauthClient recognises the client_secret.json that Google's console downloads.
func oauthClient(content []byte) bool {
	type client struct {
		Secret string `json:"client_secret"`
	}
	var file struct{ Installed, Web client }
	return bytes.Contains(content, []byte(`"client_secret"`)) && decode(content, &file) &&
		file.Installed.Secret+file.Web.Secret != ""
}

// awsJSON recognises the SDKs' credentials, and what the AWS CLI prints for a new key or session.
func awsJSON(content []byte) bool {
	type key struct{ SecretAccessKey string }
	var file struct {
		key
		Credentials, AccessKey key
	}
	return bytes.Contains(content, []byte(`ecretAccessKey"`)) && decode(content, &file) &&
		slices.ContainsFunc([]key{file.key, file.Credentials, file.AccessKey}, func(k key) bool {
			return awsKey().MatchString(k.SecretAccessKey)
		})
}

func decode(content []byte, into any) bool {
	return json.Unmarshal(bytes.TrimPrefix(content, byteOrderMark), into) == nil
}

// awsDownload recognises the CSV files that AWS's console gives for a key or a password.
func awsDownload(content []byte) bool {
	const twoRows = 512
	return awsColumns().Match(bytes.TrimPrefix(content[:min(len(content), twoRows)], byteOrderMark))
}

// awsProfiles recognises the format of ~/.aws/credentials, which opens with a section.
func awsProfiles(content []byte) bool {
	for line := range bytes.Lines(bytes.TrimPrefix(content, byteOrderMark)) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' && line[0] != ';' {
			return line[0] == '[' && bytes.IndexByte(line, ']') == len(line)-1 && awsSetting().Match(content)
		}
	}
	return false
}

// listsPassword recognises a list of Python dependencies with a password in a URL.
func listsPassword(name string, content []byte) bool {
	switch ext := path.Ext(name); {
	case name == "pyproject.toml", name == "uv.toml", name == "pip.conf", name == "Pipfile":
	case ext != ".txt" && ext != ".in":
		return false
	case !strings.Contains(name, "requirements") && !bytes.Contains(content, []byte("index-url")):
		return false
	}
	return urlPassword().Match(content)
}
