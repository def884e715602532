package main

import (
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/internal/cloudtest"
)

func TestTheReportNamesNoSecretAndNoOwner(t *testing.T) {
	t.Setenv("AWS_SESSION_TOKEN", "marker-token")
	text := withoutSecrets(`marker-token in projects/marker-project for ann@marker.example:
arn:aws:sts::123456789012:assumed-role/marker may not read arn:aws:lambda:eu-west-1:123456789012:function:api
at https://bucket.example/zip?X-Amz-Signature=marker`, cloudtest.Target{Project: "marker-project"})
	if strings.Contains(text, "marker") || strings.Contains(text, "123456789012") || !strings.Contains(text, "function:api") {
		t.Error(text)
	}
}

func TestOnlyARunsPrefixIsCleaned(t *testing.T) {
	for _, prefix := range []string{"", "shop-", prefixStart, "shop-production-orders"} {
		if err := checkPrefix(prefix); err == nil {
			t.Errorf("%q was accepted", prefix)
		}
	}
}
