package aws

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"slices"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Lambda takes a zip in base64, inside a call's JSON. Given the zip itself, the SDK
// would hold several copies of it in memory. So the SDK gets a stand-in, and the
// file takes its place as the request is signed and sent.

// streamZip returns the middleware that replaces standIn, a call's ZipFile, with zip.
func streamZip(standIn []byte, zip *io.SectionReader) func(*middleware.Stack) error {
	replace := middleware.SerializeMiddlewareFunc("StreamZip", func(ctx context.Context, in middleware.SerializeInput, next middleware.SerializeHandler) (out middleware.SerializeOutput, metadata middleware.Metadata, err error) {
		req := in.Request.(*smithyhttp.Request)
		json, err := io.ReadAll(req.GetStream())
		if err != nil {
			return out, metadata, err
		}
		before, after, found := bytes.Cut(json, base64.StdEncoding.AppendEncode(nil, standIn))
		if !found {
			return out, metadata, errors.New("the request has no place for the zip")
		}
		if in.Request, err = req.SetStream(join(section(before), inBase64(zip), section(after))); err != nil {
			return out, metadata, err
		}
		return next.HandleSerialize(ctx, in)
	})
	return func(stack *middleware.Stack) error { return stack.Serialize.Add(replace, middleware.After) }
}

func section(b []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(b), 0, int64(len(b)))
}

// join returns the parts end to end. Unlike an io.MultiReader, it can be read again for a retry.
func join(parts ...*io.SectionReader) *io.SectionReader {
	var size int64
	for _, part := range parts {
		size += part.Size()
	}
	return io.NewSectionReader(joined(parts), 0, size)
}

type joined []*io.SectionReader

func (parts joined) ReadAt(p []byte, offset int64) (n int, err error) {
	for _, part := range parts {
		if wanted := min(int64(len(p)-n), part.Size()-offset); wanted > 0 {
			if _, err := part.ReadAt(p[n:][:wanted], offset); err != nil {
				return n, err
			}
			n += int(wanted)
		}
		offset = max(0, offset-part.Size())
	}
	return n, nil
}

// inBase64 returns source, encoded as it is read. It is not safe for concurrent use.
func inBase64(source *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(&encoded{source: source}, 0, int64(base64.StdEncoding.EncodedLen(int(source.Size()))))
}

type encoded struct {
	source    *io.SectionReader
	raw, text []byte
}

func (e *encoded) ReadAt(p []byte, offset int64) (int, error) {
	// Three bytes make four letters, so whole groups are encoded and the excess is dropped.
	start, end := offset/4*3, min((offset+int64(len(p))+3)/4*3, e.source.Size())
	e.raw = slices.Grow(e.raw[:0], int(end-start))[:end-start]
	if _, err := io.ReadFull(io.NewSectionReader(e.source, start, end-start), e.raw); err != nil {
		return 0, errors.Join(errors.New("the zip could not be read to its end"), err)
	}
	e.text = base64.StdEncoding.AppendEncode(e.text[:0], e.raw)
	return copy(p, e.text[offset%4:]), nil
}
