package gcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/idtoken"

	"github.com/fnwatch/fnwatch/deployer"
)

// login is a source of credentials.
type login interface {
	// authorize adds the credentials for a call to one of Google's APIs.
	authorize(http.Header) error
	// identity returns the bearer token for calling the function at audience.
	identity(ctx context.Context, audience string) (string, error)
	// project returns the project that the credentials belong to, if any.
	project() (string, error)
	// refused is told that the credentials were turned down, and says what to do.
	refused() error
}

// fixedToken is all that a custom endpoint is ever sent.
type fixedToken string

func (t fixedToken) authorize(h http.Header) error {
	setBearer(h, string(t))
	return nil
}

func (t fixedToken) identity(context.Context, string) (string, error) { return string(t), nil }
func (fixedToken) project() (string, error)                           { return "", nil }

func (fixedToken) refused() error {
	return deployer.Errorf(deployer.ErrCredentials, "the custom endpoint refused the token; set FNWATCH_GCP_TOKEN to the one that it expects")
}

func setBearer(h http.Header, token string) {
	if token != "" {
		h.Set("Authorization", "Bearer "+token)
	}
}

// defaultLogin is Application Default Credentials. They are read again after any
// failure, so that logging in mends a running watch.
type defaultLogin struct {
	mu     sync.Mutex
	loaded *credentials
}

type credentials struct {
	tokens                oauth2.TokenSource
	project, quotaProject string
	user                  bool
}

func (l *defaultLogin) load() (*credentials, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.loaded != nil {
		return l.loaded, nil
	}
	// The token source keeps this context for every later refresh.
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: callTimeout})
	found, err := google.FindDefaultCredentials(ctx, "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return nil, needLogin(err.Error())
	}
	var file struct {
		Type         string `json:"type"`
		QuotaProject string `json:"quota_project_id"`
	}
	_ = json.Unmarshal(found.JSON, &file) // a metadata server's credentials have no file
	l.loaded = &credentials{
		tokens:       found.TokenSource,
		project:      found.ProjectID,
		quotaProject: cmp.Or(os.Getenv("GOOGLE_CLOUD_QUOTA_PROJECT"), file.QuotaProject),
		user:         file.Type == "authorized_user",
	}
	return l.loaded, nil
}

func (l *defaultLogin) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.loaded = nil
}

func (l *defaultLogin) token(source oauth2.TokenSource) (*oauth2.Token, error) {
	token, err := source.Token()
	if err == nil {
		return token, nil
	}
	l.forget()
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	serverFault := answered && refusal.Response.StatusCode >= http.StatusInternalServerError
	if _, offline := errors.AsType[net.Error](err); offline || serverFault {
		return nil, deployer.Errorf(deployer.ErrTransient, "cannot renew the Google credentials: %v", err)
	}
	return nil, needLogin(err.Error())
}

func (l *defaultLogin) authorize(h http.Header) error {
	creds, err := l.load()
	if err != nil {
		return err
	}
	token, err := l.token(creds.tokens)
	if err != nil {
		return err
	}
	setBearer(h, token.AccessToken)
	if creds.quotaProject != "" {
		h.Set("X-Goog-User-Project", creds.quotaProject)
	}
	return nil
}

func (l *defaultLogin) identity(ctx context.Context, audience string) (string, error) {
	creds, err := l.load()
	if err != nil {
		return "", err
	}
	if creds.user {
		// A person cannot mint a token for an audience, but Cloud Run takes the one that comes with the login.
		token, err := l.token(creds.tokens)
		if err != nil {
			return "", err
		}
		if id, ok := token.Extra("id_token").(string); ok {
			return id, nil
		}
		l.forget()
		return "", needLogin("the login has no ID token")
	}
	source, err := idtoken.NewTokenSource(ctx, audience)
	if err != nil {
		return "", needLogin(err.Error())
	}
	token, err := l.token(source)
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

func (l *defaultLogin) project() (string, error) {
	creds, err := l.load()
	if err != nil {
		return "", err
	}
	return creds.project, nil
}

func (l *defaultLogin) refused() error {
	l.forget()
	return needLogin("Google refused them")
}

func needLogin(cause string) error {
	return deployer.Errorf(deployer.ErrCredentials, "no valid Google credentials (%s); run `gcloud auth application-default login`", cause)
}
