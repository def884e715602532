package emulator_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/fnwatch/fnwatch/internal/emulator"
)

var bucket = new("artifacts")

func TestObjectsRoundTripWithEachChecksum(t *testing.T) {
	client := s3.NewFromConfig(start(t, emulator.Options{}).config)
	ctx := t.Context()
	key := new("a b/../é+%/" + strings.Repeat("long", 100))
	for _, algorithm := range []types.ChecksumAlgorithm{"CRC32", "CRC32C", "CRC64NVME", "SHA1", "SHA256"} {
		must(client.PutObject(ctx, &s3.PutObjectInput{
			Bucket: bucket, Key: key, Body: strings.NewReader("content"), ChecksumAlgorithm: algorithm, Metadata: map[string]string{"digest": "abc"},
		}))
		got := must(client.GetObject(ctx, &s3.GetObjectInput{Bucket: bucket, Key: key, ChecksumMode: types.ChecksumModeEnabled}))
		equal(t, "content", string(must(io.ReadAll(got.Body))), "content")
		equal(t, "metadata", got.Metadata, map[string]string{"digest": "abc"})
	}
	wantError(t, errorOf(client.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: key, IfNoneMatch: new("*")})), "PreconditionFailed", "")
	wantError(t, errorOf(client.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: key, ChecksumCRC32: new("AAAAAQ==")})), "BadDigest", "")
	_, err := client.PutObjectTagging(ctx, &s3.PutObjectTaggingInput{Bucket: bucket, Key: key, Tagging: &types.Tagging{TagSet: []types.Tag{}}})
	wantError(t, err, "UnknownOperationException", "tagging")
	equal(t, "size", *must(client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: bucket, Key: key})).ContentLength, 7)

	must(client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: bucket, Key: key}))
	wantError(t, errorOf(client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: bucket, Key: key})), "NotFound", "")
	wantError(t, errorOf(client.GetObject(ctx, &s3.GetObjectInput{Bucket: bucket, Key: key})), "NoSuchKey", "")
}

func TestAChunkedUploadIsCheckedAgainstItsTrailer(t *testing.T) {
	c := start(t, emulator.Options{})
	for checksum, want := range map[string]int{"NhCmhg==": http.StatusOK, "AAAAAA==": http.StatusBadRequest} {
		body := "3;chunk-signature=00\r\nhel\r\n2\r\nlo\r\n0\r\nx-amz-checksum-crc32:" + checksum + "\r\n\r\n"
		r := must(http.NewRequest(http.MethodPut, c.server.URL()+"/artifacts/greeting", strings.NewReader(body)))
		r.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential="+c.server.Secret()+"/20260101/eu-west-1/s3/aws4_request")
		r.Header.Set("X-Amz-Content-Sha256", "STREAMING-UNSIGNED-PAYLOAD-TRAILER")
		r.Header.Set("X-Amz-Decoded-Content-Length", "5")
		r.Header.Set("X-Amz-Trailer", "x-amz-checksum-crc32")
		status, _ := send(r)
		equal(t, "status", status, want)
	}
	got := must(s3.NewFromConfig(c.config).GetObject(t.Context(), &s3.GetObjectInput{Bucket: bucket, Key: new("greeting")}))
	equal(t, "content", string(must(io.ReadAll(got.Body))), "hello")
}

func TestObjectsAreListedInPagesAndFolders(t *testing.T) {
	client := s3.NewFromConfig(start(t, emulator.Options{}).config)
	in := &s3.ListObjectsV2Input{Bucket: bucket, Prefix: new("fn/"), Delimiter: new("/"), MaxKeys: new(int32(1))}
	wantError(t, errorOf(client.ListObjectsV2(t.Context(), in)), "NoSuchBucket", "")
	must(client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: bucket}))
	for _, key := range []string{"fn/z", "fn/b/1", "fn/b/2", "fn/A", "other"} {
		must(client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: bucket, Key: &key}))
	}
	var names []string
	for pages := s3.NewListObjectsV2Paginator(client, in); pages.HasMorePages(); {
		page := must(pages.NextPage(t.Context()))
		for _, object := range page.Contents {
			names = append(names, *object.Key)
		}
		for _, folder := range page.CommonPrefixes {
			names = append(names, *folder.Prefix)
		}
	}
	equal(t, "listing", names, []string{"fn/A", "fn/b/", "fn/z"})
}

func TestLambdaCopiesCodeFromABucketInItsRegion(t *testing.T) {
	c := start(t, emulator.Options{})
	client := s3.NewFromConfig(c.config)
	c.create()
	fromS3 := func(bucket, key string) error {
		return errorOf(c.UpdateFunctionCode(t.Context(), &lambda.UpdateFunctionCodeInput{FunctionName: api, S3Bucket: &bucket, S3Key: &key}))
	}
	wantError(t, fromS3(*bucket, "api.zip"), badValue, "NoSuchBucket")
	must(client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: bucket, Key: new("api.zip"), Body: bytes.NewReader(code("from S3"))}))
	wantError(t, fromS3(*bucket, "other.zip"), badValue, "NoSuchKey")
	must(client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("far")}, func(o *s3.Options) { o.Region = "us-west-2" }))
	wantError(t, fromS3("far", "api.zip"), badValue, "PermanentRedirect")

	must(0, fromS3(*bucket, "api.zip"))
	must(client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: bucket, Key: new("api.zip")}))
	_, body := fetch(*c.get("api").Code.Location)
	equal(t, "code after the object is gone", body, string(code("from S3")))
}
